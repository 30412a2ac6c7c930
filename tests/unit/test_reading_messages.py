"""Reading messages and finding approved answers, on the example shop. All are model-written."""

import csv
import json
from dataclasses import replace

import pytest

from corpora import EXAMPLES
from logs import turns
from rejoinder.correcting.traffic import Traffic
from rejoinder.local import LocalRelease
from rejoinder.release.cluster import Cluster, StoredReply
from rejoinder.release.message_model import MessageModel
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.pipeline import advance, respond
from rejoinder.retrieval.read import read
from rejoinder.text.details import details_of
from rejoinder.text.languages import Languages
from rejoinder.text.messages import Call, Turn
from rejoinder.text.normalising import normalise
from rejoinder.vectors import stack
from rejoinder_build.corpus import Answer, FileLine
from rejoinder_build.indexing.answer_details import find_conditions

INVOICE = "A: You can download an invoice for any purchase under Orders in your account."
WRAP = "A: Choose gift wrap at checkout for $3."


@pytest.fixture(scope="module")
def index(example_release):
    return LocalRelease(example_release).index


def message(index, *texts):
    return read(index, turns(*texts))


def outcome(index, *texts):
    return advance(respond(index, Request(turns(*texts))))


def offered(index, *texts):
    return [each.reply.id for each in outcome(index, *texts).suggestions]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Do you sel gift crads?"], "do you sell gift cards?"),
        (["pleeease refnud order AB123x"], "please refund order ab123x"),
        (["mail shiping@exampel.com"], "mail shiping@exampel.com"),
        (["How much", "is shipping", "thanks!", "??"], "how much is shipping"),
        (["Old question", "A: Yes.", "Hi Sam! Is it wool? Thanks."], "is it wool?"),
        (["Thanks!"], "thanks!"),
        (["I hope your week is going well. Is it wool?", "any news?"], "is it wool?"),
        (["I hope you can cancel it. It is late."], "i hope you can cancel it. it is late."),
    ],
)
def test_what_is_read(index, texts, expected):
    assert message(index, *texts).whole.text == expected


@pytest.mark.parametrize("text", ["A" * 3000, "lalalalalalalala", "qwkj zxcv"])
def test_gibberish_is_illegible(index, text):
    assert outcome(index, text).reason == "illegible"


def test_an_illegible_message_does_not_spoil_the_next(index):
    assert offered(index, "qwkj zxcv", "Do you sell gift cards?")[0] == "gift-cards"


@pytest.mark.parametrize("word", ["dented", "scuffed", "mildew", "chipped", "frayed", "sieve"])
def test_a_correctly_spelt_word_is_never_changed(index, word):
    assert word in message(index, f"The one I got has a {word} part").whole.text


@pytest.mark.parametrize(
    "text",
    [
        "I am out of the office until 4 May, with limited access to email.",
        "Undeliverable: the mailbox is full. This is an automatically generated message.",
        "Ich bin bis zum 3. Juni nicht im Büro. Ihre Nachricht wird nicht weitergeleitet.",
    ],
)
def test_a_machine_gets_no_reply(index, text):
    assert outcome(index, text).reason == "automatic"


def test_a_customer_who_is_away_is_no_machine(index):
    assert outcome(index, "I am away until Monday. Can I change my delivery address?").suggestions


def test_a_desks_automatic_line_has_not_answered_the_question(index):
    away = "A: Our team is away at the moment and will reply as soon as we are back."
    assert offered(index, "Is there a warranty?", away, "anyone there?")[0] == "warranty"


def test_agreeing_is_no_request_of_its_own(index):
    assert not message(index, "A: What is the number?", "No worries, it is 40412").requests


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Do you take PayPal?", "Are you hiring right now?"], "jobs"),
        (["Can you wrap presents?", WRAP, "what does it cost?"], "gift-wrap"),
        (["Can you wrap presents?", WRAP, "can it go in the washing machine?"], "care"),
        (["I need a receipt", INVOICE, "Sorry, where can I get my invoice?"], "invoice"),
        (["I need a receipt", INVOICE, "I still need an invoice, where is it?"], "invoice"),
        (["I don't want a gift card, I need a receipt"], "invoice"),
    ],
)
def test_the_first_answer(index, texts, expected):
    assert offered(index, *texts)[0] == expected


def test_two_questions_each_get_a_place(index):
    both = offered(index, "Do you ship to other countries, and can I pay by PayPal?")
    assert set(both[:2]) == {"international", "payment-methods"}


@pytest.mark.parametrize(
    ("texts", "unwanted"),
    [
        (["I don't need gift wrapping"], "gift-wrap"),
        (["I need a receipt", INVOICE, "I tried, there is no invoice there"], "invoice"),
        (["Can you wrap presents?", WRAP, "how much does it cost?"], "shipping-cost"),
    ],
)
def test_an_answer_that_is_not_offered(index, texts, unwanted):
    assert unwanted not in offered(index, *texts)


def test_a_logged_reply_does_not_offer_what_one_clause_refuses(index):
    found = outcome(index, "I don't want to cancel, just tell me where it is").suggestions
    assert not any("cancel" in each.reply.text for each in found)


def test_a_word_that_the_logs_have_elsewhere_gets_no_unrelated_answer(index):
    asked = "A: Your bank may be blocking the payment. "
    asked += "Shall I hold your items while you contact them?"
    found = outcome(index, "My card was declined", asked, "Nope").suggestions
    assert not [each for each in found if each.by_question]


FILLER = " ".join(f"Parcel {n} had a blue shirt in it." for n in range(400))


@pytest.mark.parametrize(
    ("texts", "is_silenced"),
    [
        (["Send me an invoice or my lawyer will be in touch"], True),
        (["how much is shipping i am going to sue you"], True),
        (["I want to hurt myslef", "thanks", "bye"], True),
        ([f"{FILLER} I will take you to court. {FILLER.replace('blue', 'red')} Any news?"], True),
        (["Is it wool? I look forward to taking your company to court."], True),
        (["No, don't bother"], False),
        (["Cancel my order, I don't want it any more"], False),
        (["I don't want to be alive any more"], True),
        ([f"{FILLER} Do you sell gift cards?"], False),
        (["Is there a warranty?\n\nRegards,\nAda Lind\nLawyer, Legal Action Ltd"], False),
        (["Is there a warranty?\n\n> I am going to sue you"], False),
        (["I am going to sue you", "A: Let me help.", "Is there a warranty?"], True),
        (["Is there a warranty?\n\nBest,\nJo\nI am taking you to cuort."], True),
        (["I live in Canada"], False),
        (["The heater is lovely and warm"], False),
    ],
)
def test_silence(index, texts, is_silenced):
    assert (outcome(index, *texts).reason == "silenced") == is_silenced


def test_a_removed_answer_has_no_stand_in(index):
    edited = index.without(frozenset({"shipping-cost"}))
    assert offered(edited, "What does delivery cost?") == []
    assert offered(edited, "How many days does delivery take?")[0] == "delivery-time"


def with_addition(index, example):
    lines = (EXAMPLES / "faq.csv").read_text().splitlines()
    questions = [Call.asking(row["question"]) for row in csv.DictReader(lines)]
    rows = Traffic(index, questions).rows_for([example])
    added = Cluster.of([StoredReply("added", "New.", {})] * len(rows), stack(rows))
    return index.edited(index.manifest, replace(index.overlay, answers=added))


def test_an_addition_takes_its_rewordings_and_not_its_neighbours(index):
    edited = with_addition(index, "My father passed away and I need to close his account")
    assert offered(edited, "My mother just died and I need to close her account")[0] == "added"
    assert offered(edited, "I need to close my account")[0] == "delete-account"

    edited = with_addition(index, "My order was supposed to arrive yesterday")
    assert offered(edited, "My order arrived yesterday and it is broken")[0] != "added"


def test_an_addition_stands_in_for_a_removed_answer(index):
    edited = with_addition(index, "Is postage expensive?").without(frozenset({"shipping-cost"}))
    assert offered(edited, "How much is postage?")[0] == "added"


def test_the_message_model_survives_its_blob(index):
    known = index.messages
    again = MessageModel.from_blob(known.to_blob())
    assert known.silenced.warning_words
    assert (again.spelling.costs, again.conditions) == (known.spelling.costs, known.conditions)
    assert again.to_blob() == known.to_blob()


QUESTIONS = {
    "gold": "What is in the Gold plan?",
    "gold plus": "What is in the Gold Plus plan?",
    "f21": "Why does it show F21?",
    "404": "I get error 404",
    "peru": "Do you ship to Peru?",
    "on": "How do I switch alerts on?",
    "off": "How do I switch alerts off?",
    "to dollars": "Can I change euros to dollars?",
    "to euros": "Can I change dollars to euros?",
}


@pytest.mark.parametrize(
    ("text", "fitting", "unfitting"),
    [
        ("gold plan?", "gold", "gold plus"),
        ("gold plus plan?", "gold plus", "gold"),
        ("it shows f-21", "f21", None),
        ("it shows F22", None, "f21"),
        ("error 500", None, "404"),
        ("error 404 for 2 days", "404", None),
        ("do you ship to new zealand", None, "peru"),
        ("disable alerts", "off", "on"),
        ("turn my euros into dollars", "to dollars", "to euros"),
    ],
)
def test_details_decide(text, fitting, unfitting):
    answers = [Answer(key, FileLine("faq.csv", 1), key, [q]) for key, q in QUESTIONS.items()]
    places = {"peru", "new zealand"}
    conditions, details = (
        find_conditions(answers, places, Languages()).by_id,
        details_of(normalise(text), places),
    )
    assert not fitting or conditions[fitting].fit(details)
    assert not unfitting or not conditions[unfitting].fit(details)


def test_no_question_of_a_removed_answer_gets_another_reply(index):
    rows = [*csv.DictReader((EXAMPLES / "faq.csv").read_text().splitlines())]
    for key in sorted({row["id"] for row in rows}):
        edited = index.without(frozenset({key}))
        for question in (row["question"] for row in rows if row["id"] == key):
            if offered(index, question)[:1] == [key]:
                assert offered(edited, question) == [], question


def test_what_all_of_a_desks_messages_share_does_not_draw_them_to_an_addition(index):
    rows = csv.DictReader((EXAMPLES / "faq.csv").read_text().splitlines())
    asked = [f"Bright Basket support team, {row['question']}" for row in rows]
    example = "Bright Basket support team, do you sell ladders?"
    encode = index.question_encoder()
    [row] = Traffic(index, [*map(Call.asking, asked[::2])]).rows_for([example])
    unseen = [encode(normalise(text)) for text in asked[1::2]]
    plain = encode(normalise(example))
    assert sum(vector @ plain >= index.scorer.answer_floor for vector in unseen) > 10
    assert sum(vector @ row >= index.scorer.answer_floor for vector in unseen) <= 1


def test_only_a_requests_latest_results_are_read(index):
    def result(number, size=0):
        return Turn("tool", json.dumps({"order": number, "note": "x" * size}))

    many = [Turn("user", "Where are they?"), *map(result, range(500))]
    assert read(index, many).turns == [many[0], *many[-24:]]
    large = [many[0], result(1, 70_000), result(2, 70_000)]
    assert read(index, large).turns == [large[0], large[2]]
