"""Workbooks and Parquet files."""

import re
import sys
import tracemalloc
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pyarrow as pa
import pytest
from openpyxl import Workbook
from pyarrow.parquet import write_table

from reading import GREETING, OPENAI, answers, dropped, read, scratch_folder, turns
from rejoinder.errors import InputError
from rejoinder_build.readers import read_corpus

__all__ = ["scratch_folder"]  # a fixture that every test uses


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def read_book(book):
    book.save("faq.xlsx")
    return read_corpus([Path("faq.xlsx")])


class TestWorkbooks:
    def test_sheets_titles_and_merged_answers(self):
        book = workbook(
            Notes=[["Author", "Ann"]],
            Shop=[["Our FAQ"], [], ["Question", "Answer"], ["Open?", "Yes"], ["Shut?"], ["Who?"]],
            Sums=[["answer", "question"], ["=1+1 is a formula", "How?"]],
            Drafts=[["question", "answer"], ["Secret?", "Yes"]],
        )
        book["Shop"].merge_cells("B4:B5")
        book["Shop"]["XFD1048576"].number_format = "0.0"
        book["Drafts"].sheet_state = "hidden"
        corpus = read_book(book)
        assert answers(corpus) == {"Yes": ["Open?", "Shut?"], "=1+1 is a formula": ["How?"]}
        assert corpus.unanswered == [("Who?", ("faq.xlsx", 6))]
        assert dropped(corpus) == {
            "sheet 'Notes', which has no known header": 1,
            "hidden sheets": 1,
        }

    def test_a_formula_gives_its_saved_result(self):
        workbook(Sheet=[["q", "a"], ["Sum?", "=1+1"], ["Blank?", '=""']]).save("new.xlsx")
        with zipfile.ZipFile("new.xlsx") as new, zipfile.ZipFile("faq.xlsx", "w") as computed:
            for name in new.namelist():
                xml = re.sub(r"1\+1</f><v ?(/|></v)>", "1+1</f><v>2</v>", new.read(name).decode())
                computed.writestr(name, xml.replace('<c r="B3"', '<c r="B3" t="str"'))
        corpus = read_corpus([Path("faq.xlsx")])
        assert answers(corpus) == {"2": ["Sum?"]}
        assert corpus.unanswered == [("Blank?", ("faq.xlsx", 3))]

    def test_a_half_known_header_is_not_skipped(self):
        book = workbook(One=[["q", "a"], ["Hi", "Hello"]], Two=[["question", "Fix"], ["x", "y"]])
        with pytest.raises(InputError, match=r"sheet 'Two'.*--answer-column"):
            read_book(book)

    @pytest.mark.parametrize(
        ("value", "number_format", "shown"),
        [
            (42.0, "General", "42"),
            (0.1 + 0.2, "General", "0.3"),
            (True, "General", "TRUE"),
            (7, "000", "007"),
            (0.125, "0%", "13%"),
            (1.5, "0.0#", "1.5"),
            (1234.5, '"$"#,##0.00', "$1,234.50"),
            (-5, "#,##0.00\\ [$€-407]", "-5.00 €"),
            (-5, "0_);[Red]\\(0\\)", "(5)"),
            (date(2024, 3, 1), "mm-dd-yy", "2024-03-01"),
            (date(2024, 3, 1), "d mmmm yyyy", "1 March 2024"),
            (datetime(2024, 3, 1, 14, 5), "dd/mm/yyyy hh:mm", "01/03/2024 14:05"),
            (time(14, 5), "h:mm AM/PM", "2:05 PM"),
            (time(9, 30), "h.mm", "9.30"),
            (date(2024, 3, 1), "dd.mm.yyyy", "01.03.2024"),
            (time(0, 5, 7, 500_000), "mm:ss.0", "05:07.5"),
            (12_000, '#,##0,"K"', "12K"),
            (0, '0.00;-0.00;"Free"', "Free"),
            (12, 'General" kg"', "12 kg"),
            (0.5, "0.#%", "50.0%"),
            (time(9, 5, 40), "h:mm", "9:05"),
            (-7.25, "General;-General", "-7.25"),
            (1234567890123, "General", "1234567890123"),
            (5, "[$-409]0.00", "5.00"),
            (1.5, "# ?/?", "1 1/2"),
            (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
            (date(2024, 3, 1), 'yyyy"年"m"月"d"日"', "2024年3月1日"),
            (date(2024, 3, 1), '[$-804]yyyy"年"m"月"d"日";@', "2024年3月1日"),
            (date(2024, 3, 1), '[$-411]ggge"年"m"月"d"日"', "2024-03-01"),
            (date(2024, 3, 1), "[$-407]d. mmmm yyyy", "2024-03-01"),
            (date(2024, 3, 1), "[$-409]mmmm\\ d\\,\\ yyyy;@", "March 1, 2024"),
            (timedelta(hours=36), "[h]:mm", "36:00"),
        ],
    )
    def test_cells_read_as_they_look(self, value, number_format, shown):
        book = workbook(Sheet=[["answer"], [value]])
        book["Sheet"]["A2"].number_format = number_format
        assert answers(read_book(book)) == {shown: []}

    def test_the_base_install_is_told_what_to_add(self, monkeypatch):
        monkeypatch.delitem(sys.modules, "rejoinder_build.readers.tabular.workbooks", raising=False)
        monkeypatch.setitem(sys.modules, "openpyxl", None)
        with pytest.raises(InputError, match=r"openpyxl is missing.*pip install '\.\[build]'"):
            read("faq.xlsx", "PK")


def test_an_error_cell_is_refused_where_it_would_be_read():
    book = workbook(Shop=[[None, "q", "a", "margin"], [None, "Open?", "Yes", "#DIV/0!"]])
    assert answers(read_book(book)) == {"Yes": ["Open?"]}
    book["Shop"]["C2"] = "#N/A"
    with pytest.raises(InputError, match=r"line 2: the 'a' cell C2 on sheet 'Shop' has .* #N/A"):
        read_book(book)


def rewritten(book, old, new):
    """For what openpyxl cannot write, or only slowly."""
    book.save("new.xlsx")
    with zipfile.ZipFile("new.xlsx") as saved, zipfile.ZipFile("faq.xlsx", "w") as changed:
        for name in saved.namelist():
            changed.writestr(name, saved.read(name).replace(old, new))
    return [Path("faq.xlsx")]


def test_an_east_asian_built_in_date():
    book = workbook(Sheet=[["answer"], [date(2024, 3, 1)]])
    book["Sheet"]["A2"].number_format = "mm-dd-yy"
    paths = rewritten(book, b'numFmtId="14"', b'numFmtId="31"')
    assert answers(read_corpus(paths)) == {"2024-03-01": []}


def test_a_merge_costs_nothing_for_its_size():
    book = workbook(Sheet=[["q", "a"], ["Open?", "Yes"]])
    book["Sheet"].merge_cells("A4:B5")
    paths = rewritten(book, b"A4:B5", b"A4:Z10000")
    read_corpus(paths)  # Its imports do not count.
    tracemalloc.start()
    corpus = read_corpus(paths)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert answers(corpus) == {"Yes": ["Open?"]}
    assert peak < 3e6


def test_messages_are_ordered_by_more_than_their_cells_show():
    book = workbook(
        Log=[
            ["ticket", "created", "role", "body"],
            [1, datetime(2025, 3, 4, 9, 0, 40), "agent", "Hello"],
            [1, datetime(2025, 3, 4, 9, 0, 10), "customer", "Hi"],
        ]
    )
    for place in ("B2", "B3"):
        book["Log"][place].number_format = "d/m/yy"
    assert turns(read_book(book)) == [GREETING]


class TestParquet:
    def read(self, rows):
        write_table(pa.Table.from_pylist(rows), "a.parquet")
        return read_corpus([Path("a.parquet")])

    def test_answers(self):
        rows = [{"q": "Open?", "a": "Yes", "tags": ["x"]}, {"q": "Why?", "a": None, "tags": []}]
        corpus = self.read(rows)
        assert (answers(corpus), corpus.unanswered) == (
            {"Yes": ["Open?"]},
            [("Why?", ("a.parquet", 2))],
        )

    def test_a_chat_export_keeps_its_types(self):
        names = ("tweet_id", "inbound", "created_at", "text", "in_response_to_tweet_id")
        rows = [
            (2, False, datetime(2025, 3, 4, 10), "Hello", 1.0),
            (1, True, datetime(2025, 3, 4, 9), "Hi", float("nan")),
        ]
        assert turns(self.read([dict(zip(names, row, strict=True)) for row in rows])) == [GREETING]

    def test_conversations(self):
        assert turns(self.read([OPENAI])) == [GREETING]

    def test_a_list_is_no_answer(self):
        with pytest.raises(InputError, match="'answers' holds lists"):
            self.read([{"question": "Open?", "answers": ["Yes"]}])
