"""The edge's Prometheus metrics."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector

from rejoinder.sync.cluster_cache import ClusterCache
from rejoinder.web.service import LATENCY_BUCKETS


class _Fetches(Collector):
    def __init__(self, clusters: ClusterCache) -> None:
        self._clusters = clusters

    def collect(self) -> Iterator[Metric]:
        for name, meaning, value in (
            ("fetches", "HTTP requests for clusters", self._clusters.fetches),
            ("fetched_bytes", "Bytes of clusters received", self._clusters.fetched_bytes),
        ):
            yield CounterMetricFamily(f"rejoinder_edge_{name}", meaning, value)


class Metrics:
    def __init__(self, clusters: ClusterCache) -> None:
        self.registry = registry = CollectorRegistry()

        def counter(name: str, meaning: str) -> Counter:
            return Counter(f"rejoinder_edge_{name}", meaning, registry=registry)

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(f"rejoinder_edge_{name}", meaning, registry=registry)

        self.latency = Histogram(
            "rejoinder_edge_respond_seconds",
            "Time to answer /respond",
            buckets=LATENCY_BUCKETS,
            registry=registry,
        )
        registry.register(_Fetches(clusters))
        self.hits = counter("cache_hits", "Needed clusters that were in RAM or on disk")
        self.misses = counter("cache_misses", "Needed clusters that were not")
        self.degraded = counter("degraded", "Calls answered without a cluster that they needed")
        self.no_match = counter("no_match", "Calls answered with no reply")
        self.ram_bytes = gauge("ram_cache_bytes", "Bytes of clusters in RAM")
        self.disk_bytes = gauge("disk_cache_bytes", "Bytes of clusters on disk")
        self.release_age = gauge("release_age_seconds", "Time since the served release's publish")
        self.in_sync = gauge("in_sync", "1 if the last poll of the server succeeded, else 0")
