"""Learns what a reply needs of its conversation: the support that it had in the logs."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from rejoinder.text.acts import does
from rejoinder.text.splitting import split_sentences
from rejoinder.text.support import Support, claims_in, question_in, values_in
from rejoinder_build.replies.privacy import MIN_CUSTOMERS, shared_widely
from rejoinder_build.replies.uses import Use

# Shares of a reply's uses. Neither is 1, since agents make mistakes and stances can be misread.
_NEARLY_ALWAYS = 0.8
_MOSTLY = 0.5
_MOST_QUESTIONS = 3
_SUPPORTS_OF_CLAIMS: tuple[Support, ...] = "yes", "no", "given", "decision", "email", "number"
_SUPPORTS_OF_ANSWERS: tuple[Support, ...] = "yes", "decision"
_ABSENCE_OF: dict[str, Support] = {"email": "no_email", "number": "no_number"}


def needs_of(text: str, uses: Sequence[Use], reports_a_record: bool) -> tuple[Support, ...]:
    """The support that a reply needs. One that reports a record has its conditions instead."""
    if reports_a_record:
        return ()
    had = Counter(chain.from_iterable(use.support for use in uses))
    usual = {support for support, count in had.items() if count >= _NEARLY_ALWAYS * len(uses)}
    claims = claims_in(text)
    # A state may be told in answer to a question, and a refusal such as "don't bother" may not
    # read as a decision.
    if claims == {"state"} or "no" in usual:
        usual.discard("decision")
    # A reply that says that something was received needs less evidence from the logs.
    if "got" in claims and had["given"] > _MOSTLY * len(uses):
        usual.add("given")
    needs: list[Support] = []
    if claims:
        needs += [support for support in _SUPPORTS_OF_CLAIMS if support in usual]
    if len(uses) < MIN_CUSTOMERS:
        return tuple(needs)
    # A reply to the answer of one particular question has to wait for that answer.
    if questions_before(uses):
        needs += [each for each in _SUPPORTS_OF_ANSWERS if each in usual and each not in needs]
    if had["good_news"] > _MOSTLY * len(uses):
        needs.append("no_bad_news")
    # A question that is answered with an e-mail address or a number, and is hardly ever asked once
    # the conversation has one, needs a conversation that lacks it.
    answers = Counter(chain.from_iterable(values_in(use.next_message) for use in uses))
    for kind, count in answers.items():
        if count > _MOSTLY * len(uses) and _ABSENCE_OF[kind] in usual and _asks(text):
            needs += [_ABSENCE_OF[kind], "standing"]
    return tuple(needs)


def questions_before(uses: Sequence[Use]) -> tuple[str, ...]:
    """The few questions whose answer a reply nearly always follows, if there are such."""
    asked = []
    for use in uses:
        question_words = sorted(question_in(use.last_reply or ""))
        asked.append((use.customer, " ".join(question_words)))
    public = shared_widely((customer, [question]) for customer, question in asked)
    counts = Counter(question for _, question in asked if question and question in public)
    commonest = dict(counts.most_common(_MOST_QUESTIONS))
    return tuple(commonest) if sum(commonest.values()) >= _NEARLY_ALWAYS * len(uses) else ()


def _asks(text: str) -> bool:
    return any(does("asks", sentence) for sentence in split_sentences(text))
