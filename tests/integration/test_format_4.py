"""What version 0.5.0 stored opens whole, with the same first replies. See fixtures/README.md."""

import json

import pytest

from harness import eventually, on_devices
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
    return unpacked("format-4", tmp_path / "stored")


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def test_a_store_keeps_its_edits_its_corrections_and_their_history(stack, stored, expected):
    server = stack.server(stored / "store")
    assert server.release().partition("+")[0] == expected["release"].partition("+")[0]
    assert_replies(server, expected)
    assert_first_replies(stack.edge(server), expected)
    assert_latest_addition_can_be_undone(server, expected)


def test_an_edge_starts_offline_from_its_cache(stack, stored, expected):
    assert_first_replies(offline_edge(stack, stored), expected)


def test_an_unsent_report_is_added_to_the_stored_counts(stack, stored, expected):
    assert_unsent_report_is_counted(stack, stored, expected)


def test_an_upgrade_takes_a_corrections_private_values_off_the_devices(stack, stored, expected):
    server = stack.server(stored / "store")
    eventually(lambda: server.release() != expected["release"])
    shown = on_devices(server)
    assert "dogs are welcome" in shown
    assert "diabetes" not in shown and "example.org" not in shown
    replies = server.admin.get("/replies", params={"q": "example.org"}).json()["replies"]
    [kept] = server.admin.get("/corrections", params={"reply": replies[0]["id"]}).json()
    assert kept["withheld_for"] == ["mq.home@example.org"]
