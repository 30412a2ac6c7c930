"""What version 0.2.0 stored opens whole, and answers as it did. See fixtures/README.md."""

import json

import pytest

from harness import rejoinder
from stored_formats import assert_replies, offline_edge, unpacked


@pytest.fixture
def stored(tmp_path):
    return unpacked("format-1", tmp_path / "stored")


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def assert_answers(edge, expected, state):
    assert expected[state]["release"].startswith(edge.respond("hi")["release"].partition("+")[0])
    removed = {reply["id"] for reply in expected["removed"]} if state == "edited" else set()
    answers = expected[state]["answers"], expected["built"]["answers"]
    for call, replies, built in zip(expected["calls"], *answers, strict=True):
        answer = edge.respond(call)
        assert not answer["degraded"]
        # Confidences are now the one scorer's, and a removed answer has no stand-in.
        found = [(each["id"], each["text"], each["metadata"]) for each in answer["replies"]]
        wanted = [(each["id"], each["text"], each["metadata"]) for each in replies[:1]]
        if state == "built" or not wanted:
            assert found[:1] == wanted
        else:
            assert wanted[0] in found or built[0]["id"] in removed
            assert removed.isdisjoint(key for key, *_ in found)


def redis_holding(stack, stored):
    node, keys = stack.redis(), stored / "redis/rejoinder"
    node.client.set("rejoinder:pointer", (keys / "pointer").read_bytes())
    for field in keys.glob("*/*/*"):
        key = f"rejoinder:{field.parent.relative_to(keys)}"
        node.client.hset(key, field.name, field.read_bytes())
    return node.url


def test_a_release_gives_the_answers_that_it_did(stack, stored, expected):
    server = stack.serving(stored / "release")
    assert server.release() == expected["built"]["release"]
    assert_answers(stack.edge(server), expected, "built")


def test_its_manifest_is_served_as_an_edge_that_is_not_upgraded_expects(stack, stored):
    server = stack.serving(stored / "release")
    served = server.http.get("/release").json() | {"published_at": None}
    assert served == json.loads((stored / "release/manifest.json").read_text())


@pytest.mark.parametrize("kind", ["folder", "redis"])
def test_a_store_keeps_its_edits_and_its_previous_publish(stack, stored, expected, kind):
    server = stack.server(redis_holding(stack, stored) if kind == "redis" else stored / "store")
    edge = stack.edge(server)
    assert_replies(server, expected)
    assert_answers(edge, expected, "edited")

    server.admin.post("/release/rollback").raise_for_status()
    assert server.release().startswith(expected["previous_build"])
    server.admin.post("/release/rollback").raise_for_status()
    edge.follow(server)
    assert_replies(server, expected)
    assert_answers(edge, expected, "edited")

    server.admin.patch(f"/replies/{expected['removed'][0]['id']}", json={"removed": False})
    assert server.admin.get("/replies").json()["total"] == len(expected["replies"]) + 1


def test_a_backup_restores_with_its_edits(stack, stored, expected):
    server = stack.server()
    rejoinder("publish", stored / "backup", "--server", server.url)
    assert_replies(server, expected)
    assert_answers(stack.edge(server), expected, "edited")


def test_an_edge_starts_offline_from_its_cache(stack, stored, expected):
    assert_answers(offline_edge(stack, stored), expected, "edited")
