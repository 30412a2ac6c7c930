"""A claim is offered only with the support that it had in the logs."""

import pytest

from logs import log, offers, turns
from rejoinder.retrieval.ground import Grounded
from rejoinder.text.records import Record
from rejoinder.text.support import support_in

ASK = "A: Shall I close the account now?"
CLOSED = "I have closed your account."
ASK_PICTURE = "A: Could you send a picture of the crack?"
SEEN = "I can see the crack in your picture."
ASK_MAIL = "Which email address do you use?"
MAILED = "I have sent you a verification email."
SENT = "Parcel {} has left our depot."


@pytest.fixture(scope="module")
def desk():
    logs = []
    for n, yes in enumerate(["Yes", "Yes please", "Sure", "Go ahead", "Yes, do it", "Yep"]):
        number = 70001 + 137 * n
        logs += [
            log(f"I am leaving, {n}", ASK, yes, f"A: {CLOSED}"),
            log(f"Vase {n} is cracked", ASK_PICTURE, "Here is the picture", f"A: {SEEN}"),
            log(f"Locked out, {n}", f"A: {ASK_MAIL}", f"p{n}@example.org", f"A: {MAILED}"),
            log(
                f"Where is parcel {number}?",
                {"parcel": number, "stage": "sent"},
                f"A: {SENT.format(number)}",
            ),
        ]
    return offers(logs)


@pytest.mark.parametrize(
    ("said", "is_offered"),
    [
        ((ASK, "Yes, go for it"), True),
        ((ASK, "Maybe"), False),
        ((ASK, "Let me ask my wife first"), False),
        ((ASK, "No, keep it"), False),
        (("A: Would you like our newsletter?", "Yes"), False),
        ((ASK, "Yes", {"closed": False}), False),
        ((ASK, "Yes", "T: Fehler: Konto nicht gefunden"), False),
    ],
)
def test_an_action_needs_a_clear_yes_to_that_question_and_no_strange_result(desk, said, is_offered):
    assert (CLOSED in desk("I am leaving", *said)) == is_offered


def test_what_was_not_handed_over_has_not_been_seen(desk):
    assert SEEN in desk("It is cracked", ASK_PICTURE, "I have attached it")
    assert SEEN not in desk("It is cracked", ASK_PICTURE, "I will send one tomorrow")


def test_a_mail_needs_an_address_and_an_address_is_asked_for_once(desk):
    assert desk("Locked out") & {ASK_MAIL, MAILED} == {ASK_MAIL}
    assert desk("Hi", "A: Hello!", "Locked out, I am x@example.org") & {ASK_MAIL, MAILED} == {
        MAILED
    }


@pytest.mark.parametrize(
    ("more", "is_offered"),
    [
        ({"lost": True}, False),
        ({"note": "held at customs"}, False),
        ({"holds": ["customs"]}, False),
        ({"lost": False, "note": "", "holds": []}, True),
        ({"trace": "9f3a77c1", "at": "2026-03-04T10:00:00Z"}, True),
    ],
)
def test_an_unknown_field_that_says_something_is_no_support(desk, more, is_offered):
    record = {"parcel": 11111, "stage": "sent", **more}
    assert (SENT.format(11111) in desk("Where is parcel 11111?", record)) == is_offered


def test_a_goodbye_needs_no_look_up_though_it_always_followed_one():
    goodbye, logs = "Thank you and goodbye.", []
    for n in range(12):
        record = {"parcel": 70001 + n, "stage": "sent"}
        logs += [
            log(f"Parcel {70001 + n}?", record, f"A: {goodbye}"),
            log(f"Hello, {n}", "A: How can I help?"),
        ]
    assert goodbye in offers(logs)("Hi", "A: How can I help?", "Nothing, bye")


def test_a_corrected_number_is_gone(desk):
    record = {"parcel": 11111, "stage": "sent"}
    assert SENT.format(11111) not in desk("Parcel 11111?", "Sorry, 11112, not 11111", record)


def test_a_signatures_phone_number_and_a_year_are_no_order_number():
    assert "number" in support_in(turns("It is order 58213"))
    assert "no_number" in support_in(turns("I bought it in 2024\n\nThanks,\nAda\n+447700900123"))


def test_an_action_is_marked_unless_a_record_shows_it():
    shown = Grounded(CLOSED, records=[Record("close", {"closed": "true"})])
    assert Grounded(CLOSED).claims_action
    assert not shown.claims_action
    assert not Grounded("Shall I close your account?").claims_action
    assert Grounded("", parts=[shown, Grounded(MAILED)]).claims_action
