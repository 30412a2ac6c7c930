"""The server's Prometheus metrics."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rejoinder.web.monitoring import LATENCY_BUCKETS

_RESOURCES = {"release", "blobs", "private", "replies", "missing", "backup", "releases", "usage"}


class ServerMetrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.latency = Histogram(
            "rejoinder_server_request_seconds",
            "Time to answer a request",
            ["resource", "status"],
            buckets=LATENCY_BUCKETS,
            registry=registry,
        )
        self.fetches = Counter("rejoinder_server_fetches", "Blobs sent", registry=registry)
        self.fetched_bytes = Counter(
            "rejoinder_server_fetched_bytes", "Bytes of blobs sent", registry=registry
        )
        self.collected = Counter(
            "rejoinder_server_collected", "Unused blobs deleted", registry=registry
        )
        self.waiting = Gauge(
            "rejoinder_server_waiting_edges", "Polls that wait for a change", registry=registry
        )
        self.damaged = Gauge(
            "rejoinder_server_damaged_blobs", "Of the live release and its edits", registry=registry
        )
        self.release_age = Gauge(
            "rejoinder_server_release_age_seconds", "Time since the publish", registry=registry
        )


class Timing:
    """Times each request, but for the polls that wait for a change."""

    def __init__(self, app: ASGIApp, metrics: ServerMetrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        resource = scope.get("path", "").removeprefix("/").partition("/")[0]

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                series = self._metrics.latency.labels(resource, message["status"])
                series.observe(time.perf_counter() - started)
            await send(message)

        is_timed = resource in _RESOURCES and b"wait=" not in scope["query_string"]
        await self._app(scope, receive, timed if is_timed else send)
