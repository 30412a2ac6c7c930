"""1-in-10 groups for corpora that come without them, made as DailyDialog's were."""

import random

from rejoinder_build.evaluation.ranking_metrics import ranking_metrics
from rejoinder_build.readers import Group, read_corpus, read_groups


def groups_of(bench, corpus):
    if corpus == "dailydialog":
        return read_groups(bench.data / "dailydialog/validation.1in10.tsv.gz")
    chance = random.Random(0)
    calls = []
    for conversation in read_corpus([bench.validation(corpus)]).conversations:
        texts = [turn.text for turn in conversation.turns]
        calls += [(texts[:place], texts[place]) for place in conversation.call_positions()]
    replies = sorted({reply for _, reply in calls})

    def group(context, reply):
        others = [other for other in chance.sample(replies, 10) if other != reply][:9]
        return Group(context, [reply, *others], [True] + [False] * 9)

    return [group(*call) for call in calls]


def r10_at_1(groups, contexts, vector_of):
    scored = []
    for group, context in zip(groups, contexts, strict=True):
        scores = [float(vector_of[text] @ context) for text in group.candidates]
        scored.append((scores, group.labels))
    return ranking_metrics(scored)["r10_at_1"]
