"""The papers' tables on DailyDialog. Each trained model is saved, so a stopped run resumes."""

import json
import random
import tempfile
import time
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import Bench, time_in_turn
from benchmarks.groups import groups_of
from benchmarks.paper_clusters import ClusterTables, spectral_by_centre
from harness import Stack, rejoinder
from rejoinder.loading import open_encoder
from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request
from rejoinder.text.tokens import Tokens
from rejoinder.vectors import quantise
from rejoinder_build import pipeline
from rejoinder_build.evaluation.accuracy import evaluate_groups
from rejoinder_build.evaluation.ranking_metrics import ranking_metrics
from rejoinder_build.papers.dialogues import Dialogues
from rejoinder_build.papers.methods import Methods
from rejoinder_build.papers.similarity import Similarity
from rejoinder_build.papers.strategy import PaperStrategy
from rejoinder_build.papers.teacher import ScoredGroup, SoftTargets, Teacher
from rejoinder_build.readers import read_corpus, read_groups

TEACHER_GROUPS = 600  # it takes as long over these as an encoder does over all 3,851
SHORT_EPOCHS = 4  # for the default encoder, with and without the teacher
PAPER = Methods(encoder="paper")


class Study:
    def __init__(self, bench):
        self.bench, self.folder = bench, bench.work / "papers"
        self.folder.mkdir(exist_ok=True)
        corpus = read_corpus([bench.train("dailydialog")])
        self.config = pipeline.BuildConfig(corpus, keep_all=True)
        self.validation = read_corpus([bench.validation("dailydialog")]).conversations
        self.groups = groups_of(bench, "dailydialog")
        self.unseen = read_groups(bench.data / "dailydialog/validation-unseen.1in10.tsv.gz")
        self.dataset = self.config.dataset()
        self.base = PaperStrategy(PAPER, self.dataset).base

    def saved(self, name, make):
        path = self.folder / f"{name}.pt"
        if not path.exists():
            random.seed(0)
            torch.manual_seed(0)
            started = time.process_time()
            torch.save(make(), path.with_suffix(".part"))
            path.with_suffix(".part").rename(path)
            self.bench.report(f"training {name}", cpu_seconds=round(time.process_time() - started))
        return torch.load(path)

    def strategy(self, methods, **steps):
        """One whose `steps` have been done already."""
        strategy = PaperStrategy(methods, self.dataset)
        vars(strategy).update(base=self.base, **steps)
        return strategy

    def encoder(self, name, methods, **steps):
        return self.saved(name, lambda: self.strategy(methods, **steps).train_encoder())

    def served(self, model, kind="paper"):
        return open_encoder(kind, model, Tokens(self.base.tokenizer))

    def recall(self, model, groups=None, kind="paper"):
        """As `/rank` would score them, with each distinct text encoded once."""
        encoder = self.served(model, kind)
        reply = cache(lambda text: quantise(encoder.reply(text)))

        @cache
        def read(turns):
            return encoder.step(read(turns[:-1]).state if turns[1:] else encoder.start, turns[-1])

        def scores(group):
            vectors = np.stack([*map(reply, group.candidates)])
            return read(tuple(group.context)).query.cosines(vectors).tolist()

        return self.figures(
            lambda some: ranking_metrics((scores(g), g.labels) for g in some), groups
        )

    def figures(self, measure, groups=None):
        found = measure(groups or self.groups)
        figures = {name: found[name] for name in ("r10_at_1", "r2_at_1", "r10_at_5")}
        return figures if groups else figures | {"unseen": measure(self.unseen)["r10_at_1"]}

    def restored(self, methods, weights):
        trainer = self.strategy(methods).new_trainer()
        trainer.network.load_state_dict(weights)
        trainer.network.eval()
        return trainer

    @torch.no_grad()
    def accuracy(self, trainer):
        return Similarity(trainer.network, Dialogues(self.base, self.validation)).accuracy()

    @cached_property
    def classifier(self):
        best = self.saved("similarity", lambda: self.strategy(PAPER).trainer.train(["similarity"]))
        return self.restored(PAPER, best["similarity"])

    def release(self, name, strategy, **changes):
        if not (self.folder / name).exists():
            config = replace(self.config, strategy=lambda _: strategy, **changes)
            pipeline.build(config, self.folder / name)
        return self.folder / name


def table_1(study, kind):
    model = study.encoder(kind, Methods(encoder=kind))
    study.bench.report(
        f"table 1: {kind}", **study.recall(model, kind=kind.replace("dual", "paper"))
    )


def soft_targets_of(study):
    """Returns them, and the groups that the teacher was measured on."""
    sample = random.Random(0).sample(study.groups, TEACHER_GROUPS)

    def teach():
        teacher = Teacher(study.base, study.dataset.training).study()
        scores = teacher.scores([(group.context, c) for group in sample for c in group.candidates])
        return [*map(tuple, teacher.soft_targets())], scores.view(len(sample), -1).tolist()

    rows, scores = study.saved("teacher", teach)
    marks = ranking_metrics(zip(scores, (group.labels for group in sample), strict=True))
    study.bench.report("teacher, on the sample", r10_at_1=marks["r10_at_1"])
    return SoftTargets([ScoredGroup(*row) for row in rows], Methods.teacher_weight), sample


def distillation(study, student, methods):
    soft_targets, sample = soft_targets_of(study)
    recall = partial(study.recall, kind=study.strategy(methods).encoder_kind)
    for name, teacher in ((student, False), (f"taught-{student}", True)):
        model = study.encoder(
            name, replace(methods, teacher=teacher), soft_targets=lambda: soft_targets
        )
        on_sample = recall(model, sample)["r10_at_1"]
        study.bench.report(f"distillation: {name}", **recall(model), sample=on_sample)


def table_2(study, form):
    methods = Methods(multitask=form)
    best = study.saved(
        form, lambda: study.strategy(methods).trainer.train(["retrieval", "similarity"])
    )
    for goal, weights in best.items():
        trainer = study.restored(methods, weights)
        figures = study.recall(trainer.export())
        study.bench.report(
            f"table 2: {form}, best at {goal}", **figures, accuracy=study.accuracy(trainer)
        )


def tables_4_and_5(study):
    study.bench.report("same-conversation classifier", accuracy=study.accuracy(study.classifier))
    tables = ClusterTables(
        study.base, study.served(study.encoder("paper", PAPER)), study.validation
    )
    for method in ("spectral", "kmeans"):
        for count in (5, 10, 20, 50):
            methods = replace(PAPER, clusters=method, cluster_count=count)
            strategy = study.strategy(methods, similarity=study.classifier.similarity)
            figures = study.saved(f"{method}-{count}", lambda w=strategy: tables.of(w.partition()))
            study.bench.report(f"tables 4 and 5: {method}, {count}", **figures)
    figures = study.saved("centres", lambda: tables.of(spectral_by_centre(study.classifier, 20)))
    study.bench.report("spectral, 20, with the identifier of k-means", **figures)


def fetches(study):
    releases, model = {"default": study.bench.release("dailydialog")}, study.encoder("paper", PAPER)
    for method in ("spectral", "kmeans"):
        steps = {"similarity": study.classifier.similarity, "train_encoder": lambda: model}
        strategy = study.strategy(replace(PAPER, clusters=method), **steps)
        releases[method] = study.release(method, strategy, model=releases.get("spectral"))
    for name, release in releases.items():
        with tempfile.TemporaryDirectory() as scratch, Stack(Path(scratch)) as stack:
            server = stack.serving(release)
            options = "--edge", stack.edge(server).url, "--cold", "--limit", 300, "--json"
            done = rejoinder("loadtest", study.bench.validation("dailydialog"), *options)
        study.bench.report(f"fetches: {name}", **json.loads(done.stdout))


def reranker(study):
    plain = study.bench.release("dailydialog")
    edge = LocalRelease(study.release("dhn", study.strategy(Methods(reranker="dhn")), model=plain))
    odds = cache(edge.index.conversations.reranker.log_odds)
    edge.index.conversations.reranker.log_odds = lambda texts, offered: odds(
        tuple(texts), tuple(offered)
    )

    def alone(groups):
        return ranking_metrics(
            (odds(tuple(g.context), tuple(g.candidates)).tolist(), g.labels) for g in groups
        )

    study.bench.report("dhn alone", **study.figures(alone))
    weight = edge.index.manifest.conversations.reranking.weight
    study.bench.report(
        "dhn blended", **study.figures(partial(evaluate_groups, edge)), weight=weight
    )
    edges = {"without": LocalRelease(plain), "with": LocalRelease(study.folder / "dhn")}
    systems = {
        name: lambda turns, e=e: e.respond(Request(turns, 3, 0)) for name, e in edges.items()
    }
    conversations = study.bench.conversations("dailydialog")[:300]
    study.bench.report("dhn, median ms a call", **time_in_turn(systems, conversations))


PARTS = {
    **{kind: partial(table_1, kind=kind) for kind in ("paper", "dual", "poly")},
    "taught-paper": partial(distillation, student="paper", methods=PAPER),
    "taught-default": partial(
        distillation, student="default", methods=Methods(epochs=SHORT_EPOCHS)
    ),
    **{form: partial(table_2, form=form) for form in ("shared", "projected")},
    "clusters": tables_4_and_5,
    "fetches": fetches,
    "dhn": reranker,
}

if __name__ == "__main__":
    study = Study(Bench(__doc__, PARTS))
    for part in study.bench.parts:
        PARTS[part](study)
