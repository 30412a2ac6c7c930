"""The endpoints through which either service is monitored."""

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.process_collector import ProcessCollector
from starlette.responses import Response

from rejoinder.web.shortcut import Endpoint

LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0)


def monitoring_endpoints(registry: CollectorRegistry) -> list[Endpoint]:
    """Also adds the process's own metrics to the registry."""
    ProcessCollector(registry=registry)

    async def healthz() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    async def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return [
        Endpoint("GET", "/healthz", healthz, "operations"),
        Endpoint("GET", "/metrics", metrics, "operations", is_json=False),
    ]
