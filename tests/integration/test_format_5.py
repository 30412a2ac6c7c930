"""What version 0.6.0 stored opens whole, with the same first replies. See fixtures/README.md."""

import json

import pytest

from stored_formats import (
    assert_first_replies,
    assert_latest_addition_can_be_undone,
    assert_replies,
    assert_unsent_report_is_counted,
    offline_edge,
    unpacked,
)


@pytest.fixture
def stored(tmp_path):
    return unpacked("format-5", tmp_path / "stored")


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def test_a_store_keeps_its_edits_its_correction_and_their_history(stack, stored, expected):
    server = stack.server(stored / "store")
    assert server.release() == expected["release"]
    assert_replies(server, expected)
    assert_first_replies(stack.edge(server), expected)
    assert_latest_addition_can_be_undone(server, expected)


def test_an_edge_starts_offline_from_its_cache(stack, stored, expected):
    assert_first_replies(offline_edge(stack, stored), expected)


def test_an_unsent_report_is_added_to_the_stored_counts(stack, stored, expected):
    assert_unsent_report_is_counted(stack, stored, expected)
