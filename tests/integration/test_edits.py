"""Live edits, from the command line to the edge's answer."""

import csv
import json
from pathlib import Path

import pytest

from harness import eventually, rejoinder
from proxy import Proxy
from rejoinder.release.folder import ReleaseFolder
from rejoinder.release.packing import unpack

HOURS = "What are your opening hours?"
BICYCLES = "We repair bicycles every Thursday."
BICYCLE_EXAMPLES = ["Can you fix my bicycle?", "My bike has a flat tyre, do you do repairs?"]
PARAPHRASE = "Is it possible to get my bike repaired?"


@pytest.fixture
def server(stack, example_release):
    return stack.serving(example_release)


def replies(server, *arguments):
    return rejoinder("replies", *arguments, "--server", server.url).stdout


def add_bicycles(server):
    body = {"text": BICYCLES, "examples": BICYCLE_EXAMPLES, "metadata": {"team": "strategy"}}
    return server.admin.post("/replies", json=body).json()["id"]


def test_a_macro_that_is_added_live_is_found_by_its_names(stack, server, tmp_path):
    sheet = tmp_path / "macros.csv"
    sheet.write_text(f"title,shortcut,keywords,text\nWorkshop,wsp,puncture,{BICYCLES}\n")
    replies(server, "add", "--file", sheet)
    edge = stack.edge(server)
    for draft in ("/wsp", "/worksh", "/puncture"):
        found = edge.respond("Hello", draft=draft)["replies"]
        assert [(each["title"], each["text"]) for each in found] == [("Workshop", BICYCLES)]


@pytest.mark.slow
def test_each_edit_reaches_the_edge_as_one_small_download(stack, server):
    proxy = stack.enter_context(Proxy(server))
    edge = stack.edge(proxy)
    original = edge.texts(HOURS)[0]

    def after(*command):
        proxy.requests.clear()
        printed = replies(server, *command)
        edge.follow(server)
        [download] = proxy.blob_requests()
        assert len(server.admin.get(download).content) < 10_000
        return printed.strip()

    examples = [part for example in BICYCLE_EXAMPLES for part in ("--example", example)]
    added = after("add", BICYCLES, *examples, "--metadata", "team=strategy")
    [best] = edge.respond(PARAPHRASE, top_k=1)["replies"]
    assert (best["id"], best["text"], best["metadata"]) == (added, BICYCLES, {"team": "strategy"})

    after("edit", "opening-hours", "  [bold]Always open![/bold]\n")
    [best] = edge.respond(HOURS, top_k=1)["replies"]
    assert (best["id"], best["text"]) == ("opening-hours", "  [bold]Always open![/bold]\n")
    assert "[bold]Always open!" in replies(server, "search", "ALWAYS open")

    after("remove", "opening-hours")
    found = edge.respond(HOURS, top_k=100, min_confidence=0)["replies"]
    assert "opening-hours" not in [reply["id"] for reply in found]
    assert "opening-hours" in replies(server, "list", "--removed")
    assert "opening-hours" not in replies(server, "list")

    after("restore", "opening-hours")
    after("edit", "opening-hours", original)
    assert edge.texts(HOURS)[0] == original


def test_a_reply_with_no_example_is_found_by_its_own_text(stack, server):
    text = "Dogs and other pets are welcome at our summer fair."
    server.admin.post("/replies", json={"text": text}).raise_for_status()
    assert stack.edge(server).texts("Are dogs welcome at the summer fair?")[0] == text


def test_an_addition_makes_its_own_odd_names_legible(stack, server):
    edge, text = stack.edge(server), "The XQZV is back in May."
    assert edge.texts("xqzv qjx stock?") == []
    server.admin.post("/replies", json={"text": text, "examples": ["Is the XQZV QJX in stock?"]})
    edge.follow(server)
    assert edge.texts("xqzv qjx stock?")[0] == text


def test_the_admin_sees_sources_and_devices_see_neither_those_nor_examples(server, example_release):
    add_bicycles(server)
    reply = server.admin.get("/replies/opening-hours").json()
    assert (Path(reply["file"]).parts[-2:], reply["line"]) == (("examples", "faq.csv"), 2)

    manifest = server.admin.get("/release")
    blobs = [blob["sha256"] for blob in manifest.json()["overlay"]]
    blobs.append(ReleaseFolder(example_release).manifest().answers.rows.sha256)
    public = manifest.content + b"".join(
        opened(server.admin.get(f"/blobs/{b}").content) for b in blobs
    )
    assert BICYCLES.encode() in public
    assert b'"you"' not in public  # nor the examples' letter triples, where the build knew them
    for secret in ("faq.csv", HOURS, *BICYCLE_EXAMPLES):
        assert secret.lower().encode() not in public.lower()


def opened(blob):
    parts = [array.tobytes() for array in unpack(blob).values()]
    return b"".join(
        opened(part) if part.startswith(b"\x28\xb5\x2f\xfd") else part for part in parts
    )


@pytest.mark.slow
def test_edits_outlive_a_rebuild_with_another_model(stack, server, trained_faq_release):
    added = add_bicycles(server)
    server.admin.patch("/replies/opening-hours", json={"text": "Always open!"})
    listed = server.admin.get("/replies").json()["replies"]
    rebuilt = {
        row["id"] for row in csv.DictReader((trained_faq_release.parent / "trained-20.csv").open())
    }
    removed = next(r for r in listed if r["id"] in rebuilt - {"opening-hours"})
    gone = next(r for r in listed if r["id"] not in rebuilt | {added})
    server.admin.delete(f"/replies/{removed['id']}")
    server.admin.patch(f"/replies/{gone['id']}", json={"text": "An orphan"})

    printed = rejoinder("publish", trained_faq_release, "--yes", "--server", server.url).stdout
    assert gone["id"] in printed
    assert removed["id"] not in printed
    edge = stack.edge(server)
    assert edge.texts(PARAPHRASE)[0] == BICYCLES
    assert edge.texts(HOURS)[0] == "Always open!"
    everything = edge.texts(HOURS, top_k=100, min_confidence=0)
    assert len(everything) == 20
    assert removed["text"] not in everything
    assert server.admin.get("/replies/opening-hours").json()["file"].endswith("trained-20.csv")


def test_a_removal_holds_offline_even_if_its_release_never_loaded(stack, big_release):
    server = stack.serving(big_release)
    proxy = stack.enter_context(Proxy(server))
    edge = stack.edge(proxy)
    message = "My parcel is late"
    [best] = edge.respond(message, top_k=1)["replies"]

    def ids():
        return [reply["id"] for reply in edge.respond(message, min_confidence=0)["replies"]]

    unloadable = {"gate": {"sha256": "0" * 64, "size": 1}}
    proxy.rewrite_manifest = lambda body: json.dumps(json.loads(body) | unloadable).encode()
    server.admin.delete(f"/replies/{best['id']}").raise_for_status()
    eventually(lambda: edge.http.get("/readyz").json()["problem"])
    assert best["id"] not in ids()

    edge.kill()
    proxy.shutdown()
    edge.start()
    edge.ready()
    assert len(ids()) == 3
    assert best["id"] not in ids()


def test_pull_makes_a_backup_that_publish_restores(stack, server, tmp_path):
    add_bicycles(server)
    server.admin.delete("/replies/opening-hours")
    rejoinder("pull", tmp_path / "backup", "--server", server.url)
    fresh = stack.server(stack.redis().url)
    rejoinder("publish", tmp_path / "backup", "--server", fresh.url)
    assert fresh.release() == server.release()
    assert fresh.admin.get("/replies").json() == server.admin.get("/replies").json()


def test_export_keeps_text_as_text_in_a_spreadsheet(server, tmp_path):
    add_bicycles(server)
    server.admin.post("/replies", json={"text": '=HYPERLINK("x")'})
    replies(server, "export", tmp_path / "all.csv")
    with (tmp_path / "all.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len({row["id"] for row in rows}) == server.admin.get("/replies").json()["total"]
    assert [row["question"] for row in rows if row["answer"] == BICYCLES] == BICYCLE_EXAMPLES
    assert '\'=HYPERLINK("x")' in [row["answer"] for row in rows]


def test_bad_edits_are_refused_and_change_nothing(server):
    live, deep = server.release(), json.loads("[" * 20 + "]" * 20)
    for body in (
        {"text": " "},
        {"text": "a", "example": ["b"]},
        {"text": "a", "metadata": {"a": deep}},
    ):
        assert server.admin.post("/replies", json=body).status_code == 422
    assert server.admin.patch("/replies/no/such/id", json={"text": "a"}).status_code == 404
    assert server.release() == live
