"""Learns what a reply needs of its conversation: the support that it had in the logs."""

from collections import Counter
from collections.abc import Sequence

from rejoinder.text.acts import does
from rejoinder.text.splitting import split_sentences
from rejoinder.text.support import Support, claims_in, question_in, values_in
from rejoinder_build.replies.privacy import MIN_CUSTOMERS, shared_widely
from rejoinder_build.replies.uses import Use

_NEARLY_ALWAYS = 0.8  # of a reply's uses. Agents make mistakes, and so does the reading of stances
_MOSTLY = 0.5
_MOST_QUESTIONS = 3
_OF_A_CLAIM: tuple[Support, ...] = "yes", "no", "given", "decision", "email", "number"
_UNLESS_GIVEN: dict[str, Support] = {"email": "no_email", "number": "no_number"}


def needs_of(text: str, uses: Sequence[Use], reports_a_record: bool) -> tuple[Support, ...]:
    """A record is support enough. The reply's conditions say which records will do."""
    if reports_a_record:
        return ()
    had = Counter(support for use in uses for support in use.support)
    usual = {support for support, count in had.items() if count >= _NEARLY_ALWAYS * len(uses)}
    claims = claims_in(text)
    # A question is as good a reason to tell a state, and "don't bother" is a no.
    if claims == {"state"} or "no" in usual:
        usual.discard("decision")
    # Its own words say that something was handed over, so the logs need only bear that out.
    if "got" in claims and had["given"] > _MOSTLY * len(uses):
        usual.add("given")
    needs = [support for support in _OF_A_CLAIM if support in usual] if claims else []
    if len(uses) < MIN_CUSTOMERS:
        return tuple(needs)
    if "yes" in usual and "yes" not in needs and questions_before(uses):
        needs.append("yes")
    if had["good_news"] > _MOSTLY * len(uses):
        needs.append("no_bad_news")
    # A question that gets a kind of value, and is not asked once that is there.
    answers = Counter(kind for use in uses for kind in values_in(use.next_message))
    for kind, count in answers.items():
        if count > _MOSTLY * len(uses) and _UNLESS_GIVEN[kind] in usual and _asks(text):
            needs += _UNLESS_GIVEN[kind], "standing"
    return tuple(needs)


def questions_before(uses: Sequence[Use]) -> tuple[str, ...]:
    """The few questions whose answer a reply nearly always follows, if there are such."""
    asked = [(use.customer, " ".join(sorted(question_in(use.last_reply or "")))) for use in uses]
    public = shared_widely((customer, [question]) for customer, question in asked)
    counts = Counter(question for _, question in asked if question and question in public)
    commonest = dict(counts.most_common(_MOST_QUESTIONS))
    return tuple(commonest) if sum(commonest.values()) >= _NEARLY_ALWAYS * len(uses) else ()


def _asks(text: str) -> bool:
    return any(does("asks", sentence) for sentence in split_sentences(text))
