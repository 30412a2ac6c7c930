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


def open_sheet(page, path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    go(page, "Review")
    page.locator("input[type=file]").set_input_files(path)
    row = page.get_by_role("region", name="Row")
    expect(row).to_contain_text("Row 1 of")
    return row


def test_a_double_click_or_a_held_key_decides_one_row(page, tmp_path):
    sheet = [["approve", "reply"], *(["", f"Reply {number}."] for number in range(9))]
    row = open_sheet(page, tmp_path / "held-back.csv", sheet)
    for name in ("Approve", "Reject"):
        row.get_by_role("button", name=name).dblclick()
    for _ in range(3):  # all but the first count as repeats
        page.keyboard.down("y")
    page.keyboard.up("y")
    expect(row).to_contain_text("Row 4 of 9: not decided. In all, 2 approved and 1 rejected")


def test_a_gaps_question_is_reworded_before_it_is_approved(page, tmp_path):
    context = write_context(turns("Hi", "A: Hello!", "I am Ada Quenby.", "Any cats?"), {})
    sheet = [
        ["approve", "question", "answer", "context"],
        ["", "I am Ada Quenby. Any dogs?", "Two dogs.", ""],
        ["", "I am Ada Quenby. Any cats?", "One cat.", context],
    ]
    row = open_sheet(page, tmp_path / "gaps.csv", sheet)
    for question in ("Any dogs?", "Any cats?"):
        page.keyboard.press("q")
        expect(row.get_by_label("Question")).to_have_value(f"I am Ada Quenby. {question}")
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type(f"{question}\n")
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(saved := tmp_path / "saved.csv")
    assert "Quenby" not in saved.read_text()
    corpus = read_corpus([saved])
    assert [each.examples for each in corpus.answers] == [["Any dogs?"]]
    assert [turn.text for turn in corpus.corrected[0].turns] == ["Hi", "Hello!", "Any cats?"]
