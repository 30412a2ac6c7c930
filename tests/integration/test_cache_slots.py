"""Several edges on one cache folder, which is what default options give them."""

import pytest

from harness import eventually, free_port
from rejoinder import Edge

QUESTION = "Where is my parcel?"


@pytest.fixture
def nowhere():
    return f"http://127.0.0.1:{free_port()}"


def test_edges_with_default_options_keep_their_own_clusters(stack, big_release, tmp_path):
    server = stack.serving(big_release)
    defaults = {"REJOINDER_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path / "user")}
    first = stack.edge(server, "--prefetch", env=defaults)
    second = stack.edge(server, env=defaults)
    second.http.delete("/cache").raise_for_status()

    server.kill()
    first.restart()
    assert set(first.http.get("/cache").json()["clusters"]) == {"disk"}


def test_a_second_edge_starts_offline_from_what_the_first_saved(
    stack, example_release, tmp_path, nowhere
):
    server = stack.serving(example_release)
    with Edge(server.url, cache_dir=tmp_path) as first, Edge(nowhere, cache_dir=tmp_path) as second:
        assert second.respond(QUESTION) == first.respond(QUESTION)


def test_a_stopped_edges_slot_catches_up_with_a_removal(stack, example_release, tmp_path, nowhere):
    server = stack.serving(example_release)
    options = {"cache_dir": tmp_path, "poll_seconds": 0.1}
    with Edge(server.url, **options) as first, Edge(server.url, **options) as second:
        removed = first.respond(QUESTION).replies[0].id
        first.close()
        server.admin.delete(f"/replies/{removed}").raise_for_status()
        eventually(lambda: second.respond(QUESTION).release == server.release())

    with Edge(nowhere, **options) as restarted:
        answer = restarted.respond(QUESTION)
    assert answer.release == server.release()
    assert removed not in [reply.id for reply in answer.replies]


def test_a_closed_edge_frees_its_slot(tmp_path, nowhere):
    closed = Edge(nowhere, cache_dir=tmp_path)
    closed.close()
    Edge(nowhere, cache_dir=tmp_path).close()
    assert not [*tmp_path.glob("edge-*")]
