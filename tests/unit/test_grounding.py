"""A suggestion says only what one record says, at a made-up parcel desk."""

import json
import random
import re
import sys
from functools import partial

import pytest

from logs import NAMES, log, offers, turns
from rejoinder.api import MAX_CHARACTERS
from rejoinder.release.rules import NO_RULES, Schema, read_rules
from rejoinder.retrieval.ground import Grounded, Grounds
from rejoinder.retrieval.transcript import Transcript
from rejoinder.text.messages import Turn

VANS = ["Fleetly", "Parcelo", "Quickvan", "Roadrun", "Shipwell", "Zipzap"]
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]
NEWS = "Parcel {} is with {}, and is due on {}."
PAID = "I have paid your claim."


def parcel(number, van="Evri", day="Sunday", **more):
    return {"parcel": number, "stage": "sent", "van": van, "day": day, **more}


def tool(name, result, **call):
    return Turn("tool", json.dumps(result), name, **call)


@pytest.fixture(scope="module")
def desk():
    logs = []
    for n, (van, day, name) in enumerate(zip(VANS, DAYS, NAMES, strict=False)):
        number, known = 70001 + 137 * n, {"variables": {"name": name}}
        asked = f"Where is parcel {number}?"
        logs += [
            log(asked, parcel(number, van, day), f"A: {NEWS.format(number, van, day)}"),
            log(asked, {"error": "no such parcel"}, f"A: I cannot find parcel {number}."),
            log(
                "Track it",
                "A: Which parcel number?",
                f"The number is {number}",
                {"error": "no such parcel"},
                f"A: I cannot find parcel {number}.",
            ),
            log(
                f"Any boxes, size {n}?",
                {
                    "boxes": [{"name": f"{van} box", "left": 21 + n, "cents": 150 + n}],
                    "currency": "eur",
                },
                f"A: Yes, {name}: we have {21 + n} of the {van} box, at €1.5{n}.",
                **known,
            ),
            log(f"Collect it, {n}", tool("book", {"slot": True}), "A: We will be round."),
            log(f"My claim, {n}", "A: Shall I pay it?", "Yes", f"A: {PAID}"),
        ]
    return offers(logs, ["Your claim has been approved.", "Could you try again later?"])


def news(texts):
    return {text for text in texts if text.startswith("Parcel")}


FIRST = "Where is parcel 11111?", parcel(11111), f"A: {NEWS.format(11111, 'Evri', 'Sunday')}"
SECOND = parcel(22222, "Yodel", "Monday")


@pytest.mark.parametrize(
    "second",
    [
        SECOND | {"day": None},
        SECOND | {"day": False},
        SECOND | {"day": "N/A"},
        SECOND | {"stage": "lost"},
        {"parcel": 22222, "stage": "sent"},
        {"parcel_id": 22222, "stage": "sent", "van": "Yodel", "day": "Monday"},
        SECOND | {"success": False},
        SECOND | {"ok": False, "code": 503},
        SECOND | {"error": "stale"},  # which the logs have, but not with this reply
        SECOND | {"fehler": "nicht_gefunden"},
        SECOND | {"trace": "at line " * 300},
        Turn("tool", json.dumps(SECOND), failed=True),
        {},
        "T: Gateway timeout",
    ],
    ids=str,
)
def test_a_newer_result_supersedes_the_older_whole(desk, second):
    assert not news(desk(*FIRST, "And parcel 22222?", second))


@pytest.mark.parametrize(
    "extra", [{}, {"request_id": "r1"}, {"error": None}, {"cached": False}, {"success": True}]
)
def test_a_harmless_field_changes_nothing(desk, extra):
    found = desk(*FIRST, "And parcel 22222?", SECOND | extra)
    assert news(found) == {NEWS.format(22222, "Yodel", "Monday")}


def test_the_record_is_the_one_that_the_customer_asks_about(desk):
    first, second = {NEWS.format(11111, "Evri", "Sunday")}, {NEWS.format(22222, "Yodel", "Monday")}
    assert news(desk("Where is 22222?", SECOND, parcel(11111))) == second
    assert news(desk("Where is 22222?", parcel(11111), SECOND)) == second
    assert news(desk(*FIRST, "And 22222?", SECOND, "A: On Monday.", "And 11111 again?")) == first
    assert not news(desk(*FIRST, "And parcel 33333?"))


def test_going_back_to_a_thing_takes_its_newest_record(desk):
    lost = "And 11111 now?", parcel(11111, stage="lost"), "A: Oh.", "And 22222?", SECOND, "A: Soon."
    assert not news(desk(*FIRST, *lost, "So where is 11111?"))


def boxes(currency="eur", **box):
    return {"boxes": [{"name": "tall box", "left": 3, "cents": 990} | box], "currency": currency}


def test_a_products_name_greets_nobody_and_the_customers_names_no_product(desk):
    offer = "we have 3 of the tall box, at €9.90."
    assert f"Yes, Ada: {offer}" in desk("Boxes?", boxes(), variables={"name": "Ada"})
    assert f"Yes: {offer}" in desk("Boxes?", boxes())


@pytest.mark.parametrize("result", [boxes(left=0), boxes("jpy"), {"boxes": [], "currency": "eur"}])
def test_a_zero_or_another_currency_rules_a_reply_out(desk, result):
    assert not any("we have" in text for text in desk("Boxes?", result))


def test_a_variable_fills_a_placeholder_but_meets_no_condition(desk):
    assert not news(desk("11111?", parcel(11111, stage="held"), variables={"stage": "sent"}))
    assert news(desk("11111?", parcel(11111), variables={"van": "Bob"})) == {
        NEWS.format(11111, "Bob", "Sunday")
    }


@pytest.mark.parametrize(
    ("result", "is_offered"),
    [
        (tool("book", {"slot": True}), True),
        ({"slot": True}, True),
        (tool("book", {"slot": False}), False),
        (tool("cancel", {"slot": True}), False),
    ],
)
def test_a_report_needs_its_tool_and_its_flag(desk, result, is_offered):
    assert ("We will be round." in desk("Collect it", result)) == is_offered


FAILURES = [
    {"error": "no slots", "date": "2031-03-20"},
    {"error": {"code": 7, "message": "Try later"}},
    {"errors": [{"message": "Bad id"}], "data": None},
    {"status": "error"},
    {"statusCode": 503},
    {"ok": False},
    {"payment_status": "not_found"},
    {"fehler": "Zahlung abgelehnt"},
    {"hits": []},
    "T: ConnectionError: connection reset",
    "T: No matching orders",
]


@pytest.mark.parametrize("failure", FAILURES, ids=str)
@pytest.mark.parametrize("after", [(), ("A: Sorry.", "Please pay it")])
def test_nothing_claims_success_after_a_failure_that_the_logs_never_had(desk, failure, after):
    asked = "My claim", "A: Shall I pay it?", "Yes"
    claims = {PAID, "Your claim has been approved."}
    assert claims <= desk(*asked)
    found = desk(*asked, failure, *after)
    assert claims.isdisjoint(found)
    assert "Could you try again later?" in found


@pytest.fixture(scope="module")
def partly_logged_desk():
    """Only some of its conversations show the result of paying."""
    asked = "A: Shall I pay it?", "Yes"
    results = [[{"claim": 500 + n}] if n % 2 else [] for n in range(12)]
    logs = [log(f"My claim, {n}", *asked, *own, f"A: {PAID}") for n, own in enumerate(results)]
    return partial(offers(logs), "My claim", *asked)


def test_a_claim_that_only_sometimes_had_a_result_is_offered_with_or_without(partly_logged_desk):
    assert PAID in partly_logged_desk()
    assert PAID in partly_logged_desk({"claim": 77, "cached": False})


@pytest.mark.parametrize("failure", [*FAILURES, {"claim": 77, "refunded": False}], ids=str)
def test_such_a_claim_is_not_offered_after_another_result(partly_logged_desk, failure):
    assert PAID not in partly_logged_desk(failure)


@pytest.mark.parametrize(
    ("said", "number"),
    [
        (["Where is parcel 48213?"], "48213"),
        ([*FIRST, "And parcel 48213?"], "48213"),
        (["Where is my parcel? My zip is 90210"], None),
        (["Track it", "A: Which parcel number?", "My zip is 90210"], None),
        (["Track it", "A: Which parcel number?", "It is 48213"], "48213"),
        ([*FIRST, "And my other one?"], None),
        (["Where is parcel 48213?", "Sorry, 48214"], None),
    ],
)
def test_a_typed_value_is_the_one_in_hand(desk, said, number):
    found = {t for t in desk(*said, {"error": "no such parcel"}) if "cannot find" in t}
    assert found == ({f"I cannot find parcel {number}."} if number else set())


def test_every_value_in_a_suggestion_is_in_one_record(desk):
    rng, filled = random.Random(0), 0
    for _ in range(400):
        said = []
        for n in range(rng.randint(1, 5)):
            own = parcel(10000 + n, f"Van{n}", f"Day{n}") | rng.choice([{}, {}, {"error": "x"}])
            for key in rng.sample(sorted(own), rng.choice([0, 0, 1, 2])):
                own[key] = None
                own = own if rng.random() < 0.5 else {k: v for k, v in own.items() if k != key}
            asked = f"Where is {10000 + rng.randint(0, n)}?"
            said += [*rng.choice([[asked], ["A: I see.", asked], [] if said else [asked]]), own]
        for text in news(desk(*said, *rng.choice([[], ["A: Yes.", "And 10000?"]]))):
            [n] = {int(value[-1]) for value in re.findall(r"\w*\d", text)}
            record = [each for each in said if isinstance(each, dict)][n]
            assert text == NEWS.format(record["parcel"], record["van"], record["day"])
            assert record["stage"] == "sent"
            assert not record.get("error")
            filled += 1
    assert filled > 50


def grounded(text, rules, *said, **variables):
    found = Grounds(Schema(), turns(*said), variables).ground(text, rules)
    return found.text if isinstance(found, Grounded) else None


def test_format_2_rules_keep_to_one_record_that_did_not_fail():
    bindings = {key: [["field", key, ""]] for key in ("name", "van", "day")}
    text = "Hi {name}, {van} on {day}."
    rules = read_rules([bindings, [[["latest", "stage", "is", "sent"]]], True], text)
    assert grounded(text, rules, "?", parcel(1), name="Ada") == "Hi Ada, Evri on Sunday."
    assert grounded(text, rules, "?", parcel(1, name="Mug")) == "Hi, Evri on Sunday."
    assert not grounded(text, rules, *FIRST, "?", SECOND | {"day": None})
    assert not grounded(text, rules, "?", Turn("tool", json.dumps(SECOND), failed=True))


def test_format_2_rules_keep_their_places_in_a_list():
    bindings = {f"hits.{n}.id": [["field", f"hits.{n}.id", ""]] for n in range(2)}
    rules, hits = read_rules([bindings, [], True], ""), {"hits": [{"id": "a"}, {"id": "b"}]}
    assert grounded("{hits.0.id} or {hits.1.id}", rules, "?", hits) == "a or b"
    assert not grounded("{hits.0.id} or {hits.1.id}", rules, "?", {"hits": [{"id": "a"}]})


def test_a_filled_reply_keeps_to_the_limit():
    assert grounded("{a}" * 16, NO_RULES, "?", a="x" * (MAX_CHARACTERS // 16))
    assert not grounded("{a}" * 17, NO_RULES, "?", a="x" * (MAX_CHARACTERS // 16))


def steps_to_read(said):
    """Lines of Python, which unlike seconds are the same on any machine."""
    steps = 0

    def count(*_):
        nonlocal steps
        steps += 1
        return count

    before = sys.gettrace()
    sys.settrace(count)
    try:
        transcript = Transcript(Schema(), turns(*said))
        for place, turn in enumerate(transcript.turns):
            transcript.as_read(place, turn.text)
        transcript.heard()
        transcript.typed(frozenset(["9|a"]))
    finally:
        sys.settrace(before)
    return steps


@pytest.mark.parametrize(
    "said",
    [
        lambda n: ["?", *[f"T: a:{' ' * 20 * n}b{' ' * 20 * n}c"] * 3],
        lambda n: ["?", *[{f"l{k}": [{"a": k}] for k in range(20)}] * n],
        lambda n: ["?", {f"l{k}": [{"a": k}] for k in range(10 * n)}],
        lambda n: ["?", {"hits": [{"id": f"No {k}"} for k in range(10 * n)]}, *["A: No 1"] * n],
        lambda n: ["?", {f"k{k}": "a " * k + "b" for k in range(30)}, *["a " * 100] * n],
        lambda n: ["?", {"k": "a " * 10 * n + "b"}, "a " * 20 * n],
    ],
    ids=["spaces", "results", "lists", "records", "turns", "repeats"],
)
def test_reading_takes_steps_in_proportion_to_the_size(said):
    assert steps_to_read(said(50)) <= 12 * steps_to_read(said(5))
