"""What a conversation shows that a reply may rest on.

A build notes which of these held whenever agents sent a claim, and an edge asks for the same.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

from rejoinder.memos import memoised
from rejoinder.text.acts import acts_of, does
from rejoinder.text.cleaning import clean
from rejoinder.text.labels import Claim, Stance, labels_of
from rejoinder.text.messages import Turn, Turns
from rejoinder.text.normalising import normalise, words
from rejoinder.text.splitting import clauses_of, closing_question, split_sentences

Support = Literal[
    # Of the customer's latest message.
    "yes",
    "no",
    "given",  # it hands something over
    "decision",  # it does not put the matter off, or withdraw it
    "standing",  # it does not withdraw the request
    "good_news",
    "no_bad_news",
    # Of the conversation.
    "email",
    "number",
    "no_email",
    "no_number",
    "begun",  # the agent has typed its start. No conversation gives this
]

_EMAIL = re.compile(r"\w@\w[\w-]*\.\w")
_NUMBER = re.compile(r"\d{5}")  # an order number or a code, and no year
_RECENT_TURNS = 40
_READ_CHARACTERS = 2000
_READ_SENTENCES = 12
_LONG_SENTENCE = 100  # characters
_BY_STANCE: dict[Support, set[Stance]] = {
    "yes": {"yes"},
    "no": {"no", "never_mind"},
    "given": {"given"},
    "good_news": {"solved", "thanks"},
}
_UNLESS_STANCE: dict[Support, set[Stance]] = {
    "decision": {"unsure", "never_mind"},
    "standing": {"never_mind"},
    "no_bad_news": {"unsolved", "sarcasm"},
}


def support_in(turns: Turns) -> frozenset[Support]:
    recent = turns[-_RECENT_TURNS:]
    since = takewhile(lambda turn: turn.role != "assistant", reversed(recent))
    latest = next((turn.text for turn in since if turn.role == "user"), "")
    values: set[str] = set()
    for turn in recent:
        if turn.role != "assistant":
            values.update(_values_of(turn))
    found: set[Support] = {
        "email" if "email" in values else "no_email",
        "number" if "number" in values else "no_number",
    }
    message = normalise(clean(latest)[:_READ_CHARACTERS])
    stance = labels_of(message).stance
    if stance in (None, "given") and all(does("asks", each) for each in split_sentences(message)):
        stance = "unsure"  # a question in return decides nothing, and hands nothing over
    found.update(name for name, stances in _BY_STANCE.items() if stance in stances)
    found.update(name for name, stances in _UNLESS_STANCE.items() if stance not in stances)
    if any(values_in(message)):
        found.add("given")
    return frozenset(found)


def _values_of(turn: Turn) -> Iterator[Literal["email", "number"]]:
    """A signature's phone number is not what an agent asks for."""
    text = turn.text[:_READ_CHARACTERS]
    return values_in(clean(text) if turn.role == "user" else text)


def values_in(text: str) -> Iterator[Literal["email", "number"]]:
    if "@" in text and _EMAIL.search(text):
        yield "email"
    # The digits of an address are no number of their own.
    pieces = text.split() if _NUMBER.search(text) else ()
    if any(_NUMBER.search(piece) for piece in pieces if "@" not in piece):
        yield "number"


@memoised(1024)
def claims_in(reply: str) -> frozenset[Claim]:
    """A long sentence can hide a claim in one clause, so its clauses are read too."""
    sentences = split_sentences(reply[:_READ_CHARACTERS])[:_READ_SENTENCES]
    claims = set()
    for sentence in map(normalise, sentences):
        clauses = clauses_of(sentence) if len(sentence) > _LONG_SENTENCE else []
        for text in (sentence, *clauses):
            if claim := labels_of(text).claim:
                claims.add(claim)
    return frozenset(claims)


@memoised(1024)
def claims_success(reply: str) -> bool:
    """Whether it says or promises that an action or a look-up succeeded."""
    return any("done" in acts_of(sentence) for sentence in split_sentences(normalise(reply)))


def is_claim(reply: str) -> bool:
    return bool(claims_in(reply)) or claims_success(reply)


def question_in(turn: str) -> frozenset[str]:
    """The words of what an agent's turn asks, without its numbers."""
    question = closing_question(normalise(turn[-_READ_CHARACTERS:]))
    if not (question.endswith("?") or does("asks", question)):
        return frozenset()
    return frozenset(word for word in words(question) if word.isalpha())
