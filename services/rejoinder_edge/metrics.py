"""The edge's Prometheus metrics. They are plain numbers until something asks for them."""

import math
import time
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING

from rejoinder.sync.engine import JsonAnswer
from rejoinder.sync.server_source import ServerSource
from rejoinder.web.monitoring import LATENCY_BUCKETS

if TYPE_CHECKING:
    from prometheus_client import Metric

_PREFIX = "rejoinder_edge_"


class EdgeMetrics:
    """A Prometheus collector. Only the service's event loop may use it, so it takes no lock."""

    def __init__(self, source: ServerSource) -> None:
        self._source = source
        self._calls_by_bucket = [0] * (len(LATENCY_BUCKETS) + 1)  # the last has no upper bound
        self._seconds = 0.0
        self._needed = 0
        self._hits = 0
        self._degraded = 0
        self._no_match = 0

    def count(self, answer: JsonAnswer, seconds: float) -> None:
        self._calls_by_bucket[bisect_left(LATENCY_BUCKETS, seconds)] += 1
        self._seconds += seconds
        self._needed += len(answer["stats"]["clusters"])
        self._hits += answer["stats"]["cache_hits"]
        if answer["degraded"]:
            self._degraded += 1
        if not answer["replies"]:
            self._no_match += 1

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client import core

        bounds = [str(bound) for bound in LATENCY_BUCKETS] + ["+Inf"]
        buckets = list(zip(bounds, accumulate(self._calls_by_bucket), strict=True))
        yield core.HistogramMetricFamily(
            f"{_PREFIX}respond_seconds", "Time to answer /respond", buckets, self._seconds
        )
        for name, meaning, value in self._counters():
            yield core.CounterMetricFamily(_PREFIX + name, meaning, value)
        for name, meaning, value in self._gauges():
            yield core.GaugeMetricFamily(_PREFIX + name, meaning, value)

    def _counters(self) -> list[tuple[str, str, float]]:
        clusters = self._source.clusters  # it also counts prefetches and retries
        return [
            ("fetches", "HTTP requests for clusters", clusters.fetches),
            ("fetched_bytes", "Bytes of clusters received", clusters.fetched_bytes),
            ("cache_hits", "Needed clusters that were in RAM or on disk", self._hits),
            ("cache_misses", "Needed clusters that were not", self._needed - self._hits),
            ("degraded", "Calls answered without a cluster that they needed", self._degraded),
            ("no_match", "Calls answered with no reply", self._no_match),
        ]

    def _gauges(self) -> list[tuple[str, str, float]]:
        source = self._source
        return [
            ("ram_cache_bytes", "Bytes of clusters in RAM", source.ram.nbytes),
            ("disk_cache_bytes", "Bytes of clusters on disk", source.clusters.disk.nbytes),
            ("release_age_seconds", "Time since the served release's publish", self._release_age()),
            ("in_sync", "0 while /readyz shows a problem, else 1", 0 if source.problem else 1),
        ]

    def _release_age(self) -> float:
        index = self._source.follower.index
        if index is None or not index.manifest.published_at:
            return math.nan
        return time.time() - index.manifest.published_at
