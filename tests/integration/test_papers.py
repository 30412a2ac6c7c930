"""The papers' methods as options of `build`, and their releases on a real edge."""

import random
from functools import partial
from itertools import chain

import numpy as np
import pytest
import torch

from corpora import EXAMPLES, calls, write_jsonl
from harness import chat, rejoinder
from rejoinder.errors import InputError
from rejoinder.loading import open_encoder
from rejoinder.local import LocalRelease
from rejoinder.release.folder import ReleaseFolder
from rejoinder.release.manifest import Manifest
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.pipeline import respond
from rejoinder.retrieval.rank import rank
from rejoinder.text.messages import Turn
from rejoinder.text.tokens import Tokens
from rejoinder_build import pipeline
from rejoinder_build.corpus import Corpus
from rejoinder_build.papers.methods import Methods
from rejoinder_build.papers.strategy import PaperStrategy
from rejoinder_build.papers.taught_default import TaughtTrainer
from rejoinder_build.papers.teacher import ScoredGroup, SoftTargets, Teacher
from rejoinder_build.readers import read_corpus
from rejoinder_build.strategy import BuildStrategy
from tiny_models import make

pytestmark = pytest.mark.slow

TOPICS = [
    ["rain", "snow", "wind", "storm", "cloud", "fog"],
    ["bread", "soup", "rice", "cheese", "salad", "cake"],
    ["train", "bus", "taxi", "ferry", "plane", "tram"],
]


def conversations(count, seed):
    """Each keeps to one topic, which is all that there is to learn."""
    chance = random.Random(seed)
    topics = (TOPICS[number % 3] for number in range(count))
    return [chat(*(" ".join(chance.sample(topic, 3)) for _ in range(4))) for topic in topics]


def topic_of(text):
    return next(n for n, topic in enumerate(TOPICS) if text.split()[0] in topic)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("papers"), random.Random(0)
    write_jsonl(folder / "train.jsonl", conversations(24, seed=0))
    write_jsonl(folder / "valid.jsonl", conversations(12, seed=1))
    rows = ([w, *(str(chance.gauss(0, 1)) for _ in range(16))] for t in TOPICS for w in t)
    (folder / "vectors.txt").write_text("\n".join(map(" ".join, rows)))
    make(folder / "base", texts=[*chain(*TOPICS), "we sell umbrellas."])
    return folder


@pytest.fixture(scope="module")
def config(files):
    return pipeline.BuildConfig(*(read_corpus([files / f"{n}.jsonl"]) for n in ("train", "valid")))


@pytest.fixture(scope="module")
def paper_release(files):
    """Most of the methods at once, by the real command."""
    options = f"""--valid {files}/valid.jsonl --keep-all --word-vectors {files}/vectors.txt
        --base-model {files}/base --encoder poly --multitask projected --units 32 --epochs 12
        --clusters spectral --cluster-count 3
        --reranker dhn --dhn-growth 4 --dhn-turns 2 --dhn-length 4"""
    rejoinder("build", files / "train.jsonl", *options.split(), "--out", files / "release")
    return files / "release"


def build(config, out, methods, **changes):
    strategy = partial(PaperStrategy, methods)
    pipeline.build(pipeline.BuildConfig(**vars(config) | changes | {"strategy": strategy}), out)
    return out


def test_an_edge_serves_the_papers_methods_and_edits_to_them(paper_release, stack):
    server = stack.serving(paper_release)
    edge, local = stack.edge(server), LocalRelease(paper_release)
    for call in calls(conversations(9, seed=2)):
        answer = edge.respond(call, min_confidence=0)
        outcome, needed = local.trace(Request([Turn(m["role"], m["content"]) for m in call], 3, 0))
        assert [reply["id"] for reply in answer["replies"]] == [
            s.reply.id for s in outcome.suggestions
        ]
        assert answer["stats"]["clusters"] == needed
        assert topic_of(answer["replies"][0]["text"]) == topic_of(call[0]["content"])
    assert edge.metric("rejoinder_edge_fetches_total") == 3

    server.admin.delete(f"/replies/{answer['replies'][0]['id']}").raise_for_status()
    server.admin.post("/replies", json={"text": "We sell umbrellas."}).raise_for_status()
    edge.follow(server)
    assert answer["replies"][0]["text"] not in edge.texts(call, min_confidence=0)
    assert edge.texts("We sell umbrellas.")[0] == "We sell umbrellas."


def test_spectral_clusters_are_the_topics(paper_release):
    edge = LocalRelease(paper_release)
    topics = [{topic_of(r.text) for r in edge.cluster(n).replies()} for n in range(3)]
    assert sorted(topics, key=min) == [{0}, {1}, {2}]


@pytest.mark.parametrize(("level", "searched"), [(-2, 1), (2, 2)])
def test_a_poor_best_reply_widens_the_search(paper_release, stack, tmp_path, level, searched):
    folder = ReleaseFolder(tmp_path / "release")
    folder.path.mkdir()
    for namespace in ("blobs", "private"):
        (folder.path / namespace).symlink_to(paper_release / namespace)
    manifest = ReleaseFolder(paper_release).manifest().model_dump()
    manifest["conversations"]["routing"]["widen_below"] = level
    folder.seal(Manifest(**manifest))
    server = stack.server()
    server.publish(folder.path)
    stats = stack.edge(server).respond("rain snow fog", min_confidence=0)["stats"]
    assert stats["fetches"] == len(set(stats["clusters"])) == searched


def test_the_reranker_orders_the_best_replies_as_rank_does(paper_release):
    edge, turns = LocalRelease(paper_release), [Turn("user", "bus taxi tram")]
    assert edge.index.manifest.conversations.reranking.weight > 0
    found = edge.respond(Request(turns, 10, 0)).suggestions
    scores = rank(edge.index, turns, [match.reply.text for match in found])
    assert scores == sorted(scores, reverse=True) != [match.score for match in found]
    assert edge.respond(Request(turns, 1, 0)).suggestions[0] == found[0]


def test_kmeans_gives_every_reply_one_home(config, files, paper_release, tmp_path):
    methods = Methods(
        clusters="kmeans", cluster_count=3, search_clusters=2, units=16, epochs=3,
        word_vectors=files / "vectors.txt",
    )  # fmt: skip
    edge = LocalRelease(
        build(config, tmp_path / "out", methods, model=paper_release, keep_all=True)
    )
    assert sum(len(edge.cluster(n)) for n in range(3)) == edge.index.manifest.replies
    assert len(next(respond(edge.index, Request([Turn("user", "soup rice")], 1, 0))).clusters) == 2


@pytest.mark.parametrize(
    "method", [{"encoder": "paper"}, {"encoder": "dual"}, {"multitask": "shared"}, {}]
)
def test_each_encoder_learns_from_word_vectors(files, tmp_path, method):
    """Each topic is answered with the next, which no likeness of words could tell it."""
    chance = random.Random(0)

    def about(number):
        return " ".join(chance.sample(TOPICS[number % 3], 3))

    log = write_jsonl(tmp_path / "log.jsonl", [chat(about(n), about(n + 1)) for n in range(150)])
    sizes = {"units": 24, "epochs": 15} if method else {}
    methods = Methods(**method, **sizes, word_vectors=files / "vectors.txt")
    random.seed(0)
    torch.manual_seed(0)
    config = pipeline.BuildConfig(read_corpus([log]), base_model=str(files / "base"))
    strategy = PaperStrategy(methods, config.dataset())
    encoder = open_encoder(
        strategy.encoder_kind, strategy.train_encoder(), Tokens(strategy.lexicon.tokenizer)
    )

    def best_topic(message):
        context = encoder.read([message])[0].context
        return np.argmax([context @ encoder.reply(about(topic)) for topic in range(3)])

    assert sum(best_topic(about(n)) == (n + 1) % 3 for n in range(60)) >= 45


def test_the_teacher_marks_the_right_reply_above_other_topics(config):
    dataset = config.dataset()
    teacher = Teacher(BuildStrategy(dataset).base, dataset.training[:9])
    before = teacher.head.weight.clone()
    soft_targets = teacher.study().soft_targets()
    assert not torch.equal(teacher.head.weight, before)
    assert len(soft_targets) == 9 * 3
    for context, (right, *wrong), (mark, *marks) in soft_targets:
        assert topic_of(right) == topic_of(context[0])
        assert right not in wrong
        assert all(
            mark > m for w, m in zip(wrong, marks, strict=True) if topic_of(w) != topic_of(right)
        )


def test_the_default_encoder_follows_its_teacher_even_against_the_corpus(config):
    dataset = config.dataset()
    base, (weather, food) = BuildStrategy(dataset).base, dataset.training[:2]
    said, offered = weather.turns[0].text, [weather.turns[1].text, food.turns[1].text]
    soft_targets = SoftTargets([ScoredGroup([said], offered, [-3.0, 3.0])], weight=0.9)
    model = TaughtTrainer(base, base, dataset.training[:3], soft_targets).train()
    encoder = open_encoder("compiled", model, Tokens(base.tokenizer))
    context = encoder.read([said])[0].context
    assert context @ encoder.reply(offered[1]) > context @ encoder.reply(offered[0])


@pytest.mark.parametrize(
    ("methods", "reuses", "message"),
    [
        (Methods(units=40), False, "--units needs --encoder"),
        (Methods(teacher_weight=0.1), False, "--teacher-weight needs --teacher"),
        (Methods(reranker="dhn", dhn_layers=7), False, "multiple of 3"),
        (Methods(encoder="poly"), True, "--model trains no encoder"),
    ],
)
def test_options_that_would_do_nothing_are_refused(methods, reuses, message):
    with pytest.raises(InputError, match=message):
        methods.check(reuses)


def test_a_method_says_what_the_corpus_lacks(config, tmp_path):
    with pytest.raises(InputError, match="--valid"):
        build(config, tmp_path / "out", Methods(reranker="dhn"), valid=Corpus(), keep_all=True)
    table = read_corpus([EXAMPLES / "faq.csv"])
    with pytest.raises(InputError, match="learn from conversations"):
        build(config, tmp_path / "out", Methods(encoder="paper"), corpus=table)
