"""Builds every release, and measures every figure of the README and the docs."""

import subprocess
import sys

from benchmarks.common import Bench

BENCHMARKS = [
    "typing_saved",
    "meaning",
    "sendable",
    "quality",
    "labels",
    "routing",
    "peers",
    "latency",
    "serving",
    "plumbing",
    "commands",
    "footprint",
    "first_use",
]

bench = Bench(__doc__, BENCHMARKS)
for name in bench.parts:
    # Each has a process of its own, so that none inherits another's memory or threads.
    command = [sys.executable, "-m", f"benchmarks.{name}", bench.data, "--work", bench.work]
    subprocess.run(command, check=True)
