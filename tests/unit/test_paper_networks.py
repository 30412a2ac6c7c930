"""The papers' networks against their equations, and their served graphs against them."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from test_networks import as_ids, as_text, shaken

from rejoinder.errors import InputError
from rejoinder.loading import open_encoder
from rejoinder.papers.reranker import HybridReranker, token_grid
from rejoinder.papers.router import CONTEXT_TOKENS, MARKER, RouterNetwork
from rejoinder.vectors import quantise
from rejoinder_build.corpus import Conversation, FileLine, LoggedTurn
from rejoinder_build.papers import hybrid_network
from rejoinder_build.papers.dialogues import Dialogues, sentences_of
from rejoinder_build.papers.encoders import Contexts, Encoder, export, logits
from rejoinder_build.papers.hybrid_network import CliqueBlock, HybridNetwork
from rejoinder_build.papers.kmeans import NearestCentre
from rejoinder_build.papers.reranking import best_blend
from rejoinder_build.papers.retrieval import Retrieval, pieces_of
from rejoinder_build.papers.spectral import ClusterIdentifier
from rejoinder_build.papers.teacher import ScoredGroup, SoftTargets
from rejoinder_build.papers.word_vectors import WordVectors
from rejoinder_build.training.lexicon import TABLE_STEP
from rejoinder_build.training.ragged import Ragged


class Numbers:
    tokenize = staticmethod(as_ids)


@pytest.fixture
def turns():
    torch.manual_seed(0)
    return [torch.randint(99, (length,)).tolist() for length in (1, 48, 2, 40, 45, 5)]


def table():
    return torch.randint(-30, 30, (100, 12)) * TABLE_STEP


def windows(turns):
    read = [
        [t for turn in turns[:end] for t in (MARKER, *turn)] for end in range(1, len(turns) + 1)
    ]
    return Ragged.of([tokens[-CONTEXT_TOKENS:] for tokens in read])


def dialogues_of(*each):
    said = ([LoggedTurn("user", as_text(ids), FileLine("", 0)) for ids in turns] for turns in each)
    return Dialogues(Numbers, [*map(Conversation, said)])


@pytest.mark.parametrize("projected", [False, True])
@pytest.mark.parametrize("kind", ["paper", "dual", "poly"])
@torch.no_grad()
def test_a_served_encoder_scores_as_the_trained_one_does(turns, kind, projected):
    network = shaken(Encoder(kind, table(), 10, projected))
    replies = network.replies(sentences_of([[MARKER, *turn] for turn in turns]))
    trained = logits(network.contexts(Contexts.whole(windows(turns))), replies)
    served = open_encoder(
        "poly" if kind == "poly" else "paper",
        export(network, float(replies.norm(dim=1).max())),
        as_ids,
    )
    steps = served.read([*map(as_text, turns)])
    stored = quantise(np.stack([served.reply(as_text(turn)) for turn in turns]))
    for step, expected in zip(steps, trained.numpy(), strict=True):
        cosines = step.query.cosines(stored)
        assert np.abs(cosines).max() <= 1.02
        scale = (cosines @ expected) / (expected @ expected)
        assert scale > 0
        assert cosines == pytest.approx(scale * expected, abs=0.01)


def test_the_papers_encoder_keeps_the_last_two_states_of_separate_grus(turns):
    network = Encoder("paper", table(), 10)
    texts, words = Ragged.of([turns[1], turns[2]]), network.table[turns[1]]
    beginning = network.contexts(Contexts(texts, torch.tensor([0]), torch.tensor([7])))
    torch.testing.assert_close(beginning.flatten(), network.context_gru(words)[0][5:7].flatten())
    torch.testing.assert_close(
        network.replies(texts)[0], network.reply_gru(words)[0][-2:].flatten()
    )


@given(st.lists(st.integers(1, 48), min_size=2, max_size=20))
def test_pieces_hold_every_context_once(lengths):
    dialogues = dialogues_of([[n] * length for n, length in enumerate(lengths)])
    (dialogue,), places = dialogues.all, []
    for piece in pieces_of(dialogues, dialogue):
        for end, place in zip(piece.ends, piece.places, strict=True):
            whole = dialogues.joined(dialogue[:place])
            assert piece.tokens[:end] == whole[-end:]
            assert min(len(whole), CONTEXT_TOKENS // 2) <= end <= CONTEXT_TOKENS
            places.append(place)
    assert sorted(places) == list(range(1, len(lengths)))


@pytest.mark.parametrize("weight", [0, 0.4, 1])
def test_the_loss_with_a_teacher_is_equation_4(weight):
    network, dialogues = Encoder("paper", table(), 10), dialogues_of([[1], [2]], [[3], [4]])
    soft, rows = torch.tensor([2.0, -1, -2, -3, 0]), torch.tensor([1, 2, 3, 0, 2])
    soft_targets = SoftTargets(
        [ScoredGroup(["1"], ["2", "3", "4", "1", "3"], soft.tolist())], weight
    )
    context = network.contexts(Contexts.whole(Ragged.of([[MARKER, 1]])))[0, 0]
    scores = network.replies(dialogues.sentences.take(rows)) @ context
    bce = -torch.cat([scores[:1], -scores[1:]]).sigmoid().log().mean()
    expected = (1 - weight) * bce + weight * (scores - soft).abs().mean()
    loss = Retrieval(network, dialogues, soft_targets).loss(torch.tensor([0]))
    torch.testing.assert_close(loss, expected)


@pytest.mark.parametrize("kind", ["lstm", "paper", "poly"])
def test_a_served_partition_equals_the_trained_one(turns, kind):
    partition = shaken(
        ClusterIdentifier(table(), 4)
        if kind == "lstm"
        else NearestCentre(encoder := Encoder(kind, table(), 10), torch.randn(4, encoder.width))
    )
    router = RouterNetwork(partition.export(torch.tensor([0, 2, 3])), as_ids)
    served = [
        router.probabilities([*map(as_text, turns[:end])]) for end in range(1, len(turns) + 1)
    ]
    trained = partition.logits(windows(turns))[:, [0, 2, 3]].softmax(1)
    assert np.stack(served) == pytest.approx(trained.numpy(), abs=1e-4)


def test_a_clique_block_follows_equation_5():
    block, maps = CliqueBlock(4, 3, 5).eval(), torch.randn(2, 4, 6, 6)

    def g(layer, sources):
        read = {n: (x / (1 + 1e-5) ** 0.5).relu() for n, x in sources.items()}
        return sum(
            torch.conv2d(x, block.kernels[f"{n}_{layer}"], padding=1) for n, x in read.items()
        )

    first = {0: maps}
    for i in (1, 2, 3):
        first[i] = g(i, first)
    second = {}
    for i in (1, 2, 3):
        second[i] = g(i, second | {m: first[m] for m in range(i + 1, 4)})
    torch.testing.assert_close(block(maps), torch.cat([*second.values()], dim=1))
    assert len(block.kernels) == 3 + 3 * 2


@pytest.mark.parametrize(("layers", "said", "length"), [(6, 1, 24), (12, 6, 50)])
def test_the_served_reranker_equals_the_trained_one(turns, layers, said, length, monkeypatch):
    monkeypatch.setattr(
        hybrid_network, "low_precision", lambda: torch.autocast("cpu", enabled=False)
    )
    network, candidates = HybridNetwork(table(), layers, 5, 3, length), turns * 2
    context = torch.from_numpy(token_grid([[], [], *turns[:said]][-3:], length))[None]
    offered = torch.from_numpy(token_grid(candidates, length))[None]
    network(context, offered)  # gives the batch norms statistics of their own
    expected = shaken(network)(context, offered)[0].diff()[:, 0].detach().numpy()
    served = HybridReranker(network.export(), as_ids)
    odds = served.log_odds([*map(as_text, turns[:said])], [*map(as_text, candidates)])
    assert odds == pytest.approx(expected, abs=1e-3)
    assert np.ptp(odds) > 0.01


def test_the_blend_trusts_a_reranker_as_far_as_it_is_right():
    torch.manual_seed(0)
    right = torch.eye(10)[0]
    cosines, noise = 0.1 * (torch.randn(2000, 10) + right), torch.randn(2000, 10)
    assert best_blend(cosines, noise + right) == pytest.approx(0.1, rel=0.25)
    assert best_blend(cosines, noise) < 0.01


CLEAN = "the 1 2 3\ncat 0 -1 0.5\n, 1e0 0 0\ndog 2 2 2\n"


@pytest.mark.parametrize(
    "saved",
    [
        "4 3\n" + CLEAN.replace("\n", " \n"),
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("cat", "Cat") + "cat 9 9 9\n. . . 1 1 1\n",
    ],
)
def test_word_vectors_are_read_as_people_save_them(tmp_path, saved):
    def read(text):
        (tmp_path / "vectors.txt").write_bytes(text.encode())
        vectors = WordVectors(tmp_path / "vectors.txt", ["The cat, the cat"], ("en",))
        assert vectors.tokenize("zebra") == [0]
        return vectors.embeddings()[vectors.tokenize("The CAT,dog")]

    torch.testing.assert_close(read(CLEAN)[0] - read(CLEAN)[1], torch.tensor([1, 3, 2.5]))
    torch.testing.assert_close(read(saved), read(CLEAN))


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("the 1 2 3\ncat 1 2\n", "line 2: expected a word"),
        ("the 1 2 3\ncat 1 two 3\n", "line 2: expected numbers"),
        ("the 1 2 nan\n", "line 1: expected numbers"),
        ("dog 1 2 3\n", "none of the corpus's words"),
    ],
)
def test_bad_word_vectors_are_named(tmp_path, saved, message):
    (tmp_path / "vectors.txt").write_text(saved)
    with pytest.raises(InputError, match=message):
        WordVectors(tmp_path / "vectors.txt", ["the cat"], ("en",))
