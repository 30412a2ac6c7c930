"""The endpoints through which either service is monitored."""

from typing import TYPE_CHECKING

from starlette.responses import Response

from rejoinder.web.shortcut import Endpoint

if TYPE_CHECKING:
    from prometheus_client.registry import Collector

LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0)


def monitoring_endpoints(collector: "Collector") -> list[Endpoint]:
    """/metrics has the collector's metrics, and then the process's own."""

    async def healthz() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    async def metrics() -> Response:
        """Prometheus metrics."""
        # It takes 1 MB of RAM, which an edge that nobody monitors does without.
        from prometheus_client import CONTENT_TYPE_LATEST, PROCESS_COLLECTOR, generate_latest

        page = generate_latest(collector) + generate_latest(PROCESS_COLLECTOR)
        return Response(page, media_type=CONTENT_TYPE_LATEST)

    return [
        Endpoint("GET", "/healthz", healthz, "operations"),
        Endpoint("GET", "/metrics", metrics, "operations", is_json=False),
    ]
