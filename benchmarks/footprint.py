"""What the example shop costs a device: the install, the first download, and peak memory."""

import json
import subprocess
import sys
import tempfile
import venv
from itertools import chain
from pathlib import Path

from benchmarks.common import Bench
from benchmarks.serving import peak_megabytes
from harness import ROOT, Stack

# A program of its own, so that it holds nothing but the edge.
IN_PROCESS = """
import json, sys
import rejoinder

with rejoinder.Edge(**json.loads(sys.argv[1])) as edge:
    for messages in json.load(sys.stdin):
        edge.respond(messages)
    print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def in_process_megabytes(calls, **source):
    command = [sys.executable, "-c", IN_PROCESS, json.dumps(source)]
    kibibytes = int(subprocess.check_output(command, input=json.dumps(calls).encode()))
    return kibibytes * 1024 / 1e6


def installed_megabytes(folder):
    """The files of a new environment that has `rejoinder[edge]`, and not pip."""
    venv.create(folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    pinned = ["--constraint", ROOT / "deploy" / "constraints.txt"]
    subprocess.run([*pip, "install", "--quiet", *pinned, f"{ROOT}[edge]"], check=True)
    files = [path for path in (folder / "lib").rglob("*") if path.is_file()]
    return sum(path.stat().st_size for path in files) / 1e6


def megabytes_when_fully_used(edge):
    """An edge imports what its metrics, its feedback and its pages need on their first use."""
    edge.http.get("/metrics").raise_for_status()
    shown = [reply["id"] for reply in edge.respond("Where is my parcel?")["replies"]]
    edge.http.post("/feedback", json={"shown": shown}).raise_for_status()
    edge.http.get("/").raise_for_status()
    return peak_megabytes(edge)


if __name__ == "__main__":
    bench = Bench(__doc__)
    release = bench.release("shop")
    calls = list(chain.from_iterable(bench.scripts("shop")))
    with tempfile.TemporaryDirectory() as scratch, Stack(Path(scratch)) as stack:
        server = stack.serving(release)
        edge = stack.edge(server)
        for messages in calls:
            edge.respond(messages)
        bench.report(
            "shop",
            installed_mb=installed_megabytes(Path(scratch, "environment")),
            download_mb=sum(path.stat().st_size for path in edge.cache.glob("pinned/*")) / 1e6,
            service_mb=peak_megabytes(edge),
            with_metrics_feedback_and_pages_mb=megabytes_when_fully_used(edge),
            in_process_mb=in_process_megabytes(
                calls, server=server.url, cache_dir=f"{scratch}/own"
            ),
            from_a_folder_mb=in_process_megabytes(calls, release=str(release)),
        )
