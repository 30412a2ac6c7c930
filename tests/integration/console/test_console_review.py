"""Reviewing a sheet in the console."""

import csv

import pytest
from playwright.sync_api import expect

from browsing import (
    MARKUP,
    is_tidy,
)
from consoles import go
from logs import turns
from rejoinder_build.readers import read_corpus
from rejoinder_build.readers.contexts import write_context


def test_a_sheet_is_reviewed_by_keyboard_and_never_leaves_the_browser(page, tmp_path):
    context = write_context(turns("Hi", 'A: Shall I, "Bo"?', "Go on"), {})
    with (sheet := tmp_path / "gaps.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=";").writerows(
            [
                ["Week 12"],
                ["Approve", "Question", "Answer", "Context", "Note"],
                ["", "Go on", "Done;\nthanks.", context, "mine"],
                [],
                ["", MARKUP, "No.", "", ""],
                ["", "Any dogs?", "", "", ""],
            ]
        )
    go(page, "Review")
    page.on("request", lambda sent: pytest.fail(f"the page asked for {sent.url}"))
    page.locator("input[type=file]").set_input_files(sheet)
    row = page.get_by_role("region", name="Row")
    expect(row).to_contain_text('Agent: Shall I, "Bo"?')
    page.keyboard.press("y")
    expect(row).to_contain_text(MARKUP)
    assert is_tidy(page)
    page.keyboard.type("ny")
    expect(row).to_contain_text("Write the reply first")
    page.keyboard.type("=Yes, any\n")
    expect(row).to_contain_text("2 approved and 1 rejected")
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(saved := tmp_path / "saved.csv")
    corpus = read_corpus([saved])
    assert '"\'=Yes, any"' in saved.read_text() and '"mine"' in saved.read_text()
    assert [(each.text, each.examples) for each in corpus.answers] == [("=Yes, any", ["Any dogs?"])]
    assert [(each.answer.text, len(each.turns)) for each in corpus.corrected] == [
        ("Done;\nthanks.", 3)
    ]
