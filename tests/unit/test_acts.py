"""The learnt reading of a sentence. The sentences are model-written."""

import random
import weakref
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.kernels import ClassifierLayout
from rejoinder.text import acts, labels
from rejoinder.text.acts import ACTS, WEIGHTS, WINDOW, acts_of
from rejoinder.text.classifier import keys_of, tokens_of
from rejoinder.text.normalising import normalise
from rejoinder_build.training.act_examples import ActExample, languages
from rejoinder_build.training.acts import save, train


def read(text):
    return acts_of(normalise(text))


@pytest.mark.parametrize(
    ("text", "has", "lacks"),
    [
        ("can i pay by bank transfer", "asks", "follows_up"),
        ("Thanks, where is my parcel?", "asks", "courtesy"),
        ("No problem, it's 58213", "agrees", "refuses"),
        ("No thanks", "refuses", "courtesy"),
        ("No quiero cancelar mi pedido", "refuses", "failed"),
        ("我不想取消订单", "refuses", "agrees"),
        ("I didn't get my refund", "negated", "refuses"),
        ("I did that and still get them", "failed", "negated"),
        ("Das hat nicht geholfen", "failed", "refuses"),
        ("any update?", "courtesy", "follows_up"),
        ("I am out of the office until 9 June.", "automatic", "courtesy"),
        ("Wie lange gilt sie?", "follows_up", "negated"),
        ("And to Spain?", "follows_up", "courtesy"),
        ("I've issued your refund of {amount}.", "done", "asks"),
        ("The right item will be sent today", "done", "asks"),
        ("He cancelado su pedido", "done", "refuses"),
        ("I couldn't issue your refund.", "negated", "done"),
    ],
)
def test_reads(text, has, lacks):
    assert has in read(text)
    assert lacks not in read(text)


@pytest.mark.parametrize(
    "text",
    [
        "Take it back please",
        "I want to cancel",
        "I'm away next week, so bring it on the 20th",
        "The delivery failed",
        "أين طلبي؟",
        "ขอคืนเงินหน่อย",  # a language that it has not seen
        "",
    ],
)
def test_a_request_is_not_set_aside_or_taken_for_a_refusal(text):
    assert not read(text) & {"courtesy", "automatic", "refuses"}


def test_a_long_text_is_read_at_both_ends_and_is_never_only_polite():
    assert "courtesy" in read("Thank you. " * 2)
    assert "courtesy" not in read("Thank you. " * 500 + "It leaks. " + "Thank you. " * 500)
    assert "asks" in read("The lamp is blue. " * 5000 + "Where is my parcel?")


@given(st.text(st.characters(exclude_categories=())))
def test_any_text_can_be_read(text):
    assert read(text) <= set(ACTS)


def test_values_and_placeholders_look_alike():
    tokens = tokens_of("58213 {order_id} {{ order.id }} e14")[2:-2]
    assert len(tokens) == 4
    assert len({tuple(keys_of(token)) for token in tokens}) == 1


def test_the_weights_are_small_and_no_sum_can_be_rounded():
    assert WEIGHTS.stat().st_size <= 450_000
    with np.load(WEIGHTS) as stored:
        assert all(array.dtype.kind in "iu" for array in stored.values())
        size = {name: np.abs(array.astype(float)) for name, array in stored.items()}
    token = size["rows"].max(axis=0) * len(keys_of("x" * 24))
    found = np.maximum(np.tile(token, WINDOW) @ size["filters"], size["filter_floors"])
    hidden = np.maximum(size["hidden"] @ found, size["hidden_floors"])
    assert token.max() < 2**15
    assert found.max() < 2**24
    assert (size["output"] @ hidden).max() < 2**53


def test_every_language_expands_without_leftover_marks():
    for language in languages(random.Random(0)):
        examples = [language.example() for _ in range(400)]
        assert {act for each in examples for act in each.acts} == set(ACTS), language.code
        assert not [each.text for each in examples if "|" in each.text or "(" in each.text]


def test_saved_weights_read_what_was_taught(tmp_path, monkeypatch):
    taught = {"red fish": {"asks"}, "fish red": {"done", "negated"}, "blue cat": set()}
    examples = [ActExample(text, wanted, set()) for text, wanted in taught.items()] * 4000
    with torch.random.fork_rng():
        save(*train(examples), tmp_path / "acts.npz")
    monkeypatch.setattr(acts, "WEIGHTS", tmp_path / "acts.npz")
    monkeypatch.setattr(acts, "_classifier", cache(acts._classifier.__wrapped__))
    assert {text: acts_of.__wrapped__(text) for text in taught} == taught


def test_a_network_keeps_the_weights_that_it_points_to():
    with np.load(labels.WEIGHTS) as stored:
        weights = dict(stored)
    hidden = weights["hidden"] = np.ascontiguousarray(weights["hidden"])
    layout, kept = ClassifierLayout(weights), weakref.ref(hidden)
    del weights, hidden
    assert layout.hidden == kept().ctypes.data
