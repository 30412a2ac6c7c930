"""Whether a live change reaches the calls that are like it and no others, as its preview says.

python -m benchmarks.corrections RELEASE CONVERSATIONS.jsonl

The conversations should be ones that the release was not built from. Seeded calls are changed, one
at a time, to get a new reply. Half of them open a conversation.

A *correction* is made on the whole call. Another call is like it if its agent sent the same reply,
and in mid-conversation also the same reply before it, whatever the values in them. The others are
the calls where the agent sent another reply.

An *addition* has the customer's message as its one example. Another call is like it if the base
model finds their messages alike, handles apart. The others are those that it finds unrelated.

`previewed` and `changed` are the shares of calls whose first suggestion a change moves: by its
preview, and in these conversations.
"""

import json
import random
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from rejoinder.admin_api import NewCorrection, NewReply
from rejoinder.errors import ServiceError
from rejoinder.release.folder import ReleaseFolder
from rejoinder.retrieval.apply_corrections import Point
from rejoinder.retrieval.read import read
from rejoinder.text.messages import Call
from rejoinder.text.spans import tokens_of
from rejoinder.text.typed_values import values_in
from rejoinder_build.evaluation.accuracy import cases_of
from rejoinder_build.readers import read_corpus
from rejoinder_build.training.base_model import ENGLISH, BaseModel
from rejoinder_server.backups import catalogue_in
from rejoinder_server.builds import Build
from rejoinder_server.correcting import correct
from rejoinder_server.edit_log import Log
from rejoinder_server.editing import PendingEdits
from rejoinder_server.overlays import OverlayMaker
from rejoinder_server.replies import ReplySnapshot
from rejoinder_server.trials import Trials

CHANGES = 50
MOST_CALLS = 1500
EXAMPLE_WORDS = 6  # at least, or a message would not say what it is about
REPLY = "Let me ask a colleague about this."
ALIKE, UNRELATED = 0.8, 0.5  # cosines
OUT_OF_REACH = 0.25  # a message that scores less against an addition's rows cannot get it
HANDLE_OR_LINK = re.compile(r"(?<!\w)@\w+|https?://\S+")


class Result(NamedTuple):
    is_made: bool
    like: Sequence[bool] = ()  # for each such call, whether it follows
    others: Sequence[bool] = ()
    previewed: float = 0
    changed: float = 0


class Desk:
    def __init__(self, release, file):
        folder = ReleaseFolder(release)
        self.build = Build(folder.manifest(), catalogue_in(folder), folder.get)
        self.trials = Trials(OverlayMaker(self.build))
        self.live = self.build.index
        cases = cases_of(read_corpus([file]))
        self.cases = random.Random(0).sample(cases, min(len(cases), MOST_CALLS))
        self.calls = [Call(tuple(c.request.turns), dict(c.request.variables)) for c in self.cases]
        self.points = [self.point_of(call) for call in self.calls]
        self.sample = [(call, self.point_of(call)) for call in self.build.calls]
        self.occasions = [occasion_of(case, self.live.schema) for case in self.cases]
        base = BaseModel(ENGLISH, [], ("en",))
        messages = (HANDLE_OR_LINK.sub("", call.turns[-1].text)[:400] for call in self.calls)
        self.meanings = base.embed([base.tokenize(text) for text in messages]).numpy()

    def point_of(self, call):
        return Point(self.live, read(self.live, call.turns))

    def correction(self, number):
        draft = PendingEdits(ReplySnapshot(self.build.catalogue, Log()))
        call = self.calls[number]
        messages = [{"role": t.role, "content": t.text, "name": t.tool} for t in call.turns]
        body = NewCorrection(messages=messages, text=REPLY, variables=call.variables)
        try:
            correct(self.trials, self.live, draft, body)
        except ServiceError:
            return Result(False)
        after = self.trials.with_edits(self.live, draft.changes)
        own = self.occasions[number]
        like = [occasion == own for occasion in self.occasions]
        others = [occasion[0] != own[0] for occasion in self.occasions]
        scope = after.corrections[0].scope
        return self.result(number, after, lambda point: point.is_in(scope), like, others)

    def addition(self, number):
        draft = PendingEdits(ReplySnapshot(self.build.catalogue, Log()))
        example = self.calls[number].turns[-1].text
        draft.add(NewReply(text=REPLY, examples=[example]))
        after = self.trials.with_edits(self.live, draft.changes)
        [row] = self.build.traffic.rows_for([example])
        encode = self.live.question_encoder()

        def is_in_reach(point):
            if not hasattr(point, "vectors"):
                point.vectors = [
                    encode(t.text) for t in (point.message.whole, *point.message.parts)
                ]
            return max(vector @ row for vector in point.vectors) >= OUT_OF_REACH

        cosines = self.meanings @ self.meanings[number]
        return self.result(number, after, is_in_reach, cosines >= ALIKE, cosines < UNRELATED)

    def result(self, number, after, is_in_reach, like, others):
        """A call checks `is_in_reach` too. Doing it first spares running every call each time."""

        def follows(call, point):
            first = is_in_reach(point) and self.trials.first(after, call)
            return bool(first) and first.text == REPLY

        moved = [*map(follows, self.calls, self.points)]
        rest = [place for place in range(len(moved)) if place != number]
        return Result(
            moved[number],
            [moved[place] for place in rest if like[place]],
            [moved[place] for place in rest if others[place]],
            fmean(follows(*pair) for pair in self.sample),
            fmean(moved[place] for place in rest),
        )


def outline(text, schema):
    tokens = tokens_of(text)
    spans = values_in(text, tokens, schema.ordinary_words, schema.known)
    values = {place for first, stop, _ in spans for place in range(first, stop)}
    return tuple(token.word for place, token in enumerate(tokens) if place not in values)


def occasion_of(case, schema):
    turns = case.request.turns
    said = [turn.text for turn in turns if turn.role == "assistant"]
    before = outline(said[-1], schema) if said and turns[-1].role == "user" else ()
    return outline(case.expected, schema), before, turns[-1].role


def is_telling(message):
    return len(message.split()) >= EXAMPLE_WORDS


def figures(results):
    like = [fmean(each.like) for each in results if each.like]
    return {
        "made": fmean(each.is_made for each in results),
        "with_like_calls": len(like),
        "like_follow": round(fmean(like), 3) if like else None,
        "others_change": round(fmean(fmean(each.others) for each in results if each.others), 4),
        "previewed": round(fmean(each.previewed for each in results), 4),
        "changed": round(fmean(each.changed for each in results), 4),
    }


def measure(release, file):
    desk, chance = Desk(release, file), random.Random(0)
    openings, later = [], []
    for number, call in enumerate(desk.calls):
        is_opening = all(turn.role == "user" for turn in call.turns)
        (openings if is_opening else later).append(number)
    chosen = [
        n for own in (openings, later) for n in chance.sample(own, min(len(own), CHANGES // 2))
    ]
    lasts = [call.turns[-1] for call in desk.calls]
    telling = [n for n, turn in enumerate(lasts) if turn.role == "user" and is_telling(turn.text)]
    examples = chance.sample(telling, min(len(telling), CHANGES))
    return {
        "calls": len(desk.calls),
        "corrections": figures([*map(desk.correction, chosen)]),
        "additions": figures([*map(desk.addition, examples)]),
    }


if __name__ == "__main__":
    print(json.dumps(measure(*map(Path, sys.argv[1:]))))
