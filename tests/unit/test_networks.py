"""The quick training code against plain torch, and what is served against the training code."""

import numpy as np
import pytest
import torch
from torch import nn

from rejoinder.loading import open_encoder
from rejoinder.models.compiled_encoder import VECTOR
from rejoinder.models.encoders import QuestionEncoder
from rejoinder_build.training.coded_table import CodedTable
from rejoinder_build.training.export import export_conversation
from rejoinder_build.training.gru import run_gru
from rejoinder_build.training.neighbours import nearest
from rejoinder_build.training.networks import ConversationNetwork, TurnEncoder
from rejoinder_build.training.question_network import QuestionNetwork, export_question
from rejoinder_build.training.ragged import Ragged

LENGTHS = [1, 48, 2, 17, 5, 5]


@pytest.fixture
def turns():
    torch.manual_seed(0)
    return [torch.randint(100, (length,)).tolist() for length in LENGTHS]


def turn_encoder():
    table = CodedTable.of(torch.randn(100, VECTOR))
    return TurnEncoder(table, torch.randn(100), dropout=0.1, word_dropout=0.1)


def shaken(network):
    """Far from its starting point, where many mistakes would cancel."""
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return network.eval()


def as_text(ids):
    return " ".join(map(str, ids))


def as_ids(text):
    return [int(word) for word in text.split()]


def assert_same(served, trained):
    assert (np.array(served) * trained.detach().numpy()).sum(1).min() > 0.999


def test_run_gru_and_its_gradient_equal_torchs_gru(turns):
    gru, inputs = nn.GRU(8, 6), torch.randn(100, 8, requires_grad=True)
    states, rows = run_gru(gru, inputs, Ragged.of(turns))
    ours, theirs = (
        states[rows[Ragged.of(turns).mask()]],
        torch.cat([gru(inputs[t])[0] for t in turns]),
    )
    torch.testing.assert_close(ours, theirs)
    causes, pull = [inputs, *gru.parameters()], torch.randn_like(ours)
    torch.testing.assert_close(*(torch.autograd.grad(s, causes, pull) for s in (ours, theirs)))


def test_the_served_conversation_encoder_equals_the_trained_one(turns):
    network = shaken(ConversationNetwork(turn_encoder()))
    model, texts = export_conversation(network), [*map(as_text, turns)]
    served = open_encoder("compiled", model, as_ids)
    steps, encoded = served.read(texts), network.turn(Ragged.of(turns))
    dialogue = Ragged.of([list(range(len(turns)))])
    assert_same([step.context for step in steps], network.contexts(*encoded, dialogue))
    assert_same([*map(served.reply, texts)], network.replies(*encoded))
    assert np.array_equal(served.advance(steps[0].state, texts[1]), steps[1].state)


@pytest.mark.parametrize(("width", "meaning"), [(VECTOR, 384), (30, 31)])
def test_the_served_question_encoder_equals_the_trained_one(turns, width, meaning):
    table = CodedTable.of(torch.randn(100, width))
    network = shaken(QuestionNetwork(table, torch.randn(100), torch.randn(meaning, width), 0.1))
    served = QuestionEncoder(export_question(network), as_ids)
    expected = network.vector(*network.turn(Ragged.of(turns)))
    assert_same([served(as_text(ids)) for ids in turns], expected)


@pytest.mark.parametrize("store", [3, 64, 1000, 2**17 + 3, 300_000])
def test_nearest_equals_a_full_sort(store):
    torch.manual_seed(store)
    queries, vectors = torch.randn(20, 8), torch.randn(store, 8) - 1
    expected = (queries @ vectors.T).topk(min(5, store))
    assert torch.equal(nearest(queries, vectors, 5)[1], expected.indices)


def test_a_rough_search_gives_exact_dots_and_seldom_misses_the_best():
    torch.manual_seed(0)
    queries, vectors = torch.randn(200, 32), torch.randn(3000, 32)
    (dots, rows), scores = nearest(queries, vectors, 8, roughly=True), queries @ vectors.T
    assert torch.allclose(dots, scores.gather(1, rows), atol=1e-4)
    assert torch.equal(rows[:, 0], scores.argmax(1))
