"""The edge as a process: throughput and latency over HTTP, and peak memory."""

import json
import selectors
import socket
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.common import Bench
from harness import ROOT, Process, Stack, eventually, free_port

ROUNDS = 5
# The harness's edges poll far more often than this, which is the default.
USUAL_POLLING = {"REJOINDER_POLL_SECONDS": "30"}


class Speed(NamedTuple):
    per_second: float
    median_ms: float


def get(path):
    return f"GET {path} HTTP/1.1\r\nHost: bench\r\n\r\n".encode()


def respond(turns):
    body = json.dumps({"messages": [{"role": turn.role, "content": turn.text} for turn in turns]})
    head = "POST /respond HTTP/1.1\r\nHost: bench\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()


def scripts_for(bench, corpus):
    """For each validation conversation, its requests as bytes."""
    scripts = []
    for calls in bench.conversations(corpus):
        scripts.append([respond(turns) for turns in calls])
    return scripts


def drive(port, scripts, connections):
    """Each connection sends a script's requests in order, then takes the next script.

    It uses bare sockets, because an HTTP client library would be slower than what it measures.
    """
    waiting = iter(scripts)
    selector = selectors.DefaultSelector()
    latencies = []

    def converse(connection):
        """Yields whenever it must wait for the connection to have something to read."""
        for script in waiting:
            for request in script:
                received = b""
                started = time.perf_counter()
                connection.sendall(request)
                while not is_whole(received):
                    yield
                    received += connection.recv(65536)
                assert received.startswith(b"HTTP/1.1 200"), received
                latencies.append(time.perf_counter() - started)
        selector.unregister(connection)
        connection.close()

    started = time.perf_counter()
    for _ in range(connections):
        connection = socket.create_connection(("127.0.0.1", port))
        conversation = converse(connection)
        selector.register(connection, selectors.EVENT_READ, conversation)
        next(conversation, None)
    while selector.get_map():
        for key, _ in selector.select():
            next(key.data, None)
    seconds = time.perf_counter() - started
    return Speed(len(latencies) / seconds, 1000 * median(latencies))


def is_whole(response):
    head, found, body = response.partition(b"\r\n\r\n")
    if not found:
        return False
    _, _, from_length_on = head.partition(b"content-length: ")
    length, _, _ = from_length_on.partition(b"\r")
    return len(body) == int(length)


def peak_megabytes(service):
    return service.megabytes("VmHWM")


def speed(bench, stack, server, corpus, scripts):
    edge = stack.edge(server, "--cache-mb", 256, env=USUAL_POLLING)
    port = free_port()
    empty = Process([sys.executable, ROOT / "benchmarks/empty.py", port], edge.folder / "empty")
    stack.callback(empty.kill)
    eventually(lambda: edge.http.get(f"http://127.0.0.1:{port}/").is_success)
    # Every measurement gets conversations of its own, so that no memo has seen them.
    shares = [scripts[start :: 2 * ROUNDS + 1] for start in range(2 * ROUNDS + 1)]
    drive(edge.port, shares.pop(), connections=1)  # to warm the caches
    rounds = []
    for _ in range(ROUNDS):
        empty_rate = drive(port, [[get("/")] * 500] * 8, connections=8).per_second
        rate = drive(edge.port, shares.pop(), connections=8).per_second
        healthz_ms = drive(edge.port, [[get("/healthz")] * 2000], connections=1).median_ms
        respond_ms = drive(edge.port, shares.pop(), connections=1).median_ms
        rounds.append((empty_rate, rate, healthz_ms, respond_ms))
    empty_rate, rate, healthz_ms, respond_ms = map(median, zip(*rounds, strict=True))
    bench.report(
        f"{corpus} over HTTP",
        empty_per_second=empty_rate,
        respond_per_second=rate,
        throughput_share=rate / empty_rate,
        healthz_ms=healthz_ms,
        respond_ms=respond_ms,
        latency_ratio=respond_ms / healthz_ms,
    )


def footprint(bench, stack, server, corpus, scripts):
    for budget in (16, 64):
        edge = stack.edge(server, "--cache-mb", budget, env=USUAL_POLLING)
        drive(edge.port, scripts[::4], connections=8)
        bench.report(f"{corpus} memory", cache_mb=budget, peak_mb=peak_megabytes(edge))


if __name__ == "__main__":
    bench = Bench(__doc__, ["sgd"])
    for corpus in bench.parts:
        scripts = scripts_for(bench, corpus)
        with tempfile.TemporaryDirectory() as scratch, Stack(Path(scratch)) as stack:
            server = stack.server(stack.redis().url)
            server.publish(bench.release(corpus))
            speed(bench, stack, server, corpus, scripts)
            footprint(bench, stack, server, corpus, scripts)
