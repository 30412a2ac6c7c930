"""What version 0.3.0 stored opens whole, and keeps to one record. See fixtures/README.md."""

import json

import pytest

from harness import chat
from stored_formats import assert_replies, offline_edge, unpacked


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return unpacked("format-2", tmp_path_factory.mktemp("stored"))


@pytest.fixture(scope="module")
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


@pytest.fixture(scope="module")
def server(module_stack, stored):
    return module_stack.server(stored / "store")


@pytest.fixture(scope="module")
def edge(module_stack, server):
    return module_stack.edge(server)


def assert_offers(edge, expected):
    answers = {r["id"] for r in expected["replies"] if "conversations" not in (r.get("file") or "")}
    for call, texts in zip(expected["calls"], expected["texts"], strict=True):
        # With no threshold, approved answers now come after a look-up too.
        replies = edge.respond(**call)["replies"]
        assert {*texts} <= {reply["text"] for reply in replies}
        assert all(reply["text"] in texts or reply["id"] in answers for reply in replies)


def test_a_store_keeps_its_replies_their_conditions_and_its_edits(server, edge, expected):
    assert server.release().startswith(expected["build"])
    assert_replies(server, expected)
    assert_offers(edge, expected)


def test_an_edge_starts_offline_from_its_cache(stack, stored, expected):
    assert_offers(offline_edge(stack, stored), expected)


def test_it_mixes_no_records_and_reports_no_success_after_an_error(edge):
    def news(*results, **flags):
        parts = [{"type": "tool_result", "content": json.dumps(each), **flags} for each in results]
        messages = [*chat("Where is my order?"), {"role": "user", "content": parts}]
        texts = edge.texts(messages, top_k=100, min_confidence=0, variables={"name": "Ada"})
        return [text for text in texts if text.startswith("Good news")]

    shipped = {"order": 11111, "status": "shipped", "carrier": "DHL", "eta": "Friday"}
    assert news(shipped)
    assert not news(shipped, shipped | {"order": 22222, "eta": None})
    assert not news(shipped, is_error=True)
