"""Whether a correction changes the calls that are like it, and no others.

python -m benchmarks.corrections RELEASE CONVERSATIONS.jsonl

Fifty seeded calls are corrected, one at a time, to a new reply. Half open a conversation. A call
is *like* the corrected one if its agent sent the same reply, and in mid-conversation also the same
reply before it, whatever the values in them. The *others* are the calls where the agent sent
another reply. Calls with the same reply at another point count as neither.
"""

import json
import random
import sys
from pathlib import Path
from statistics import fmean

from rejoinder.admin_api import NewCorrection
from rejoinder.errors import ServiceError
from rejoinder.release.folder import ReleaseFolder
from rejoinder.retrieval.corrections import Point, first_id
from rejoinder.retrieval.read import read
from rejoinder.text.spans import tokens_of
from rejoinder.text.typed_values import values_in
from rejoinder_build.evaluation.accuracy import cases_of
from rejoinder_build.readers import read_corpus
from rejoinder_server.backups import catalogue_in
from rejoinder_server.builds import Build
from rejoinder_server.correcting import correct
from rejoinder_server.edit_log import Log
from rejoinder_server.editing import Draft
from rejoinder_server.overlays import OverlayMaker
from rejoinder_server.replies import Replies
from rejoinder_server.trials import Trials

CORRECTIONS, MOST_CALLS = 50, 1500
REPLY = "Let me ask a colleague about this."


def outline(text, schema):
    tokens = tokens_of(text)
    spans = values_in(text, tokens, schema.ordinary_words, schema.known)
    values = {place for first, stop, _ in spans for place in range(first, stop)}
    return tuple(token.word for place, token in enumerate(tokens) if place not in values)


def point_of(case, schema):
    turns = case.request.turns
    said = [turn.text for turn in turns if turn.role == "assistant"]
    before = outline(said[-1], schema) if said and turns[-1].role == "user" else ()
    return outline(case.expected, schema), before, turns[-1].role


def as_body(request):
    messages = [{"role": t.role, "content": t.text, "name": t.tool} for t in request.turns]
    return NewCorrection(messages=messages, text=REPLY, variables=dict(request.variables))


def measure(release, file):
    folder = ReleaseFolder(release)
    build = Build(folder.manifest(), catalogue_in(folder), folder.get)
    trials, live, chance = Trials(OverlayMaker(build)), build.index, random.Random(0)
    cases = cases_of(read_corpus([file]))
    cases = chance.sample(cases, min(len(cases), MOST_CALLS))
    points = [point_of(case, live.schema) for case in cases]
    # A call checks these first too. Doing it here once spares running every call fifty times.
    places = [Point(live, read(live, case.request.turns)) for case in cases]
    kinds = {"opening": [], "mid-conversation": []}
    for number, case in enumerate(cases):
        kinds["opening" if len(case.request.turns) == 1 else "mid-conversation"].append(number)
    rows = []
    for kind, numbers in kinds.items():
        for number in chance.sample(numbers, CORRECTIONS // 2):
            draft = Draft(Replies(build.catalogue, Log()))
            try:
                reply = correct(trials, live, draft, as_body(cases[number].request)).reply
            except ServiceError:
                rows.append((kind, False, [], []))
                continue
            after = trials.with_edits(live, draft.changes)
            scope = after.corrections[0].scope
            follows = [
                place.is_in(scope) and first_id(build.respond(after, case.request)) == reply.id
                for place, case in zip(places, cases, strict=True)
            ]
            pairs = [
                pair for n, pair in enumerate(zip(points, follows, strict=True)) if n != number
            ]
            like = [moved for point, moved in pairs if point == points[number]]
            others = [moved for point, moved in pairs if point[0] != points[number][0]]
            rows.append((kind, follows[number], like, others))
    return {"calls": len(cases), **figures(rows)} | {
        kind: figures([row for row in rows if row[0] == kind]) for kind in kinds
    }


def figures(rows):
    return {
        "corrected": fmean(row[1] for row in rows),
        "like_follow": round(fmean(fmean(row[2]) for row in rows if row[2]), 3),
        "others_change": round(fmean(fmean(row[3]) for row in rows if row[3]), 4),
    }


if __name__ == "__main__":
    print(json.dumps(measure(*map(Path, sys.argv[1:]))))
