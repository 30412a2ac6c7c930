"""Builds each corpus, and measures how good its answers are."""

import csv
import random

import numpy as np
import torch.nn.functional as F

from benchmarks.common import CORPORA, Bench
from benchmarks.groups import groups_of, r10_at_1
from benchmarks.minilm import faded
from rejoinder.local import LocalRelease
from rejoinder.release.folder import ReleaseFolder
from rejoinder.retrieval.call import Request
from rejoinder.text.messages import Turn
from rejoinder_build import pipeline
from rejoinder_build.evaluation.accuracy import cases_of, evaluate, evaluate_cases, evaluate_groups
from rejoinder_build.readers import Columns, read_corpus
from rejoinder_build.strategy import BuildStrategy
from rejoinder_build.training.base_model import ENGLISH, MULTILINGUAL, BaseModel


def shares(figures):
    return {name: value for name, value in figures.items() if isinstance(value, float)}


def dailydialog(bench, corpus):
    for split in ("validation.1in10.tsv.gz", "validation-unseen.1in10.tsv.gz", "validation.txt.gz"):
        figures = evaluate(bench.release(corpus), bench.data / "dailydialog" / split, Columns())
        bench.report(f"{corpus} on {split}", **shares(figures))


def faq(bench, corpus):
    edge = LocalRelease(bench.release(corpus))
    cases = cases_of(read_corpus([bench.validation(corpus)]))
    approved = {reply.id for reply in edge.index.answers.replies()}
    strays = (edge.respond(case.request).suggestions for case in cases if case.expected is None)
    is_spared = [approved.isdisjoint(each.reply.id for each in own) for own in strays]
    spared = {"no_approved_answer": float(np.mean(is_spared))} if is_spared else {}
    bench.report(corpus, **shares(evaluate_cases(edge, cases)), **spared)
    small_talk = bench.conversations("dailydialog")
    later = [
        case._replace(
            request=Request([*calls[-1], Turn("assistant", "I see."), *case.request.turns])
        )
        for case, calls in zip(
            cases, random.Random(0).choices(small_talk, k=len(cases)), strict=True
        )
    ]
    bench.report(f"{corpus} after other turns", **shares(evaluate_cases(edge, later)))


def mixed(bench, corpus):
    """An FAQ has no part in training the conversation encoder, so DailyDialog's is taken as is."""
    alone = ReleaseFolder(bench.release("dailydialog"))

    class Reusing(BuildStrategy):
        def train_encoder(self):
            return alone.read(alone.manifest().conversations.encoder.model)

    if not (bench.work / corpus).exists():
        both = read_corpus([bench.data / file for file in CORPORA[corpus][:-1]])
        pipeline.build(
            pipeline.BuildConfig(both, keep_all=True, strategy=Reusing), bench.work / corpus
        )
    dailydialog(bench, corpus)
    faq(bench, corpus)


def twenty_rows(bench, name):
    """Twenty of CLINC150's answers with one question each, against static embeddings."""
    train, valid = (read_corpus([bench.data / file]) for file in CORPORA["clinc150"])
    rows = [(a.examples[0], a.text) for a in random.Random(0).sample(train.answers, 20)]
    with (bench.work / "twenty.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("question", "answer"), *rows])
    cases = [c for c in cases_of(valid) if c.expected in (None, *(answer for _, answer in rows))]
    figures = evaluate_cases(LocalRelease(bench.build(name, bench.work / "twenty.csv")), cases)

    base = BaseModel(ENGLISH, [], ("en",))
    table, _ = base.table(384)

    def static(text):
        return F.normalize(table[base.tokenize(text)].mean(0), dim=0).numpy()

    questions = np.stack([static(question) for question, _ in rows])
    nearest = [
        rows[(questions @ static(case.request.turns[0][1])).argmax()][1] == case.expected
        for case in cases
        if case.expected
    ]
    bench.report(name, **shares(figures), static_accuracy=float(np.mean(nearest)))


def against_base_model(bench, corpus):
    groups = groups_of(bench, corpus)
    ours = evaluate_groups(LocalRelease(bench.release(corpus)), groups)["r10_at_1"]
    texts = sorted({text for group in groups for text in group.context + group.candidates})
    base = BaseModel(
        *((MULTILINGUAL, texts, ("zh",)) if corpus == "kdconv" else (ENGLISH, texts, ("en",)))
    )

    def embed(turn_lists):
        tokens = [[t for turn in turns for t in base.tokenize(turn)][-128:] for turns in turn_lists]
        return base.embed(tokens).numpy()

    vector_of = dict(zip(texts, embed([text] for text in texts), strict=True))
    contexts = {
        "last_turn": [vector_of[group.context[-1]] for group in groups],
        "three_turns": embed(group.context[-3:] for group in groups),
        "faded": [faded([vector_of[text] for text in group.context]) for group in groups],
    }
    untuned = {
        f"untuned_{how}": r10_at_1(groups, each, vector_of) for how, each in contexts.items()
    }
    bench.report(corpus, groups=len(groups), r10_at_1=ours, **untuned)


PARTS = {
    "dailydialog": dailydialog,
    "clinc150": faq,
    "clinc150-10shot": faq,
    "banking77": faq,
    "twenty-rows": twenty_rows,
    "mixed": mixed,
    "kdconv": against_base_model,
    "ubuntu-irc": against_base_model,
}

if __name__ == "__main__":
    bench = Bench(__doc__, PARTS)
    for part in bench.parts:
        PARTS[part](bench, part)
