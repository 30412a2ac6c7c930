"""What is taken off a logged reply, and what must stay."""

import json

import pytest

from reading import answers, read, replies, scratch_folder

__all__ = ["scratch_folder"]  # a fixture that every test uses


def tidied(text):
    return replies(
        read("a.jsonl", json.dumps({"messages": [{"role": "assistant", "content": text}]}))
    )


@pytest.mark.parametrize(
    "addition",
    [
        " ^SK",
        " ^Sam",
        "^sk",
        " -Sam",
        " – Sam K.",
        " *SK",
        " /SK",
        " ~Sam",
        "\n- Sam",
        "\n^SK",
        " ^SK.",
        "\n\nSam",
        "\n\nSam\nFernhill Support",
        " Kind regards, Sam Okafor",
        "\n\nBest regards,\nSam",
        "\n\nBest,\nSam Okafor\nCustomer Care | Fernhill Lighting\n+44 20 7946 0000",
        "\nThanks,\nThe Fernhill Team",
        "\nThanks, Sam",
        "\n\nMit freundlichen Grüßen\nSam Okafor",
        "\n\nSam Okafor\nSupport Lead\nsam@example.com",
        "\n-- \nSam, who is away on Fridays",
        "\n\nFreundliche Grüße\ni. A. Tobias Brandt",
        "\nViele Grüße, Tobias",
        " Saludos, Lucía.",
        "\nLG Tobias",
        "\n\nFreundliche Grüße\nTobias\n" + "Lampen GmbH\n" * 9 + "Sitz ist Bonn.",
        "\n\nUn saludo,\nLucía Soto\nAtención al cliente",
        "\n\nBien cordialement,\nLéa, du service client",
        "\n\nAtenciosamente.\nJoão da Silva\nEquipe de suporte",
        "\n\nMet vriendelijke groet,\n\nJan de Vries",
        "\n\nС уважением,\nАнна Орлова\nслужба поддержки",
        "\n\nYstävällisin terveisin\nAino",
        "\n\nSu pagarba,\nRasa",
        "\n\nمع أطيب التحيات،\nسارة",
        "\n\n━━━━━━\nみどり商店 山本花子\nTEL: 03-0000-0000\n━━━━━━",
        "\n\nみどり商店 カスタマーサポート 山本",
        "\n\n此致\n敬礼\n王芳",
        "\n\n김민수 드림",
        "\n\nSent from my iPhone",
        "\n\nOn 3 March 2025, Ada wrote:\n> Where is my lamp?",
        "\n\nRegards,\nSam\n\n-----Original Message-----\nFrom: ada@example.com\nWhere is it?",
    ],
)
def test_what_belongs_to_one_sending_goes(addition):
    assert tidied(f"@ada_9 @90 Hi Ada,\n\nIt left today.{addition}") == [
        "Hi Ada,\n\nIt left today."
    ]


@pytest.mark.parametrize(
    ("logged", "reply"),
    [
        ("<div><p>It is.<br>Tea &amp; cake?</p></div>", "It is.\nTea & cake?"),
        ("<p>Soon.</p><blockquote>When?</blockquote>", "Soon."),
        (
            '<p>See <a href="https://a.example/?b=1&amp;c=2">this</a>.</p>',
            "See this (https://a.example/?b=1&c=2).",
        ),
        ('<p><a href="https://a.example/b">a.example/b</a></p>', "a.example/b"),
        ("Write to us. ^SK https://t.example/1", "Write to us. https://t.example/1"),
        ("See https://t.example/1 -Sam", "See https://t.example/1"),
        ("<think>Stall.</think>\nSoon.", "Soon."),
        ("It left.\nThank you!\nSam", "It left.\nThank you!"),
    ],
)
def test_markup_goes(logged, reply):
    assert tidied(logged) == [reply]


@pytest.mark.parametrize(
    "text",
    [
        "Hello, how can I help?",
        "Thank you and goodbye.",
        "It is booked.\nThank you and goodbye.",
        "You're welcome. Thanks, Ada!",
        "Hi Ada,\nIt left today.\n\nHave a lovely day!",
        "Write to us @fernhill or at help@example.com",
        "Use the code <SPRING> if 2 < 3",
        "The route is Leeds - York",
        "Which one?\n- Red\n- Blue",
        "Send it to:\n\nFernhill Lighting\n48 Quarry Lane\n020 7946 0000",
        "We have two shops.\n\nLeeds\nYork",
        "Steps:\n  1. Unplug it\n  2. Wait",
        "Add this:\n```\n<div>x</div>\n> run\n```",
        "That is 2^10",
        "Here is your code.\n\nSPRING",
        "Remove the <think> tag and try again.",
        "See https://example.com/Help",
        "See https://example.com/how-To",
        "It runs Mon./Fri",
        "We moved.\nFind us at\n12 high street",
        "Here it is.\n-----\nhttps://example.com/track",
        "Prices\n-----\nLamp: 20\nVase: 5",
        "您好，\n包裹今天已发出。",
        "ご注文ありがとうございます。\nサポートまでご連絡ください",
        "包裹已发出。\n如有问题请联系客服",
    ],
)
def test_its_own_wording_stays(text):
    assert tidied(text) == [text]


def test_approved_answers_stay_as_written():
    text = "@all <b>Sale</b> now on. ^SK"
    assert answers(read("a.csv", f"q,a\nSale?,{text}\n")) == {text: ["Sale?"]}
