"""How often a suggestion is what a STAR agent went on to send.

Each of the agent's turns, once the customer has written, is a call. Texts are compared by their
words, and a call without a suggestion is a miss.

first, top3       the agent's turn is suggested first, or among three
after_tool_first  first for turns straight after a tool's result
draft_top3        top3 once the agent has typed three characters
foreign           a suggestion has a number or a looked-up name that this conversation does not
sure_first        first for the most confident third of the calls
"""

import csv
import json
import math
import re
from itertools import chain
from typing import NamedTuple

import numpy as np

from benchmarks.common import Bench, confidence_figures, conversations_in, turns_of
from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request
from rejoinder.text.placeholders import PLACEHOLDER

# STAR's fields whose values are statuses or sentences, and so name nobody.
NOT_NAMES = {"APIName", "Answer", "Message", "Question", "ReservationStatus"}
LONGEST_NAME = 4  # words
TYPED_CHARACTERS = 3


class Marks(NamedTuple):
    first: bool
    top3: bool
    draft_top3: bool
    foreign: bool
    is_after_tool: bool
    confidence: float


def words(text):
    return tuple(re.findall(r"\w+", text.lower()))


def calls_in(conversations):
    """The turns before each of the agent's, and what the agent sent."""
    for turns in map(turns_of, conversations):
        has_customer = False
        for place, turn in enumerate(turns):
            if turn.role == "assistant" and has_customer:
                yield turns[:place], turn.text
            has_customer |= turn.role == "user"


def looked_up_names(conversations):
    """The capitalised words of short values in tools' results, such as people, places and days."""
    names = set()
    for message in chain.from_iterable(conversations):
        fields = json.loads(message["content"]) if message["role"] == "tool" else {}
        for key, value in fields.items():
            is_short = isinstance(value, str) and len(value.split()) <= LONGEST_NAME
            if is_short and key not in NOT_NAMES:
                names.update(map(str.lower, re.findall(r"[A-Z]\w+", value)))
    return names


def words_of_macros(path):
    with path.open(encoding="utf-8", newline="") as file:
        text = " ".join(row["answer"] for row in csv.DictReader(file))
    return set(words(PLACEHOLDER.sub("", text)))


def mark(release, turns, sent, names, macro_words):
    suggestions = release.respond(Request(turns)).suggestions
    offered = [words(each.reply.text) for each in suggestions]
    draft = sent.lstrip()[:TYPED_CHARACTERS]
    narrowed = release.respond(Request(turns, draft=draft)).suggestions
    unexplained = set(chain.from_iterable(offered)) - macro_words
    for turn in turns:
        unexplained.difference_update(words(turn.text))
    return Marks(
        first=offered[:1] == [words(sent)],
        top3=words(sent) in offered,
        draft_top3=any(words(each.reply.text) == words(sent) for each in narrowed),
        foreign=any(word.isdigit() or word in names for word in unexplained),
        is_after_tool=turns[-1].role == "tool",
        confidence=suggestions[0].confidence if suggestions else math.nan,
    )


def measure(bench):
    release = LocalRelease(bench.release("star"))
    names = looked_up_names(conversations_in(bench.train("star")))
    macro_words = words_of_macros(bench.data / "star" / "macros.csv")
    calls = calls_in(conversations_in(bench.validation("star")))
    rows = [mark(release, turns, sent, names, macro_words) for turns, sent in calls]
    columns = Marks._make(map(np.array, zip(*rows, strict=True)))
    bench.report(
        "star",
        calls=len(rows),
        first=columns.first.mean(),
        top3=columns.top3.mean(),
        after_tool_first=columns.first[columns.is_after_tool].mean(),
        draft_top3=columns.draft_top3.mean(),
        foreign=columns.foreign.mean(),
        **confidence_figures(columns.first, columns.confidence),
    )


if __name__ == "__main__":
    measure(Bench(__doc__))
