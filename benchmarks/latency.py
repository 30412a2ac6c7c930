"""The median time of a call through `Edge`, before the agent types and at each key after that.

If OTHER_PYTHON names the interpreter of another installation of Rejoinder, that one builds its own
releases, and the two take turns by conversation.
"""

import json
import os
import random
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.common import CORPORA, Bench
from rejoinder_build.readers import read_corpus

CONVERSATIONS = 100
TYPED_CHARACTERS = 8
TIMED_EDGE = Path(__file__).with_name("timed_edge.py")


def requests_in(conversation):
    """A call before each of the agent's turns, and one after each of its first characters."""
    messages = []
    for turn in conversation.turns:
        message = {"role": turn.role, "content": turn.text}
        if turn.tool:
            message["name"] = turn.tool
        messages.append(message)
    for position in conversation.call_positions():
        sent = conversation.turns[position].text
        for count in range(min(TYPED_CHARACTERS, len(sent)) + 1):
            yield {"messages": messages[:position], "draft": sent[:count]}


def start_edge(stack, python, release):
    """Returns a function from some requests to their times."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = stack.enter_context(subprocess.Popen([python, TIMED_EDGE, release], **pipes))

    def times_of(requests):
        print(json.dumps(requests), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    return times_of


def measure(bench, corpus, stack):
    edges = {"this": start_edge(stack, sys.executable, bench.release(corpus))}
    if python := os.environ.get("OTHER_PYTHON"):
        arguments = bench.train(corpus), *CORPORA[corpus].options
        program = python, "-m", "rejoinder_cli"
        release = bench.build(f"{corpus}-other", *arguments, program=program)
        edges["other"] = start_edge(stack, python, release)

    conversations = read_corpus([bench.validation(corpus)]).conversations
    random.Random(0).shuffle(conversations)
    times = defaultdict(list)
    for conversation in conversations[:CONVERSATIONS]:
        requests = list(requests_in(conversation))
        for name, times_of in edges.items():
            for request, milliseconds in zip(requests, times_of(requests), strict=True):
                kind = "typing" if request["draft"] else "first"
                times[f"{name}_{kind}_ms"].append(milliseconds)
    bench.report(f"{corpus} latency", **{name: median(each) for name, each in times.items()})


if __name__ == "__main__":
    bench = Bench(__doc__, ["shop", "games", "star", "sgd"])
    for corpus in bench.parts:
        with ExitStack() as stack:
            measure(bench, corpus, stack)
