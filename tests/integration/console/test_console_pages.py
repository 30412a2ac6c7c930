"""Signing in, and the console's pages for usage and releases."""

import json

from playwright.sync_api import expect

from browsing import (
    MARKUP,
    PHONE,
    is_tidy,
    press,
    send,
    suggestions,
)
from consoles import GIFT_CARDS, go, rows, stored
from corpora import EXAMPLES
from harness import ADMIN_TOKEN
from rejoinder.api import RespondRequest
from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request


def test_the_token_leaves_the_address_and_is_needed(page, server):
    go(page, "Replies")
    page.reload()
    expect(rows(page)).to_have_count(50)
    page.go_back()
    assert page.url == f"{server.url}/"
    assert ADMIN_TOKEN not in server.log()
    for path in ("try/conversation", "try/changes", "try/effect", "corrections", "changes/a/undo"):
        assert server.client().post(f"/{path}", json={}).status_code == 401

    press(page, "Sign out")
    expect(page.get_by_label("Admin token")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("refused")
    page.keyboard.type(f"{ADMIN_TOKEN}\n")
    expect(page.get_by_label("Your message")).to_be_focused()
    page.keyboard.type(f"{GIFT_CARDS}\n")
    expect(suggestions(page).first).to_contain_text("Digital gift cards")
    assert GIFT_CARDS not in server.log()


def test_usage_is_charted_and_sorted(page, server):
    counts = {"jobs": [40, 0, 0], "sales": [20, 10, 5], "care": [10, 9, 8]}
    server.admin.put("/usage", json={"counts": counts}).raise_for_status()
    jobs, sales, care = (stored(server, key)["text"] for key in counts)
    table = page.locator("tbody bdi")
    go(page, "Usage")
    expect(table).to_have_text([jobs, sales, care])
    widths = [part.bounding_box()["width"] for part in page.locator(".bar i").all()]
    assert [round(40 * width / widths[2]) for width in widths] == [0, 0, 40, 5, 5, 10, 1, 8, 1]
    page.get_by_role("button", name="Share sent").click()
    expect(table).to_have_text([care, sales, jobs])
    page.get_by_role("radio", name="Most edited").check()
    expect(table).to_have_text([care, sales])
    page.get_by_role("radio", name="Never sent").check()
    expect(table.first).to_have_text(jobs)


def test_markup_stays_text_and_every_section_fits_a_phone(page, server):
    question = "Do you sell <em>telescopes</em>?"
    new = {"text": MARKUP, "examples": [question], "metadata": {MARKUP: MARKUP}}
    key = server.admin.post("/replies", json=new).json()["id"]
    server.admin.put("/usage", json={"counts": {key: [3, 1, 1]}})
    page.set_viewport_size(PHONE)
    send(page, question)
    for section in ("Try it", "Usage", "History", "Replies"):
        go(page, section)
        expect(page.get_by_text(MARKUP).first).to_be_visible()
        assert is_tidy(page), section
    rows(page).first.click()
    expect(page.get_by_role("textbox", name="Reply")).to_have_value(MARKUP)
    assert is_tidy(page)


def test_a_release_with_clusters_answers_as_on_an_edge_and_rolls_back(page, server, big_release):
    before = server.release().partition("+")[0]
    server.publish(big_release)
    local = LocalRelease(big_release)
    for line in (EXAMPLES / "validation.jsonl").read_text().splitlines()[:8]:
        body = {"messages": json.loads(line)["messages"][:-1]}
        expected = local.respond(Request.of(RespondRequest(**body))).as_json()["replies"]
        tried = server.admin.post("/try/conversation", json=body).json()["replies"]
        assert [(r["text"], r["confidence"]) for r in tried] == [
            (r["text"], r["confidence"]) for r in expected
        ]

    page.set_viewport_size(PHONE)
    go(page, "Releases")
    expect(page.get_by_label("Live now")).to_contain_text(f"{local.index.manifest.replies:,}")
    page.get_by_text("replies would come back").click()
    expect(page.get_by_text("Digital gift cards")).to_be_visible()
    assert is_tidy(page)
    press(page, "Roll back to this")
    press(page, "Roll back")
    expect(page.get_by_label("Live now")).to_contain_text(before)
    assert server.release().startswith(before)


def test_a_rollback_counts_the_live_edits(page, server, small_faq_release):
    server.publish(small_faq_release)
    server.admin.patch("/replies", json={"add": [{"text": f"Emu {n}."} for n in range(3)]})
    live = server.admin.get("/replies").json()["total"]
    go(page, "Releases")
    expect(page.get_by_label("What rolling back would do")).to_be_visible()
    expect(page.get_by_label("Live now")).to_contain_text(f"{live} replies on offer")
    press(page, "Roll back to this")
    promised = page.get_by_role("dialog").text_content()
    press(page, "Roll back")
    expect(page.locator("#toast")).to_contain_text("Rolled back")
    after = server.admin.get("/replies").json()["total"]
    assert f"have {after} replies, and they have {live} now" in promised
