"""The time of each command and each route, on a small release and a large one.

`benchmarks.server` has the heaviest admin requests, and `results.jsonl` the builds.
"""

import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.common import Bench
from harness import ADMIN_TOKEN, Stack, chat, environment
from launching import REJOINDER

REPEATS = 5
QUESTION = "Can I bring my iguana?"
ANSWER = "Iguanas are welcome."


def command_lines(bench, corpus, edge):
    release = bench.release(corpus)
    unseen = bench.validation(corpus)
    return {
        "--help": [],
        "inspect": [bench.train(corpus)],
        "eval": [release, unseen],
        "gaps": [release, unseen],
        "compare": [release, release, unseen],
        "publish": [release],
        "releases": [],
        "replies add": [ANSWER, "--example", QUESTION],
        "replies search": ["thank"],
        "replies export": ["replies.csv"],
        "pull": ["backup"],
        "loadtest": [unseen, "--edge", edge.url, "--limit", "20"],
        "chat": ["--edge", edge.url],
        "keys list": [],
        "zendesk": ["--edge", "https://edge.example"],
    }


def command_seconds(arguments, server, folder):
    env = environment({"REJOINDER_ADMIN_TOKEN": ADMIN_TOKEN, "REJOINDER_SERVER": server.url})
    options = {"cwd": folder, "env": env, "input": QUESTION, "text": True}
    started = time.perf_counter()
    subprocess.run([*REJOINDER, *arguments], stdout=subprocess.DEVNULL, check=True, **options)
    return time.perf_counter() - started


def requests_for(server, edge):
    """The client, the method, the path and the body of each."""
    messages = chat(QUESTION)
    [reply] = server.admin.get("/replies", params={"q": ANSWER}).json()["replies"]
    yield edge.http, "POST", "/respond", {"messages": messages}
    yield edge.http, "POST", "/rank", {"messages": messages, "candidates": [ANSWER, QUESTION]}
    yield edge.http, "POST", "/feedback", {"shown": [reply["id"]]}
    for path in "/cache", "/readyz", "/metrics", "/", "/embed/rejoinder.js":
        yield edge.http, "GET", path, None
    for path in "/release", "/releases", "/replies?q=thank", "/changes", "/usage", "/backup":
        yield server.admin, "GET", path, None
    yield server.admin, "POST", "/try/conversation", {"messages": messages}
    yield server.admin, "POST", "/try/correction", {"messages": messages, "text": ANSWER}
    rewording = {"id": reply["id"], "text": "Iguanas are welcome on a lead."}
    yield server.admin, "POST", "/try/changes", {"change": [rewording]}
    yield server.admin, "PATCH", "/replies", {"change": [rewording]}


def request_ms(client, method, path, body):
    started = time.perf_counter()
    client.request(method, path, json=body, timeout=300).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def measure(bench, corpus, stack, folder):
    server = stack.server(stack.redis().url)
    server.publish(bench.release(corpus))
    edge = stack.edge(server)
    for name, arguments in command_lines(bench, corpus, edge).items():
        seconds = command_seconds([*name.split(), *arguments], server, folder)
        bench.report(f"{corpus}: rejoinder {name}", seconds=seconds)
    for client, method, path, body in requests_for(server, edge):
        first, *later = (request_ms(client, method, path, body) for _ in range(REPEATS))
        bench.report(f"{corpus}: {method} {path}", first_ms=first, later_ms=median(later))


if __name__ == "__main__":
    bench = Bench(__doc__, ["shop", "sgd"])
    for corpus in bench.parts:
        with tempfile.TemporaryDirectory() as scratch, Stack(Path(scratch)) as stack:
            measure(bench, corpus, stack, Path(scratch))
