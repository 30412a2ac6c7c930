"""A build replays its logs, at a made-up desk where some claims cannot be foretold."""

import json

import pytest

from building import build
from logs import turns
from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request

pytestmark = pytest.mark.slow

# The agent reads these from a screen that the logs do not show.
STATES = [
    "Your account has been suspended.",
    "Your payment was declined by the bank.",
    "Your subscription expired last week.",
    "Your order is waiting at the depot.",
]
SENT = "I have sent you a reset link."


def chats():
    for number in range(80):
        closing = [f"Thanks, that was number {number}", "A: Have a good day."]
        yield ["Why can I not log in?", f"A: {STATES[number % 4]}", *closing]
        yield ["Please reset my password", f"A: {SENT}", *closing]
        flat = {"flat": 1000 + number, "furnished": True, "parking": number % 2 == 0}
        yield [
            "Show me a flat",
            flat,
            "A: I found one.",
            "Is it furnished?",
            "A: Yes, it is.",
            *closing,
        ]


@pytest.fixture(scope="module")
def suggested(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    logs = ([{"role": turn.role, "content": turn.text} for turn in turns(*c)] for c in chats())
    (folder / "logs.jsonl").write_text("\n".join(json.dumps({"messages": each}) for each in logs))
    build(folder / "release", folder / "logs.jsonl")
    release = LocalRelease(folder / "release")

    def texts(*said, **fields):
        outcome = release.respond(Request(turns(*said), **fields))
        return [each.reply.text for each in outcome.suggestions]

    return texts


def test_a_claim_that_comes_up_wrongly_waits_until_it_is_begun(suggested):
    assert not {*STATES} & {*suggested("Why can I not log in?")}
    for state in STATES:
        assert suggested("Why can I not log in?", draft=state[:9])[0] == state


def test_a_claim_that_the_conversation_foretells_is_offered(suggested):
    assert suggested("Please reset my password")[0] == SENT


def test_a_bare_yes_needs_the_flag_that_was_asked_about(suggested):
    flat = {"flat": 77, "furnished": True, "parking": False}
    shown = "Show me a flat", flat, "A: I found one."
    assert suggested(*shown, "Is it furnished?")[0] == "Yes, it is."
    assert "Yes, it is." not in suggested(*shown, "Is there parking?", min_confidence=0)
