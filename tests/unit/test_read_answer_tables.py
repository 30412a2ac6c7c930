"""Tables of answers, as people really save them."""

import csv
import gzip
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reading import (
    CHAT,
    FAQ,
    FAQ_ANSWERS,
    GREETING,
    answers,
    dropped,
    quick,
    read,
    refusal,
    save,
    scratch_folder,
    turns,
)
from rejoinder.errors import InputError
from rejoinder.text.normalising import reply_id
from rejoinder_build.readers import (
    Columns,
    read_corpus,
)
from rejoinder_build.spreadsheet import as_cells

__all__ = ["scratch_folder"]  # a fixture that every test uses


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
        assert (corpus.answers[0].id, corpus.answers[0].metadata) == (
            "hi",
            {"topic": ["chat", "x"]},
        )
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


class TestMacros:
    @pytest.mark.parametrize(
        "content",
        [
            "label,answer\nhello,Hello there\n",
            "Title,Category,Reply,Updated\nGreet a customer,Chat,Hello there,2025-03-14\n",
            "name,team,public,answer\nHi,support,true,Hello there\nFlag,admin,false,Stall them\n",
            "Unnamed: 0,code,uses,active,response\n0,say_hi,12,true,Hello there\n",
        ],
    )
    def test_need_no_option(self, content):
        assert answers(read("macros.csv", content)) == {"Hello there": []}

    @pytest.mark.parametrize("name", ["title", "Anliegen"])
    def test_questions_are_never_left_behind(self, name):
        content = f"{name},answer\nWhen do you open?,At nine.\n"
        assert f"--question-column '{name}'" in refusal("faq.csv", content)
        assert answers(read("faq.csv", content, question=name)) == {
            "At nine.": ["When do you open?"]
        }


class TestReviewSheets:
    HEADER = "approve,reply,group,turns,conversations,reason,file,line\n"

    def sheet(self, **marks):
        return self.HEADER + "".join(
            f"{mark},{text},a b c,1,1,rare,f,2\n" for text, mark in marks.items()
        )

    def test_only_approved_rows_count(self):
        corpus = read("a.csv", self.sheet(a="Yes", b="", c="X", d="no", e="TRUE", f="0", g=" 1 "))
        assert list(answers(corpus)) == ["a", "c", "e", "g"]
        assert dropped(corpus) == {"rows that are not approved": 3}

    def test_other_rows_are_not_even_unanswered(self):
        corpus = read(
            "a.csv", "approve,question,answer,count\ny,Open?,Yes,3\n,Shut?,,2\nno,Why?,,1\n"
        )
        assert (answers(corpus), corpus.unanswered) == ({"Yes": ["Open?"]}, [])

    def test_one_with_nothing_approved_is_fine(self):
        corpus = read_corpus([save("a.csv", self.sheet(a="")), save("faq.csv", FAQ)])
        assert answers(corpus) == FAQ_ANSWERS

    def test_an_unclear_row_is_refused(self):
        assert "line 3: the approve cell says 'maybe'" in refusal(
            "a.csv", self.sheet(a="y", b="maybe")
        )
        assert "line 2: the row is approved" in refusal("a.csv", "approve,q,a\nyes,Open?,\n")

    @quick
    @given(st.text("a '=+-@\t", min_size=1).filter(str.strip))
    def test_a_cell_comes_back_as_it_was_written(self, text):
        content = io.StringIO()
        csv.writer(content).writerows([["approve", "reply"], as_cells("yes", text)])
        assert list(answers(read("a.csv", content.getvalue()))) == [text.strip()]

    def test_other_tables_keep_their_apostrophes(self):
        assert answers(read("a.csv", "answer\n'=' is equals\n")) == {"'=' is equals": []}


def test_qna_maker():
    content = (
        "Question\tAnswer\tSource\tMetadata\tSuggestedQuestions\tIsContextOnly\tPrompts\tQnaId\n"
        "Question\tAnswer\told.tsv\t\t[]\tfalse\t[]\t1\n"
        'Descale?\t"Eco" mode first.\\n\\nThen rinse.\tEditorial\t\t[]\tfalse\t[]\t2\n'
        "Yes\tUse vinegar.\tEditorial\t\t[]\ttrue\t[]\t3\n"
    )
    expected = {'"Eco" mode first.\n\nThen rinse.': ["Descale?"], "Use vinegar.": []}
    assert answers(read("kb.tsv", content)) == expected
    assert answers(read("kb.tsv", content.replace("Question", "QUESTION", 1))) == expected


def test_a_backslash_is_text_in_other_tables():
    assert answers(read("a.tsv", "q\ta\nWhere?\tC:\\new\n")) == {"C:\\new": ["Where?"]}


def test_a_cell_of_any_length():
    assert answers(read("a.csv", f'q,a,notes\nHi,Hello,"{"x" * 200_000}"\n')) == {"Hello": ["Hi"]}
