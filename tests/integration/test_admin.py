"""The admin API, and what edits become as the source changes. One server serves all of these."""

import os
import pty
import shutil
import subprocess
import tarfile
from contextlib import closing

import pytest

from harness import ADMIN_TOKEN, ROOT, chat, environment, rejoinder
from launching import REJOINDER
from rejoinder.release.catalogue import Entry
from rejoinder.release.cluster import StoredReply
from rejoinder.release.rules import Expected, Rules, ValueSource
from rejoinder.release.usage import Usage, read_usage
from rejoinder_cli.admin import Admin
from shops import HOURS, PARKING, RETURNS, SALE, SHOP, Shop


@pytest.fixture(scope="module")
def opened(module_stack, small_faq_release, tmp_path_factory):
    return Shop(module_stack, small_faq_release, tmp_path_factory.mktemp("shop"))


@pytest.fixture
def shop(opened):
    opened.lose_store()
    opened.publish(*SHOP)
    return opened


def test_search_goes_by_the_live_text_the_id_and_the_metadata(shop):
    added = shop.add("Bicycles park for free.", metadata={"brand": "fern"})["id"]
    shop.change("hours", text="We never close.", metadata={"brand": "oak"})
    assert shop.ids() == [added, "hours", "returns", "parking"]
    assert shop.ids(offset=1, limit=2) == ["hours", "returns"]
    assert shop.ids(q="FREE  park") == shop.ids(q=added) == [added]
    assert shop.ids(q="never") == shop.ids(q="hour") == shop.ids(q="oak") == ["hours"]
    assert shop.ids(q="nine") == shop.ids(q="%") == shop.ids(metadata="brand=mos") == []
    assert shop.ids(metadata="brand=Fern") == [added, "returns"]
    assert shop.ids(metadata=["brand=fern", "brand=moss"]) == ["returns"]
    assert shop.ids(metadata="floor=1") == ["parking"]
    assert shop.ids(edited=True) == [added, "hours"]


def test_adding_a_text_that_is_there_under_another_id_changes_that_reply(shop):
    reply = shop.add("We open  at nine.", examples=["Are you open yet?"], metadata={"new": 1})
    assert (reply["id"], reply["source_examples"]) == ("hours", ["When do you open?"])
    assert shop.overlay().apply(StoredReply(*HOURS[:3])).metadata == {"brand": "moss", "new": 1}
    shop.change("returns", text="Returns cost 2.")
    assert shop.add("Returns cost 2.")["id"] == "returns"
    assert shop.http.post("/replies", json={"text": RETURNS.text}).status_code == 409
    assert len(shop.ids()) == 3


def test_examples_can_be_taken_back_and_a_reply_reset(shop):
    shop.change("hours", text="At ten.", examples=["Up yet?", "Awake?"], metadata={})
    added = shop.add(SALE)["id"]
    assert shop.change("hours", examples=["Up yet?"])["examples"] == ["Up yet?"]
    assert [record.id for record in shop.overlay().answers.replies()].count("hours") == 1

    shop.change("parking", text="No parking.", removed=True)
    printed = rejoinder("replies", "reset", "hours", added, "parking", "--server", shop.server.url)
    assert f"Reset: {HOURS.text}" in printed.stdout
    assert not len(shop.overlay().answers)
    assert shop.overlay().apply(StoredReply(*HOURS[:3])) == StoredReply(*HOURS[:3])
    assert shop.offered(*SHOP) == {"hours": HOURS.text, "returns": RETURNS.text}
    assert shop.http.get(f"/replies/{added}").status_code == 404


def test_a_stale_version_changes_none_of_several_replies(shop):
    seen = shop.http.get("/replies/hours").json()["version"]
    newer = shop.change("hours", text="At ten.", version=seen)["version"]
    live = shop.server.release()
    assert shop.http.delete("/replies/hours", params={"version": seen}).status_code == 409

    def several(version):
        change = [{"id": "parking", "removed": True}, {"id": "hours", "version": version}]
        return shop.http.patch("/replies", json={"add": [{"text": SALE}] * 2, "change": change})

    assert several(seen).status_code == 409
    assert shop.server.release() == live
    assert several(newer).json()["total"] == 4
    assert set(shop.offered(*SHOP).values()) == {SALE, "At ten.", RETURNS.text}


@pytest.mark.parametrize("id", ["the same", "sale"])
def test_an_addition_that_moves_to_the_source_follows_it_from_then_on(shop, id):
    added = shop.add(SALE, examples=["Any sale?", "Discounts?"])["id"]
    sale = Entry(added if id == "the same" else id, SALE, {}, "faq.csv", 5, ("any sale?",))
    assert shop.publish(*SHOP, sale).retired == 1
    assert shop.ids(q="50%") == [sale.id]
    assert shop.http.get(f"/replies/{sale.id}").json()["examples"] == ["Discounts?"]

    assert shop.http.post("/release/rollback").json()["orphaned"] == []
    assert shop.offered() == {added: SALE}
    assert shop.http.get(f"/replies/{added}").json()["examples"] == ["Any sale?", "Discounts?"]
    shop.http.post("/release/rollback")

    corrected = sale._replace(text="Everything is 5% off.")
    assert shop.publish(*SHOP, corrected).hiding == []
    assert shop.offered(corrected) == {sale.id: corrected.text}
    assert [reply.id for reply in shop.publish(*SHOP).orphaned] == [sale.id]
    assert shop.offered() == {}


def test_an_addition_outlives_logs_that_had_it_for_a_while(shop):
    added = shop.add(SALE)["id"]
    assert shop.publish(*SHOP, Entry(added, SALE, {}, "logs.jsonl", 9, logged=True)).retired == 0
    shop.publish(*SHOP)
    assert shop.offered() == {added: SALE}


def test_a_logged_template_keeps_its_conditions_when_it_gains_an_example(shop):
    rules = Rules(
        {"eta": [ValueSource("field", "eta")]}, (Expected(tools=("track",)),), is_learnt=True
    )
    template = Entry("due", "It is due {eta}.", {}, "logs.jsonl", 9, logged=True).with_rules(rules)
    shop.publish(*SHOP, template)
    shop.change("due", examples=["When will it come?"])
    for source in ([*SHOP, template], SHOP):
        shop.publish(*source)
        [row] = shop.overlay().answers.replies()
        assert row.rules == rules


def test_publish_lists_edits_that_hide_a_changed_source_until_they_are_settled(shop):
    added = shop.add(SALE)["id"]
    shop.change("hours", text="At ten.")
    shop.change("returns", text="Returns cost 2.")
    shop.change("parking", metadata={"floor": 2})
    assert shop.publish(*SHOP[::-1]).hiding == []

    source = shop.build(
        Entry(added, "Everything is 5% off.", {}, "faq.csv", 5),
        HOURS._replace(text="At eleven."),
        RETURNS._replace(text="Returns cost 2."),
        PARKING._replace(metadata={"floor": 3}),
    )
    printed = rejoinder("publish", source, "--server", shop.server.url).stdout
    assert all(text in printed for text in ("is 5% off", "At eleven.", "parking", "Retired 1 "))
    shop.change("hours", examples=["Up yet?"])
    shop.change("parking", reset=True)
    shop.change(added, text=SALE)
    assert [reply.id for reply in shop.server.publish(source).hiding] == ["hours"]


def test_a_backup_does_not_undo_a_removal_that_an_edge_saw_and_a_restore_does(shop):
    added = shop.add(SALE)["id"]
    shop.change("hours", text="At ten.", removed=True)
    shop.change("hours", removed=False)
    backup = shop.pull()
    for id in ("hours", added):
        shop.change(id, removed=True)
    held = shop.overlay().removals_after({})

    shop.lose_store()
    shop.server.publish(backup)
    assert shop.overlay().removals_after(held).keys() == {"hours", added}
    shop.change("hours", text="At eleven.")
    shop.change("hours", reset=True)
    assert shop.overlay().removals_after(held).keys() == {"hours", added}
    shop.change("hours", removed=False)
    shop.add(SALE)
    assert shop.overlay().removals_after(held) == {}


def test_usage_orders_listings_and_outlives_a_publish_and_a_lost_store(shop):
    counts = {"hours": [5, 0, 0], "returns": [9, 2, 0], "parking": [3, 3, 1]}
    shop.http.post("/usage", json={"edge": "some-edge", "batch": 1, "counts": counts})
    added = shop.add(SALE)["id"]
    shop.publish(*SHOP[::-1])
    backup = shop.pull()
    assert read_usage(backup)["returns"] == Usage(shown=9, sent=2)
    shop.lose_store()
    for _ in range(2):
        shop.server.publish(backup)
    assert shop.ids(sort="shown") == ["returns", "hours", "parking"]
    assert shop.ids(sort="sent", offset=1) == ["returns"]
    assert shop.ids(sort="edited") == ["parking"]
    assert shop.ids(sort="never_sent") == ["hours", added]
    [listed] = shop.http.get("/replies", params={"q": "parking"}).json()["replies"]
    assert listed["usage"] == {"shown": 3, "sent": 3, "edited": 1}


def test_the_two_releases_are_compared_reply_by_reply(shop):
    first = shop.server.release()
    assert shop.http.get("/releases/diff").status_code == 409
    gift = Entry("gift", "We wrap gifts.", {}, "faq.csv", 5)
    shop.publish(HOURS._replace(text="At ten."), RETURNS._replace(id="renamed"), gift)
    assert shop.http.get("/releases").json()["previous"]["build"] == first
    diff = shop.http.get("/releases/diff").json()
    assert [diff[kind]["replies"] for kind in ("added", "dropped", "changed")] == [
        [{"id": "gift", "before": None, "after": gift.text}],
        [{"id": "parking", "before": PARKING.text, "after": None}],
        [{"id": "hours", "before": HOURS.text, "after": "At ten."}],
    ]
    for _ in range(2):
        assert shop.http.post("/release/rollback", params={"to": first}).json()["release"] == first
    assert shop.http.post("/release/rollback", params={"to": "other"}).status_code == 409


def test_the_comparison_says_what_a_rollback_does_under_the_live_edits(shop):
    def texts():
        return {reply["id"]: reply["text"] for reply in shop.http.get("/replies").json()["replies"]}

    gift = Entry("gift", "We wrap gifts.", {}, "faq.csv", 5)
    shop.change("returns", text="Returns cost $2.")
    shop.add(SALE)
    taken_in = RETURNS._replace(text="Returns cost $2.")
    shop.publish(HOURS._replace(text="At ten."), taken_in, gift)
    shop.change("hours", text="At eleven.")
    shop.change("gift", text="We wrap anything.", examples=["Do you wrap?"])
    diff, live = shop.http.get("/releases/diff").json(), texts()

    shop.http.post("/release/rollback").raise_for_status()
    assert texts() == live | {"parking": PARKING.text}
    assert (diff["before"], diff["after"]) == (len(live) + 1, len(live))
    assert [diff[kind]["total"] for kind in ("added", "dropped", "changed")] == [0, 1, 0]


def test_a_request_that_is_sent_twice_is_one_change(shop):
    def twice(method, path, body=None):
        before = len(shop.http.get("/changes").json())
        first = shop.http.request(method, path, json=body).raise_for_status()
        shop.http.request(method, path, json=body).raise_for_status()
        assert len(shop.http.get("/changes").json()) == before + 1
        return first.json()

    def undo_latest():
        twice("POST", f"/changes/{shop.http.get('/changes').json()[0]['id']}/undo")
        assert shop.ids() == [entry.id for entry in SHOP]
        assert shop.ids(edited=True) == []

    def as_read():
        return {"version": shop.http.get("/replies/hours").json()["version"]}

    twice("POST", "/replies", {"text": SALE, "examples": ["Is there a sale?"]})
    undo_latest()
    twice("POST", "/corrections", {"messages": chat("Is there a sale?"), "text": SALE})
    undo_latest()
    for change in ({"text": "At ten.", "metadata": {}}, {"examples": ["Open?"]}, {"removed": True}):
        twice("PATCH", "/replies/hours", change | as_read())
        undo_latest()
    added = shop.add(SALE)
    twice("PATCH", f"/replies/{added['id']}", {"reset": True, "version": added["version"]})


def test_a_sheet_of_macros_is_added_as_one_change(shop, tmp_path):
    sheet = tmp_path / "macros.csv"
    sheet.write_text(
        "title;shortcut;body;active\n"
        "Gifts;gift;<p>We wrap gifts, {{ first_name | capitalize }}.</p>;true\n"
        f"Sale;sale;{SALE};true\n"
        "Old;old;We are shut.;false\n"
    )
    command = "replies", "add", "--file", sheet, "--server", shop.server.url
    assert "1 inactive macros" in rejoinder(*command, "--metadata", "team=web").stdout
    rejoinder(*command)
    gifts, sale, *built = shop.http.get("/replies").json()["replies"]
    assert (gifts["text"], sale["text"]) == ("We wrap gifts, {first_name}.", SALE)
    assert gifts["metadata"] == {"title": "Gifts", "short_code": "gift", "team": "web"}
    [change] = shop.http.get("/changes").json()
    shop.http.post(f"/changes/{change['id']}/undo").raise_for_status()
    assert shop.ids() == [reply["id"] for reply in built]

    logs = "replies", "add", "--file", ROOT / "examples/conversations.jsonl"
    assert "conversations" in rejoinder(*logs, "--server", shop.server.url, check=False).stderr
    assert shop.ids(edited=True) == []


def test_publish_asks_before_it_drops_most_replies(shop):
    live, command = shop.server.release(), ["publish", shop.build(HOURS)]
    command += ["--server", shop.server.url]
    refused = rejoinder(*command, stdin="y\n", check=False)
    assert refused.returncode == 2
    assert "drops 2 of the 3 live replies" in refused.stderr
    assert "--yes" in refused.stderr

    keyboard, terminal = pty.openpty()
    env = environment({"REJOINDER_ADMIN_TOKEN": ADMIN_TOKEN})
    for answer in (b"\n", b"y\n"):
        assert shop.server.release() == live
        os.write(keyboard, answer)
        subprocess.run([*REJOINDER, *command], stdin=terminal, env=env, capture_output=True)
    os.close(keyboard), os.close(terminal)
    assert shop.ids() == ["hours"]


def test_the_command_line_edits_examples_and_metadata_and_shows_usage(shop, tmp_path):
    def printed(*command):
        return rejoinder(*command, "--server", shop.server.url).stdout

    shop.publish(HOURS, RETURNS)
    shop.change("hours", examples=["Up yet?", "Awake?"])
    shop.http.post("/usage", json={"edge": "some-edge", "batch": 1, "counts": {"hours": [7, 2, 1]}})
    examples = "--drop-example", "Up yet?", "--example", "Open?"
    printed("replies", "edit", "hours", *examples, "--drop-metadata", "brand", "--metadata", "a=b")
    shown = " ".join(printed("replies", "show", "hours").split())
    assert '{"a":"b"} source\'s example When do you open? live example Awake? live' in shown
    assert shown.endswith("example Open? shown 7 sent 2 edited 1")
    printed("replies", "export", tmp_path / "all.csv")
    assert "faq.csv,2,7,2,1" in (tmp_path / "all.csv").read_text()
    assert f"1 dropped parking {PARKING.text}" in " ".join(printed("releases").split())


def test_a_format_1_store_takes_changes_and_its_backup_restores(shop, tmp_path):
    with tarfile.open(ROOT / "tests/fixtures/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    shop.lose_store()
    shutil.copytree(tmp_path / "store", shop.store, dirs_exist_ok=True)
    edits, backup = shop.http.get("/backup").json()["edits"], shop.pull()
    [removed, *_] = shop.ids(removed=True)
    for _ in range(2):
        shop.change(removed, removed=False)
        assert removed not in shop.overlay().removed
        shop.change(removed, removed=True)
        assert removed in shop.overlay().removed
        assert shop.http.get("/backup").json()["edits"] == edits
    shop.lose_store()
    shop.server.publish(backup)
    assert shop.http.get("/backup").json()["edits"] == edits


def test_a_pull_over_a_build_keeps_its_review_sheet(shop):
    built = shop.build(*SHOP)
    (built / "held-back.csv").write_text("text,approve\nHello,yes\n")
    with closing(Admin(shop.server.url, ADMIN_TOKEN)) as admin:
        admin.pull(built)
    assert (built / "held-back.csv").read_text() == "text,approve\nHello,yes\n"
