"""Text files: each is read as what it looks like, or refused."""

import re

import pytest

from reading import GREETING, answers, read, refusal, scratch_folder, turns

__all__ = ["scratch_folder"]  # a fixture that every test uses


OPENING = {"We open at nine,\nbut not on Sundays.": ["When do you open?"], "Yes.": ["Can I park?"]}


class TestWhatsApp:
    @pytest.mark.parametrize(
        "stamp",
        [
            "14/03/2025, 09:02 - ",
            "3/14/25, 9:02\u202fAM - ",
            "14.03.25, 09:02 - ",
            "14/3/25 9:02 a.\xa0m. - ",
            "2025/3/14 上午9:02 - ",
            "2025. 3. 14. 오전 9:02 - ",
            "\u200f١٤\u200f/٣\u200f/٢٠٢٥، ٩:٠٢ ص - ",
            "[14/03/2025, 09:02:11] ",
            "[3/14/25, 9:02:11\u202fAM] ",
            "[14.3.2025 klo 9.02.11] ",
            "[09:02, 14/03/2025] ",
        ],
    )
    def test_in_any_locale(self, stamp):
        lines = [
            "Messages and calls are end-to-end encrypted. Learn more.",
            "\u202a+44 7700 900418\u202c: Hi",
            "Shop: Two things:\n\nNote: it is blue. <This message was edited>",
        ]
        corpus = read("a.txt", "".join(f"{stamp}{line}\r\n" for line in lines), assistant=("shop",))
        assert turns(corpus) == [
            [("user", "Hi"), ("assistant", "Two things:\n\nNote: it is blue.")]
        ]
        assert corpus.conversations[0].customer == "+44 7700 900418"

    @pytest.mark.parametrize(
        "line",
        [
            "{}Shop: <Media omitted>",
            "{}Shop: <Medien ausgeschlossen>",
            "{}Shop: IMG-20250314-WA0001.jpg (file attached)\nHere is yours",
            "{}Shop: You deleted this message",
            "{}Shop: null",
            "{}Shop: location: https://maps.google.com/?q=1,2",
            '{}Shop changed the subject to "Sale: today"',
            "{}Shop: \u200eAnruf verpasst",
            "\u200e{}Shop: \u200e<attached: 0001-PHOTO.jpg>",
            "\u200e{}Shop: bill.pdf • \u200e2 Seiten \u200eDokument weggelassen",
            "{}Shop: image omitted",
        ],
    )
    def test_what_nobody_typed_is_dropped(self, line):
        stamp = "[14/03/2025, 09:02:11] "
        content = f"{stamp}Ada: Hi\n{line.format(stamp)}\n{stamp}Shop: Hello\n"
        assert turns(read("a.txt", content, assistant=("Shop",))) == [GREETING]

    def test_the_assistant_must_be_named(self):
        content = "1/3/25, 09:02 - Ada: Hi\n1/3/25, 09:03 - Shop: Hello\n"
        assert re.search("'Ada', 'Shop' .* --assistant", refusal("a.txt", content))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Q: When do you open?\nA: {}\nQ: Can I park?\nA: Yes.\n"),
        (
            "a.txt",
            "Our FAQ\n\nQ1. When do\nyou open?\n\nA1. {}\n\nParking\n\nQ2. Can I park?\n"
            "A2. Yes.\n---\n",
        ),
        (
            "a.txt",
            "1. Question: When do you open?\nAnswer:\n{}\n\n"
            "2. Question: Can I park? Answer: Yes.\n",
        ),
        (
            "a.md",
            "# FAQ\n**Q: When do you open?**\n**A:** {}\n\n## Cars\n\n**Q:** Can I park?\n"
            "A: Yes.\n",
        ),
        (
            "a.md",
            "# Need help?\nRead on.\n## When do you open?\n\n{}\n\n---\n## Can I park?\nYes.\n",
        ),
        (
            "a.txt",
            "## Shop\n### 1. When do you *open*?\n{}\n<!-- check\nthis -->\n## Cars\n"
            "### Can I park? {{#p}}\nYes.",
        ),
        (
            "a.md",
            "---\ntitle: FAQ\n---\nWhen do you open?\n---\n{}\n\nCan I park?\n---\nYes.\n"
            "## Licence\nMIT\n",
        ),
        ("a.md", "# FAQ\n\n**When do you open?**\n{}\n\n**Can I park?**\n\nYes.\n"),
    ],
)
def test_questions_and_answers_in_text(name, content):
    assert answers(read(name, content.format(next(iter(OPENING))))) == OPENING


def test_questions_share_an_answer_only_with_no_gap():
    corpus = read("a.txt", "Q: Why?\n\nQ: Open?\nQ: Shut?\nA: Either:\na) one\nb) two\n")
    assert answers(corpus) == {"Either:\na) one\nb) two": ["Open?", "Shut?"]}
    assert corpus.unanswered == [("Why?", ("a.txt", 1))]
    assert "line 3: this answer has no question" in refusal("a.txt", "Q: Open?\nA: Yes.\nA: No.\n")


def test_a_table_in_markdown():
    content = "# FAQ\n\n| Question | Answer |\n| --- | :-- |\n| Open? | Yes. |\n"
    assert answers(read("a.md", content)) == {"Yes.": ["Open?"]}


def test_a_markdown_answer_keeps_its_parts():
    answer = "Run:\n\n```\n# really?\n```\n\n### On Windows\n\nUse **setup**."
    assert answers(read("a.md", f"## How?\n\n{answer}\n")) == {answer: ["How?"]}


@pytest.mark.parametrize("name", ["a.txt", "a.tsv"])
def test_tab_separated_pairs(name):
    content = 'when do you open\t"Nine" sharp.\nhi\tHello\ncan I park\t"Yes, we have ""bays""."\n'
    expected = {
        '"Nine" sharp.': ["when do you open"],
        "Hello": ["hi"],
        'Yes, we have "bays".': ["can I park"],
    }
    assert answers(read(name, content)) == expected
    assert "line 4: expected a question, one tab" in refusal(name, content + "and more\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Customer: My number is 0770.\nAgent: Thanks.\n", "a chat"),
        ("Ada: Where is it?\nSam: On its way.\nIt left today.\n", "a chat"),
        ("[09:02] <ada> where is it\n[09:03] <sam> on its way\n", "a chat"),
        ("Ada Lovelace  9:02 AM\nWhere is it?\nSam  9:03 AM\nOn its way.\n", "a chat"),
        ("Ada (2025-03-14 09:02:11): Where is it?\nSam (2025-03-14 09:03:00): Gone.\n", "a chat"),
        (
            "Ada\nWhere is it?\nSam\nOn its way.\nAda\nThanks a lot.\nSam\nYou are welcome.\n",
            "a chat",
        ),
        ("FAQ\n\nWhen do you open?\nAt nine.\n\nCan I park?\nYes.\n", "questions and answers"),
        (
            "Can I park?\nYes.\nIt is free.\nWhere is my lamp?\nIn the post.\n",
            "questions and answers",
        ),
        ("When do you open? At nine.\nCan I park? Yes.\n", "questions and answers"),
        ("From: ada@example.com\nSubject: Lamp\n\nWhere is it?\n", "a document"),
        ("Returns\nSend it back.\n\nDelivery\nIt is free.\n", "a document"),
        ("[Ada] Where is it?\n[Sam] On its way.\n", "a chat"),
        ("At nine.\tWhen do you open?\nYes, it is free.\tCan I park?\n", "no header"),
        ("# Returns\n\nSend it back.\n", "a document"),
        ("1. Scope\nThese terms apply.\n2. Prices\nThey may change.\n", "a document"),
        ("Returns\n" + "You may send it back within thirty days. " * 3, "a document"),
        (
            "You may send any item back to us within thirty days, as long as\nit is unused.\n",
            "a document",
        ),
        ("Open?;At nine\nPark?;Yes\n", "a table"),
        ("when do you open | At nine\ncan I park | Yes\n", "a table"),
        ("customer\tMy number is 0770.\nagent\tThanks a lot.\n", "no header"),
        ("Ada\tMy number is 0770.\nSam\tThanks a lot.\nAda\tBye for now.\n", "no header"),
        ("where is my card\tcard_arrival\nmy card is lost\tlost_card\n", "no header"),
        ("Problem\tFix\nIt is lost.\tLook again.\n", "--answer-column"),
    ],
)
def test_other_text_never_becomes_approved_answers(content, cause):
    assert re.match(rf"a.txt, line \d: .*{cause}", refusal("a.txt", content))


def test_a_markdown_document_is_refused():
    content = "# Shop\nWe sell lamps.\n## Why?\nLight.\n## Staff\nAda.\n## Wages\nLow.\n"
    assert "looks like a document" in refusal("a.md", content)


@pytest.mark.parametrize(
    "lines",
    [
        ["How can I help?", "Thanks for waiting.", "Is there anything else?", "Have a good day."],
        [
            "Thanks!",
            "No problem",
            "Note: returns are free.",
            "We open at 9:30.",
            "It is 1,200 euros.",
        ],
        ["Good news: it has left.", "Could you send a photo?", "One moment.", "Sorry, which size?"],
        ["on its way", "try turning it off and on again and then wait for a minute", "no idea"],
        ["您好，请问有什么可以帮您？", "好的，请稍等。", "谢谢"],
        [
            "Note: it is blue.",
            "Note: it is red.",
            "Thanks",
            "Goodbye",
            "Sorry - my mistake.",
            "OK",
            "Sure",
            "Yes",
        ],
        ["Hi {name}, your order {order} has left."],
    ],
)
def test_a_list_of_replies_is_still_one(lines):
    assert list(answers(read("a.txt", "\n".join(lines)))) == lines
