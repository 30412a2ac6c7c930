"""What the tests of the console have in common."""

import re

from playwright.sync_api import expect

GIFT_CARDS = "Do you sell gift cards?"

expect.set_options(timeout=20_000)


def listed(server, **query):
    return server.admin.get("/replies", params=query).json()["replies"]


def stored(server, id):
    return server.admin.get(f"/replies/{id}").json()


def go(page, section):
    page.get_by_role("link", name=section).click()


def rows(page):
    return page.get_by_role("list", name="Replies").locator(".link")


def search(page, words, found):
    page.get_by_role("searchbox").fill(words)
    expect(rows(page)).to_have_text([re.compile(re.escape(start)) for start in found])


def open_reply(page, words, text):
    go(page, "Replies")
    search(page, words, [text])
    rows(page).click()
    return page.get_by_role("dialog")
