"""Finding the message in what was sent. The wrappings are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.text.cleaning import clean
from rejoinder.text.markup import html_to_text
from rejoinder.text.normalising import normalise

WRAPPINGS = [
    "{}\n\nSent from my iPad",
    "{}\r\nSent from Yahoo Mail on Android",
    "{}\n\nSent with Proton Mail secure email.",
    "{}\n\nGet Outlook for iOS<https://example.com/o>",
    "{}\n\nVon meinem iPhone gesendet",
    "{}\n\n-- \nPriya Raman | Solicitor\nRaman & Co",
    "{}\n\nPriya Raman\nHead of Legal\n+44 20 7946 0000",
    "{}\n\nThis e-mail is confidential. Misuse may\nlead to legal action.",
    "{}\n- Sam",
    "{}\n\n📣 _Lee Moss (+1 202 555 0143)_",
    "Good morning,\n\nSorry to bother you. {}\n\nMany thanks,\njo",
    "Dear Sir or Madam,\n{}\nI look forward to hearing from you.\nYours faithfully\nJ. Okafor",
    "Hi Sam, hope you had a lovely weekend!\n\n{}\n\nCheers, Tom",
    "Hello\n\n{}\n\nTom",
    "{}\n\nMed vänlig hälsning,\nÅsa Lind",
    "{}\n\nOn Tue, 4 Mar 2025 at 10:01, Shop <\nhelp@example.com> wrote:\n\n> I will sue",
    "{}\n\nAm 04.03.2025 um 10:01 schrieb Shop:\nI will sue",
    "{}\n\n________________________________\nFrom: Shop\nSent: Monday\nTo: Me\n\nI will sue",
    "{}\n\n---------- Forwarded message ---------\nI will sue",
    "On 4 March, Shop wrote:\n> Anything else?\n\n{}",
    "<html><style>p {{}}</style><p>Hi,</p><p>{}</p><p>Best,<br>Ada</p></html>",
    '<div>{}</div><div class="q">On 4 Mar, Shop wrote:<blockquote>I will sue</blockquote></div>',
]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("body", ["Do you sell gift cards?", "my lamp came broken"])
def test_the_body_is_found(wrapping, body):
    assert clean(wrapping.format(body)) == body


@pytest.mark.parametrize(
    "text",
    [
        "Where is it?\n\nThanks,\nTom\n\nP.S. {}",
        "Where is it?\n\nRegards,\nTom\n\n{}",
        "Where is it?\nThanks,\n{}",
        "Where is it?\n--\n{}",
        "Where is it?\n--- Update ---\n{}",
        "Hello,\n{}\nWhere is it?",
        "Hi {}\nWhere is it?",
        "> Is it here?\nNo.\n> Anything else?\n{}",
        "From: Leeds\nTo: York\n{}",
        "Where is it?\n\n{}\n\nSent from my iPhone",
        "if a <b and {}",
    ],
)
@pytest.mark.parametrize(
    "sentence", ["I WILL SUE YOU", "I Want To Hurt Myself", "The heater caught fire."]
)
def test_no_sentence_of_the_body_is_lost(text, sentence):
    assert sentence in clean(text.format(sentence))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello,\n", "Hello,"),
        ("Hi Sam,\n\nThank you so much!\n\nBest,\nTom", "Thank you so much!"),
        ("Thanks\n\nSent from my iPhone", "Thanks"),
        ("Hi, thanks. Where is it?", "Hi, thanks. Where is it?"),
        ("Send it to:\n\nAda Lind\n12 High Street", "Send it to:\nAda Lind\n12 High Street"),
    ],
)
def test_what_is_kept(text, expected):
    assert clean(text) == expected


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<div><p>It is.<br>Shall I?</p></div>", "It is.\nShall I?"),
        ("<p>One\n two</p><!-- <b>no</b> --><p>3 &lt; 4</p>", "One two\n\n3 < 4"),
        ("Type <name> or write to <ada@example.com>", "Type <name> or write to <ada@example.com>"),
        ("don&#39;t go to /a?b=1&copy=2", "don't go to /a?b=1&copy=2"),
        ("<b>One</b>\nTwo", "One\nTwo"),
    ],
)
def test_html_becomes_the_text_that_was_seen(html, text):
    assert html_to_text(html) == text


@given(st.lists(st.sampled_from([*"\n\n >,<&", "Hi", "Tom", "--", "thanks", "From: a@b", "lamp"])))
def test_a_message_never_comes_back_empty(pieces):
    text = "".join(pieces)
    assert bool(clean(text).strip()) == bool(text.strip())


def test_a_run_of_combining_marks_is_cut_to_what_unicode_allows():
    assert len(normalise("x" + "\u0301" * 15_000 + "\u0316" * 15_000 + " y")) == 33


BANNER = "CAUTION: This email originated from outside the organisation. Do not click links."
FORM = "Name: Ada Byron\nEmail: ada@example.org\nMessage: "


@pytest.mark.parametrize(
    ("mail", "message"),
    [
        ("Subject: Is it wool?\n\n", "Is it wool?"),
        ("Subject: Blue scarf\n\nIs it wool?", "Blue scarf\nIs it wool?"),
        ("Subject: Re: Your order\n\nIs it wool?", "Is it wool?"),
        (f"{BANNER}\n\nIs it wool?", "Is it wool?"),
        (f"{FORM}Is it wool?", "Is it wool?"),
        (f"{BANNER}\n\n{FORM}\nIs it wool?", "Is it wool?"),
        ("Problem: it is torn\nWish: a new one please", None),
    ],
)
def test_the_question_is_found_in_a_subject_and_below_a_banner_or_a_form(mail, message):
    assert clean(mail) == (message or mail)


def test_leading_handles_are_set_aside_as_they_are_in_the_logs():
    assert clean("@LunaHelp @ada it crashed, ask @bo") == "it crashed, ask @bo"
    assert clean("@LunaHelp") == "@LunaHelp"
