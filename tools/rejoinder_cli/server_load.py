"""What a load test cost the server, from its metrics."""

import httpx

from rejoinder.client import checked, http_options, reaching

_METRICS = {
    "rejoinder_server_request_seconds_count": "requests",
    "rejoinder_server_fetches_total": "fetches",
    "rejoinder_server_fetched_bytes_total": "bytes",
    "process_cpu_seconds_total": "cpu_seconds",  # on Linux only
}


def totals_of(server: str) -> dict[str, float]:
    """The server's counts since it started, summed over their labels."""
    with httpx.Client(**http_options(server, None, timeout=10)) as http, reaching(http.base_url):
        lines = checked(http.get("/metrics")).decode().splitlines()
    totals: dict[str, float] = {}
    for line in lines:
        series, _, value = line.rpartition(" ")
        metric, _, _labels = series.partition("{")
        if name := _METRICS.get(metric):
            totals[name] = totals.get(name, 0) + float(value)
    return totals


def load_between(
    before: dict[str, float], after: dict[str, float], seconds: float
) -> dict[str, float | None]:
    used = {name: total - before.get(name, 0) for name, total in after.items()}
    requests = round(used.get("requests", 0))
    return {
        "server_requests": requests,
        "server_requests_per_second": requests / seconds,
        "server_fetches": round(used.get("fetches", 0)),
        "server_bytes": round(used.get("bytes", 0)),
        "server_cpu_seconds": used.get("cpu_seconds"),
    }
