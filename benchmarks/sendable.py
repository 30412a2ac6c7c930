"""How often a suggestion is what a STAR agent went on to send, beside two peers built on MiniLM.

Each of the agent's turns, once the customer has written, is a call. Texts are compared by their
words, and a call without a suggestion is a miss. REJOINDER_BASE_MODEL names a folder that has
MiniLM, for all three systems.

first, top3       the agent's turn is suggested first, or among three
filled_top3       top3 for turns that came from a macro with placeholders
after_tool_first  first for turns straight after a tool's result
foreign           a suggestion has a number or a looked-up name that this conversation does not
sure_first        first for the most confident third of the calls
draft_top3        top3 once the agent has typed three characters
median_ms         a call on one CPU thread, with the systems taking turns. The peers are timed as
                  int8 ONNX, and judged at full precision
"""

import csv
import gzip
import json
import re
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import Bench, time_in_turn
from benchmarks.template_peers import BiEncoder, Neighbours
from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request
from rejoinder.text.messages import Turn
from rejoinder.text.placeholders import PLACEHOLDER
from rejoinder_build.pipeline import BuildConfig, prepare
from rejoinder_build.readers import read_corpus

FEW = 500
TIMED_CONVERSATIONS = 100
PEERS = {"neighbours": Neighbours, "bi-encoder": BiEncoder}
# STAR's fields whose values are statuses or sentences, and so name nobody.
NOT_NAMES = {"APIName", "Answer", "Message", "Question", "ReservationStatus"}
LONGEST_NAME = 4


class Call(NamedTuple):
    request: Request
    sent: str
    macro: str | None


def words(text):
    return tuple(re.findall(r"\w+", text.lower()))


def conversations_in(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        yield from (json.loads(line)["messages"] for line in lines)


def turns_of(messages):
    return [Turn(each["role"], each["content"], each.get("name", "")) for each in messages]


def calls_in(messages):
    turns = turns_of(messages)
    opening = next((n for n, turn in enumerate(turns) if turn.role == "user"), len(turns))
    return [
        Call(Request(turns[:place]), turn.text, messages[place].get("label"))
        for place, turn in enumerate(turns)
        if turn.role == "assistant" and place > opening
    ]


def looked_up_names(conversations):
    """The capitalised words of short values in tools' results, such as people, places and days."""
    names = set()
    for message in (m for messages in conversations for m in messages if m["role"] == "tool"):
        for key, value in json.loads(message["content"]).items():
            if key not in NOT_NAMES and isinstance(value, str) and not value.split()[LONGEST_NAME:]:
                names.update(map(str.lower, re.findall(r"[A-Z]\w+", value)))
    return names


class Judge:
    """Holds the validation calls. Only this reads STAR's labels."""

    def __init__(self, star):
        self.conversations = [*map(calls_in, conversations_in(star / "validation.jsonl.gz"))]
        self.calls = [call for calls in self.conversations for call in calls]
        self._names = looked_up_names(conversations_in(star / "train.jsonl.gz"))
        with (star / "macros.csv").open(encoding="utf-8", newline="") as file:
            macros = {row["label"]: row["answer"] for row in csv.DictReader(file)}
        self._fixed = set(words(PLACEHOLDER.sub("", " ".join(macros.values()))))
        self._is_filled = np.array(["{" in macros.get(call.macro, "") for call in self.calls])
        self._is_after_tool = np.array([c.request.turns[-1][0] == "tool" for c in self.calls])

    def figures(self, suggest):
        """`suggest` gives a request's suggestions, as pairs of a text and a confidence."""
        marks = np.array([self._mark(call, suggest) for call in self.calls], float)
        first, top3, foreign, drafted, confidence = marks.T
        surest = np.argsort(-confidence, stable=True)[: len(first) // 3]
        return {
            "calls": len(first),
            "first": first.mean(),
            "top3": top3.mean(),
            "filled_top3": top3[self._is_filled].mean(),
            "after_tool_first": first[self._is_after_tool].mean(),
            "foreign": foreign.mean(),
            "sure_first": first[surest].mean(),
            "draft_top3": drafted.mean(),
        }

    def _mark(self, call, suggest):
        sent, suggestions = words(call.sent), suggest(call.request)
        offered = [words(text) for text, _ in suggestions]
        narrowed = suggest(call.request._replace(draft=call.sent.lstrip()[:3]))
        unexplained = set().union(*offered) - self._fixed
        unexplained.difference_update(*(words(turn.text) for turn in call.request.turns))
        return (
            offered[:1] == [sent],
            sent in offered,
            any(word.isdigit() or word in self._names for word in unexplained),
            any(words(text) == sent for text, _ in narrowed),
            suggestions[0][1] if suggestions else -1,
        )


def files_of(bench, part):
    star = bench.data / "star"
    if part == "star":
        return [star / "train.jsonl.gz"]
    few = bench.work / f"star-{FEW}.jsonl"
    with gzip.open(star / "train.jsonl.gz") as lines:
        few.write_bytes(b"".join(islice(lines, FEW)))
    return [few, star / "macros.csv"] if part.endswith("macros") else [few]


def measure(bench, judge, part):
    files = files_of(bench, part)
    release = LocalRelease(bench.build(part, *files, keep_all=False))
    # On a CPU, fine-tuning on all of STAR would take hours.
    kinds = PEERS if part == f"star-{FEW}" else {}
    prepared = kinds and prepare(BuildConfig(read_corpus(files)))
    peers = {name: kind(prepared, release.index) for name, kind in kinds.items()}

    def ours(request):
        return [(s.reply.text, s.confidence) for s in release.respond(request).suggestions]

    # Timed first, while the release's cache of turns has seen none of these conversations.
    served = {name: partial(p.suggest, embed=p.encoder.served()) for name, p in peers.items()}
    timed = [[call.request for call in each] for each in judge.conversations[:TIMED_CONVERSATIONS]]
    with threadpool_limits(1):
        latency = time_in_turn({"rejoinder": ours, **served}, timed)

    def report(name, suggest, **settings):
        times = {"median_ms": latency[name], "times_ours": latency[name] / latency["rejoinder"]}
        bench.report(f"{part} {name}", **judge.figures(suggest), **times, **settings)

    report("rejoinder", ours)
    for name, peer in peers.items():
        suggest = peer.prepared_for([call.request for call in judge.calls])
        report(name, suggest, last_turns=peer.window)


if __name__ == "__main__":
    bench = Bench(__doc__, ["star", f"star-{FEW}", f"star-{FEW}-macros"])
    judge = Judge(bench.data / "star")
    for part in bench.parts:
        measure(bench, judge, part)
