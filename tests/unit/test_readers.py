"""Each format as it should be, as people really save it, and broken."""

import csv
import gzip
import io
import json
import os
import re
import subprocess
import sys
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from rejoinder.errors import InputError
from rejoinder.text.normalising import reply_id
from rejoinder_build.readers import (
    Columns,
    Group,
    is_ranking_file,
    read_corpus,
    read_groups,
    read_messages,
)

FAQ = 'question,answer\nIs there a café?,"Yes, it’s £5.\nSay ""hi""."\nCode?,007\n'
FAQ_ANSWERS = {'Yes, it’s £5.\nSay "hi".': ["Is there a café?"], "007": ["Code?"]}
CHAT = "conversation,speaker,text\n"
GREETING = [("user", "Hi"), ("assistant", "Hello")]
OPENAI = {"messages": [{"role": role, "content": text} for role, text in GREETING]}
SHAREGPT = {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]}

quick = settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, content):
    path = Path(name)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(name, content, **columns):
    return read_corpus([save(name, content)], Columns(**columns))


def answers(corpus):
    return {answer.text: answer.examples for answer in corpus.answers}


def turns(corpus):
    return [[(turn.role, turn.text) for turn in chat.turns] for chat in corpus.conversations]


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


class TestAnswerTables:
    @pytest.mark.parametrize(
        ("name", "content"),
        [
            ("faq.csv", FAQ),
            ("FAQ.CSV.GZ", gzip.compress(FAQ.encode())),
            ("bom.csv", FAQ.encode("utf-8-sig")),
            ("utf16.csv", FAQ.encode("utf-16")),
            ("windows.csv", FAQ.replace("\n", "\r\n").encode("cp1252")),
            ("mac.csv", FAQ.replace("\n", "\r")),
            ("semicolons.csv", re.sub(",(?! )", ";", FAQ)),
            ("hint.csv", "sep=^\n" + re.sub(",(?! )", "^", FAQ)),
            ("unicode.txt", re.sub(",(?! )", "\t", FAQ).encode("utf-16")),
            ("capitals.csv", FAQ.replace("question,answer", " Question , ANSWER:")),
            ("titled.csv", "Answers\nUpdated in May, by Ann\n,\n\n" + FAQ + ",\n\n"),
            ("trailing.csv", FAQ.replace("007", "007,")),
            ("joined.csv", FAQ.replace("Code?", "question,answer\nCode?")),
        ],
        ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
    )
    def test_however_it_was_saved(self, name, content):
        assert answers(read(name, content)) == FAQ_ANSWERS

    @pytest.mark.parametrize(
        ("encoding", "text"),
        [
            ("cp1252", "Größe M für Sie"),
            ("cp1252", "Mañana señor"),
            ("cp1252", "20°C"),
            ("cp1251", "Здравствуйте, чем могу помочь"),
            ("gbk", "您好，请问有什么可以帮您"),
        ],
    )
    def test_short_files_in_legacy_encodings(self, encoding, text):
        content = f'question,answer\nHi,"{text}"\n'.encode(encoding)
        assert answers(read("faq.csv", content)) == {text: ["Hi"]}

    def test_a_first_accent_far_into_the_file(self):
        content = ("Thank you for waiting. " * 40 + "\n") * 300 + "See you at the café"
        assert read("late.txt", content).answers[-1].text == "See you at the café"

    def test_equal_answers_merge_across_files(self):
        first = save("a.csv", "question,answer,Topic,cost\nHi,Hello  there,,9\nWhat?,\n,Bye\n")
        second = save("b.csv", "id,q,a,topic\nhi,Hey,Hello there,chat\nhey,Yo,Hello there,x\n")
        corpus = read_corpus([first, second], Columns(metadata=("topic",)))
        assert answers(corpus) == {"Hello  there": ["Hi", "Hey", "Yo"], "Bye": []}
        assert (corpus.answers[0].id, corpus.answers[0].metadata) == ("hi", {"topic": "chat"})
        assert corpus.unanswered == [("What?", ("a.csv", 3))]

    def test_sources_count_lines_not_rows(self):
        sources = [answer.source for answer in read("faq.csv", "Title\n\n" + FAQ).answers]
        assert sources == [("faq.csv", 4), ("faq.csv", 6)]

    @pytest.mark.parametrize(("name", "header"), [("list.txt", ""), ("list.csv", "Answer\n")])
    def test_replies_without_questions(self, name, header):
        corpus = read(name, header + "Thanks, bye; really.\n\nNA\n")
        assert answers(corpus) == {"Thanks, bye; really.": [], "NA": []}

    def test_an_override_leaves_other_files_alone(self):
        paths = [
            save("own.csv", "Problem,Text\nLost,Look again\n"),
            save("faq.csv", FAQ),
            save("chat.csv", CHAT + "1,customer,Hi\n1,agent,Hello\n"),
        ]
        corpus = read_corpus(paths, Columns(question="problem", answer="text"))
        assert answers(corpus) == {"Look again": ["Lost"], **FAQ_ANSWERS}
        assert turns(corpus) == [GREETING]

    @pytest.mark.parametrize(
        ("columns", "option"),
        [
            ({"id": "key"}, "--id-column"),
            ({"metadata": ("key",)}, "--metadata-column"),
            ({"assistant": ("key",)}, "--assistant"),
        ],
    )
    def test_an_override_must_match_something(self, columns, option):
        with pytest.raises(InputError, match=f"{option} 'key'"):
            read("faq.csv", FAQ, **columns)

    @quick
    @given(
        texts=st.lists(
            st.text("ab ,;|\t\n\"'=0é你😀", min_size=1).map(str.strip).filter(bool),
            min_size=1,
            unique_by=reply_id,
        ),
        delimiter=st.sampled_from(",;\t|"),
        encoding=st.sampled_from(["utf-8-sig", "utf-16"]),
    )
    def test_any_answer_comes_back_as_written(self, texts, delimiter, encoding):
        content = io.StringIO()
        rows = [("question", "answer"), *(("Why?", text) for text in texts)]
        csv.writer(content, delimiter=delimiter).writerows(rows)
        assert list(answers(read("faq.csv", content.getvalue().encode(encoding)))) == texts


class TestWorkbooks:
    def test_sheets_titles_and_merged_answers(self, caplog):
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
        assert "skipped sheet 'Notes'" in caplog.text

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
            (timedelta(hours=36), "[h]:mm", "36:00"),
        ],
    )
    def test_cells_read_as_they_look(self, value, number_format, shown):
        book = workbook(Sheet=[["answer"], [value]])
        book["Sheet"]["A2"].number_format = number_format
        assert answers(read_book(book)) == {shown: []}

    def test_the_base_install_is_told_what_to_add(self, monkeypatch):
        monkeypatch.delitem(sys.modules, "rejoinder_build.readers.workbooks", raising=False)
        monkeypatch.setitem(sys.modules, "openpyxl", None)
        with pytest.raises(InputError, match=r"needs openpyxl.*rejoinder\[build]"):
            read("faq.xlsx", "PK")


class TestConversations:
    @pytest.mark.parametrize(
        ("name", "content"),
        [
            ("a.jsonl", f"{json.dumps(OPENAI)}\n\n{json.dumps(SHAREGPT)}\n"),
            ("a.json", json.dumps([OPENAI, SHAREGPT], indent=2)),
            ("lines.json", f"{json.dumps(OPENAI)}\n{json.dumps(SHAREGPT)}\n"),
            ("list.jsonl", json.dumps([OPENAI, SHAREGPT])),
            ("lines.txt", f"{json.dumps(OPENAI)}\n{json.dumps(SHAREGPT)}\n"),
            (
                "a.csv",
                CHAT + "1,Customer,Hi\n2,user,Hi\n2,system,Joined\n2,Bot,Hello\n1,agent,Hello",
            ),
            ("a.txt", "Hi __eou__ Hello __eou__\n" * 2),
            ("a.yml", "categories: [x]\nconversations:\n- - Hi\n  - Hello\n- [Hi, Hello]\n"),
            ("train.txt", "1\tHi\tHello\n0\tHi\tNo\n" * 2),
            (
                "train.csv",
                "Context,Utterance,Label\n" + "Hi __eou__ __eot__,Hello __eou__,1.0\n" * 2,
            ),
        ],
        ids=lambda value: value if len(value) < 12 else "",
    )
    def test_every_format(self, name, content):
        assert turns(read(name, content)) == [GREETING, GREETING]

    def test_openai_messages_of_every_kind(self):
        parts = [
            {"type": "text", "text": "a"},
            {"type": "image_url"},
            {"type": "text", "text": "b"},
        ]
        messages = [
            {"role": "developer", "content": "Be kind"},
            {"role": "user", "content": parts},
            {"role": "assistant", "content": None},
            {"role": "assistant", "tool_calls": []},
            {"role": "tool", "content": {"rows": 1}},
            {"role": "assistant", "content": 42},
            {"role": "assistant", "content": "half \ud83d"},
        ]
        assert turns(read("a.jsonl", json.dumps({"messages": messages}))) == [
            [
                ("user", "a\nb"),
                ("tool", '{"rows": 1}'),
                ("assistant", "42"),
                ("assistant", "half \ufffd"),
            ]
        ]

    def test_items_of_a_json_list_know_their_lines(self):
        corpus = read("a.json", f"\n[\n{json.dumps(OPENAI)},\n\n{json.dumps(OPENAI)}\n]")
        assert [chat.turns[0].source.line for chat in corpus.conversations] == [3, 5]

    def test_yaml_scalars_stay_text(self):
        (chat,) = read("a.yml", "conversations:\n- - no\n  - 007\n  - null\n").conversations
        assert [(t.text, t.source.line) for t in chat.turns] == [("no", 2), ("007", 3), ("null", 4)]
        assert not chat.has_roles

    @pytest.mark.parametrize(
        ("user", "agent", "named"),
        [("Bob", "Anna", ("anna",)), ("an_na", "Anna", ("Anna",)), ("Bob", "agent", ())],
    )
    def test_speakers_with_names(self, user, agent, named):
        content = f"{CHAT}1,{user},Hi\n1,{agent},Hello\n"
        assert turns(read("a.csv", content, assistant=named)) == [GREETING]

    @pytest.mark.parametrize("others", [["Bob"], ["customer"], ["customer", "bot"]])
    def test_the_assistant_is_never_guessed(self, others):
        content = CHAT + "".join(f"1,{speaker},Hi\n" for speaker in ["Anna", *others])
        with pytest.raises(InputError, match=r"a.csv, line 2: .*'Anna'.*--assistant"):
            read("a.csv", content)


class TestRankingFiles:
    ROWS = tuple(f'{int(n in (2, 3))}\t"Hi\t\tthere\treply {n}\n' for n in range(10))

    def test_groups_keep_their_labels_and_quotes(self):
        unanswerable = [re.sub("^1", "0", row) for row in self.ROWS]
        path = save("a.tsv", "".join([*self.ROWS, *unanswerable]))
        context, candidates = ['"Hi', "there"], [f"reply {n}" for n in range(10)]
        assert is_ranking_file(path)
        assert read_groups(path) == [
            Group(context, candidates, [n in (2, 3) for n in range(10)]),
            Group(context, candidates, [False] * 10),
        ]

    def test_ubuntu_v2(self):
        header = "Context,Ground Truth Utterance," + ",".join(f"Distractor_{n}" for n in range(9))
        row = '"a, __eou__ b __eou__ __eot__ c __eou__ __eot__ ",yes __eou__' + ",no __eou__" * 9
        path = save("a.csv", f"{header}\n{row}\n")
        assert is_ranking_file(path)
        assert read_groups(path) == [
            Group(["a, b", "c"], ["yes"] + ["no"] * 9, [True] + [False] * 9)
        ]

    @pytest.mark.parametrize("content", ["1\tHi\tHello\n0\tHi\tNo\n1\tBye\tBye\n", FAQ])
    def test_other_files_are_not_ranking_files(self, content):
        assert not is_ranking_file(save("a.tsv", content))

    def test_a_short_group_is_refused(self):
        with pytest.raises(InputError, match=r"line 11: expected 10 rows .* found 9"):
            read_groups(save("a.tsv", "".join(self.ROWS + self.ROWS[1:])))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "I want to sue, now\n\nHelp\n"),
        ("a.csv", "Text\nI want to sue, now\nHelp\n"),
        ("a.csv", 'topic;question\nlaw;I want to sue, now\nnone;\nother;"Help"\n'),
    ],
)
def test_example_messages(name, content):
    assert read_messages(save(name, content)) == ["I want to sue, now", "Help"]


BAD_FILES = [
    ("a.csv", 'q,a\nx,y\nx,"open\nx,z\n', "line 3: a quote is not closed"),
    ("a.csv", "q,a\nHi, you,Hello\n", "line 2: the header has 2 cells, but this row has 3"),
    ("a.csv", "q,a,note\nx,y,\nHi, you,Hello,\n", "line 3: the header has 3 cells"),
    ("a.csv", "q,a\nHi,Hello\nand welcome\n", "line 3: the header has 2 cells"),
    ("a.csv", "Problem;Fix\nx;y\n", "line 1: no answer column among 'Problem', 'Fix'; .*--answer"),
    ("a.csv", "Problem,answer\nx,y\n", "line 1: no question column.*--question-column"),
    ("a.csv", "q,reply,response\nx,y,z\n", "'reply' and 'response'.*--answer-column"),
    ("a.csv", "id,q,a\n1,x,y\n1,x,z\n", "line 3: the id '1' .* a.csv, line 2"),
    ("a.csv", f"id,q,a\n{reply_id('z')},x,y\n,x,z\n", "line 3: the id .* a.csv, line 2"),
    ("a.csv", "id,q,a\n..,x,y\n", "line 2: the id '..' cannot be part of a URL"),
    ("a.csv", f"id,q,a\n{'x' * 201},x,y\n", "line 2: .* up to 200"),
    ("a.csv", "speaker,text\nuser,Hi\n", "--conversation-column"),
    ("a.csv", CHAT + "1,,Hi\n", "line 2: the message's speaker cell is empty"),
    ("a.csv", "q,a\n", "no conversations or answers"),
    ("a.csv", "", "empty"),
    ("a.csv", "q,a\nx,y\n".encode("utf-16")[:-1], "line 2: not valid"),
    ("a.csv.gz", gzip.compress(FAQ.encode())[:-9], "cut short"),
    ("a.jsonl", json.dumps(OPENAI) + '\n{"messages": [', "line 2: not valid JSON"),
    ("a.jsonl", '{"text": "Hi"}', 'line 1: expected .*"messages"'),
    ("a.jsonl", '{"messages": [{"role": "user"}]}', 'line 1: a message needs "role" and "content"'),
    ("a.json", f"[{json.dumps(OPENAI)},\n{json.dumps(OPENAI)}", "line 2: .* list is closed"),
    ("a.json", "[" * 100_000 + "]" * 100_000, "nested too deeply"),
    ("a.yml", "- " * 5000 + "x", "nested too deeply"),
    ("a.yml", "conversations:\n- - Hi\n  - Note: this\n", "line 3: .* quotes"),
    ("a.yml", "conversations:\n- - 'Hi\n", "line 3: not valid YAML"),
    ("a.xlsx", FAQ, "not an xlsx workbook"),
    ("a.pdf", "%PDF", "unknown type"),
]


@pytest.mark.parametrize(("name", "content", "cause"), BAD_FILES, ids=[c[2] for c in BAD_FILES])
def test_a_bad_file_is_named_with_its_cause(name, content, cause):
    with pytest.raises(InputError, match=f"^{name}.*{cause}"):
        read(name, content)


def test_a_missing_file():
    with pytest.raises(InputError, match=r"gone.csv: cannot read"):
        read_corpus([Path("gone.csv")])


@settings(quick, max_examples=200)
@given(
    sample=st.sampled_from(
        [
            ("a.csv", FAQ),
            ("a.csv", CHAT + "1,user,Hi\n1,agent,Hello\n"),
            ("a.json", json.dumps([OPENAI, SHAREGPT])),
            ("a.yml", 'conversations:\n- - "Hi"\n  - Hello\n'),
            ("a.txt", "1\tHi\tHello\n0\tHi\tNo\n"),
        ]
    ),
    start=st.integers(0, 80),
    length=st.integers(0, 5),
    damage=st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b",", b"[", b"\\ud800"]),
)
def test_a_damaged_file_gives_clean_text_or_a_named_error(sample, start, length, damage):
    name, content = sample[0], sample[1].encode()
    try:
        corpus = read(name, content[:start] + damage + content[start + length :])
    except InputError as error:
        assert str(error).startswith(name)
    else:
        texts = [*answers(corpus), *(text for chat in turns(corpus) for _, text in chat)]
        assert all(text and not re.search("[\ud800-\udfff]", text) for text in texts)


def test_importing_the_readers_needs_only_the_base_install(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    code = "import sys, rejoinder_build.readers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"torch", "numpy", "openpyxl", "yaml"}.isdisjoint(loaded)
