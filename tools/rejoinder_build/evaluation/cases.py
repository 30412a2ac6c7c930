"""The calls that a validation file gives, and whether suggestions have the expected reply."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rejoinder.retrieval.call import Request, Suggestion
from rejoinder.text.messages import Turn
from rejoinder.text.normalising import reply_id
from rejoinder.text.spans import words_of
from rejoinder_build.corpus import Conversation, Corpus, FileLine
from rejoinder_build.replies.sameness import Judge


class Case(NamedTuple):
    request: Request
    expected: str | None  # None if there should be no suggestion
    source: FileLine
    expected_id: str | None = None
    conversation: int | None = None  # its number in the file, for a call from the logs

    @property
    def message(self) -> str:
        return self.request.turns[-1].text

    def place_in(self, suggestions: Sequence[Suggestion]) -> int | None:
        """The expected reply's place, from 1. Letter case and punctuation make no difference."""
        if self.expected is None:
            return None
        ids = (reply_id(self.expected), self.expected_id)
        words = words_of(self.expected)
        for place, suggestion in enumerate(suggestions, 1):
            reply = suggestion.reply
            # A suggestion of several sentences has only the id of its first.
            has_id = reply.id in ids and not suggestion.later_ids
            if has_id or reply.text == self.expected or (words and words_of(reply.text) == words):
                return place
        return None


class MeaningMatch(NamedTuple):
    place: int | None  # of the first suggestion that means the same as the expected reply, from 1
    states_a_value: bool = False  # whether the expected reply does


def cases_of(corpus: Corpus) -> list[Case]:
    """A call for each question of a table, and for each point at which an agent replied."""
    cases = []
    for question, source in corpus.unanswered:
        cases.append(Case(Request([Turn("user", question)]), None, source))
    for answer in corpus.answers:
        for question in answer.examples:
            request = Request([Turn("user", question)], filter=answer.metadata)
            cases.append(Case(request, answer.text, answer.source, answer.id))
    for number, conversation in enumerate(corpus.conversations):
        cases += _logged_cases(conversation, number)
    return cases


def _logged_cases(conversation: Conversation, number: int) -> Iterator[Case]:
    for position in conversation.call_positions():
        request = request_before(conversation, position)
        reply = conversation.turns[position]
        if any(turn.role != "tool" for turn in request.turns):
            yield Case(request, reply.text, reply.source, conversation=number)


def request_before(conversation: Conversation, position: int) -> Request:
    turns = [turn.as_sent() for turn in conversation.turns[:position]]
    return Request(turns, variables=conversation.variables, filter=conversation.metadata)


def match_by_meaning(judge: Judge, case: Case, offered: Sequence[Suggestion]) -> MeaningMatch:
    """An approved answer must match exactly, while an agent's turn may be worded differently."""
    exact = case.place_in(offered)
    if case.expected is None or case.conversation is None:
        return MeaningMatch(exact)
    values = judge.values_in(case.request.turns)
    states_a_value = judge.read(case.expected, values).states_a_value
    for place, suggestion in enumerate(offered, 1):
        if place == exact or judge.is_right(suggestion.reply.text, case.expected, values):
            return MeaningMatch(place, states_a_value)
    return MeaningMatch(None, states_a_value)
