"""What the edge's two pieces of hand-written HTTP plumbing gain over plain FastAPI and uvicorn."""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

import harness
from benchmarks.common import Bench
from benchmarks.serving import ROUNDS, drive, respond

PLAIN_EDGE = """
import rejoinder.web.service, rejoinder_edge.app, rejoinder_cli.main
rejoinder_edge.app.Shortcut = lambda app, paths: app
rejoinder.web.service._SleepingServer = rejoinder.web.service._Server
rejoinder_cli.main.main()
"""
IDLE_SECONDS = 20


def idle_costs(edges):
    """Each edge's wake-ups and milliseconds of CPU, in a minute without calls."""

    def used(edge):
        waits = psutil.Process(edge.process.pid).num_ctx_switches().voluntary
        nanoseconds = Path(f"/proc/{edge.process.pid}/schedstat").read_text().split()[0]
        return waits, int(nanoseconds) / 1e6

    before = {name: used(edge) for name, edge in edges.items()}
    time.sleep(IDLE_SECONDS)
    return {
        name: [(b - a) * 60 / IDLE_SECONDS for a, b in zip(before[name], used(edge), strict=True)]
        for name, edge in edges.items()
    }


if __name__ == "__main__":
    bench, env = Bench(__doc__), {"REJOINDER_POLL_SECONDS": "30", "REJOINDER_CACHE_MB": "256"}
    scripts = [[*map(respond, calls)] for calls in bench.conversations("sgd")]
    with tempfile.TemporaryDirectory() as scratch, harness.Stack(Path(scratch)) as stack:
        server = stack.server()
        server.publish(bench.release("sgd"))
        edges = {"ours": stack.edge(server, env=env)}
        harness.REJOINDER = [sys.executable, "-c", PLAIN_EDGE]
        edges["plain"] = stack.edge(server, env=env)
        rates = {name: [] for name in edges}
        for start in range(ROUNDS + 1):  # the first round warms the caches
            for name, edge in edges.items():
                rates[name].append(drive(edge.port, scripts[start :: ROUNDS + 1], 8)[0])
        for name, (wake_ups, cpu_ms) in idle_costs(edges).items():
            rate = median(rates[name][1:])
            bench.report(name, per_second=rate, idle_wake_ups=wake_ups, idle_cpu_ms=cpu_ms)
