"""What the edge's two pieces of hand-written HTTP plumbing gain over plain FastAPI and uvicorn."""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import psutil

import harness
from benchmarks.common import Bench
from benchmarks.serving import ROUNDS, drive, scripts_for

PLAIN_EDGE = """
import rejoinder.web.running, rejoinder_edge.app, rejoinder_cli.main
rejoinder_edge.app.Shortcut = lambda endpoints, others: others
rejoinder.web.running._SleepingServer = rejoinder.web.running._Server
rejoinder_cli.main.main()
"""
IDLE_SECONDS = 20


def wake_ups_and_cpu_ms(edge):
    """Since the edge started."""
    wake_ups = psutil.Process(edge.process.pid).num_ctx_switches().voluntary
    nanoseconds = Path(f"/proc/{edge.process.pid}/schedstat").read_text().split()[0]
    return np.array([wake_ups, int(nanoseconds) / 1e6])


def idle_costs(edges):
    """Each edge's wake-ups and milliseconds of CPU, in a minute without calls."""
    before = {name: wake_ups_and_cpu_ms(edge) for name, edge in edges.items()}
    time.sleep(IDLE_SECONDS)
    costs = {}
    for name, edge in edges.items():
        used = wake_ups_and_cpu_ms(edge) - before[name]
        costs[name] = used * 60 / IDLE_SECONDS
    return costs


if __name__ == "__main__":
    bench = Bench(__doc__)
    env = {"REJOINDER_POLL_SECONDS": "30", "REJOINDER_CACHE_MB": "256"}
    scripts = scripts_for(bench, "sgd")
    with tempfile.TemporaryDirectory() as scratch, harness.Stack(Path(scratch)) as stack:
        server = stack.server()
        server.publish(bench.release("sgd"))
        edges = {"ours": stack.edge(server, env=env)}
        harness.REJOINDER = [sys.executable, "-c", PLAIN_EDGE]
        edges["plain"] = stack.edge(server, env=env)
        rates = {name: [] for name in edges}
        for start in range(ROUNDS + 1):  # the first round warms the caches
            for name, edge in edges.items():
                share = scripts[start :: ROUNDS + 1]
                rates[name].append(drive(edge.port, share, connections=8).per_second)
        for name, (wake_ups, cpu_ms) in idle_costs(edges).items():
            rate = median(rates[name][1:])
            bench.report(name, per_second=rate, idle_wake_ups=wake_ups, idle_cpu_ms=cpu_ms)
