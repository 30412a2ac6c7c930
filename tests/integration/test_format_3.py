"""What version 0.4.0 stored opens whole, and answers as it did. See fixtures/README.md."""

import json

import pytest

from harness import eventually
from stored_formats import (
    assert_latest_addition_can_be_undone,
    assert_replies,
    assert_unsent_report_is_counted,
    offline_edge,
    unpacked,
)


@pytest.fixture
def stored(tmp_path):
    return unpacked("format-3", tmp_path / "stored")


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def assert_answers(edge, expected):
    answers = [reply["text"] for reply in expected["replies"] if reply["id"] == "opening-hours"]
    for call, texts in zip(expected["calls"], expected["texts"], strict=True):
        found = edge.texts(**call)
        assert found[:1] == texts[:1]
        # With no threshold, an approved answer that states a rule now comes after a failure too.
        assert {*texts} <= {*found} <= {*texts, *answers}


def test_a_store_keeps_its_edits_its_correction_and_their_history(stack, stored, expected):
    server = stack.server(stored / "store")
    eventually(lambda: server.release() != expected["release"])  # its correction is screened
    assert server.release().partition("+")[0] == expected["release"].partition("+")[0]
    assert_replies(server, expected)
    edge = stack.edge(server)
    # The addition beside that correction is made again too, so it is near fewer messages.
    for call, texts in zip(expected["calls"], expected["texts"], strict=True):
        assert edge.texts(**call)[:1] == texts[:1]
    assert_latest_addition_can_be_undone(server, expected)


def test_an_edge_starts_offline_from_its_cache(stack, stored, expected):
    assert_answers(offline_edge(stack, stored), expected)


def test_an_unsent_report_is_added_to_the_stored_counts(stack, stored, expected):
    assert_unsent_report_is_counted(stack, stored, expected)
