"""The edge's Prometheus metrics."""

import math
import time
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector

from rejoinder.sync.cluster_cache import ClusterCache
from rejoinder.sync.engine import JsonAnswer
from rejoinder.sync.server_source import ServerSource
from rejoinder.web.monitoring import LATENCY_BUCKETS


class _Fetches(Collector):
    """The cache counts these itself, since prefetches and retries belong to no call."""

    def __init__(self, clusters: ClusterCache) -> None:
        self._clusters = clusters

    def collect(self) -> Iterator[Metric]:
        for name, meaning, value in (
            ("fetches", "HTTP requests for clusters", self._clusters.fetches),
            ("fetched_bytes", "Bytes of clusters received", self._clusters.fetched_bytes),
        ):
            yield CounterMetricFamily(f"rejoinder_edge_{name}", meaning, value)


class EdgeMetrics:
    def __init__(self, source: ServerSource) -> None:
        registry = CollectorRegistry()
        self.registry = registry

        def counter(name: str, meaning: str) -> Counter:
            return Counter(f"rejoinder_edge_{name}", meaning, registry=registry)

        def gauge(name: str, meaning: str, value: Callable[[], float]) -> None:
            Gauge(f"rejoinder_edge_{name}", meaning, registry=registry).set_function(value)

        def release_age() -> float:
            index = source.follower.index
            published_at = index and index.manifest.published_at
            return time.time() - published_at if published_at else math.nan

        self._latency = Histogram(
            "rejoinder_edge_respond_seconds",
            "Time to answer /respond",
            buckets=LATENCY_BUCKETS,
            registry=registry,
        )
        registry.register(_Fetches(source.clusters))
        self._hits = counter("cache_hits", "Needed clusters that were in RAM or on disk")
        self._misses = counter("cache_misses", "Needed clusters that were not")
        self._degraded = counter("degraded", "Calls answered without a cluster that they needed")
        self._no_match = counter("no_match", "Calls answered with no reply")
        gauge("ram_cache_bytes", "Bytes of clusters in RAM", lambda: source.ram.nbytes)
        gauge("disk_cache_bytes", "Bytes of clusters on disk", lambda: source.clusters.disk.nbytes)
        gauge("release_age_seconds", "Time since the served release's publish", release_age)
        gauge("in_sync", "0 while /readyz shows a problem, else 1", lambda: not source.problem)

    def count(self, answer: JsonAnswer, seconds: float) -> None:
        self._latency.observe(seconds)
        hits = answer["stats"]["cache_hits"]
        misses = len(answer["stats"]["clusters"]) - hits
        if hits:
            self._hits.inc(hits)
        if misses:
            self._misses.inc(misses)
        if answer["degraded"]:
            self._degraded.inc()
        if not answer["replies"]:
            self._no_match.inc()
