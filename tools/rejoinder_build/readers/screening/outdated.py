"""Logged replies that state a fact which a later wording, or an approved answer, has replaced."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise
from math import comb
from typing import NamedTuple

from rejoinder.text.placeholders import PLACEHOLDER
from rejoinder.text.signatures import is_courtesy
from rejoinder_build.corpus import Answer, Conversation, FileSummary
from rejoinder_build.readers.screening.statements import (
    Fact,
    Occurrence,
    Statement,
    StatementIndex,
    sentences_in,
    values_in,
)

_LEAST_USES = 3
_MOST_COMPARED = 20_000  # sentences. Of more, only repeated ones are compared with the answers.
_LEAST_REWORDED = 5  # With fewer, the privacy rule would leave nothing to offer in its place.
_CHANCE = 0.01  # of so clean a change, if agents picked between the two at random
_STRAGGLERS = 0.25  # old uses after the change, for each new one
_MOST_LATE = 20
_LEAST_SPAN = 24 * 3600  # seconds
# The cosines between the words of two statements' questions.
_SAME_QUESTIONS, _LIKE_QUESTIONS = 0.55, 0.3
_SHARED = 0.3  # of two sentences' words
_NAME = "Xxxx"  # in a placeholder's place


class _Replaced(NamedTuple):
    old: Statement
    new: Statement
    cause: str


def mark_outdated(
    logs: Sequence[Conversation], answers: Sequence[Answer], summaries: Mapping[str, FileSummary]
) -> None:
    # Two brands may each have a fact of their own.
    by_metadata: defaultdict[tuple[tuple[str, str], ...], list[Conversation]] = defaultdict(list)
    for conversation in logs:
        if answers or conversation.times:
            by_metadata[tuple(sorted(conversation.metadata.items()))].append(conversation)
    approved = [(answer, _statements_of(answer)) for answer in answers] if by_metadata else []
    for metadata, conversations in by_metadata.items():
        own = [each for answer, found in approved if _applies(answer, metadata) for each in found]
        for use, (_, new, cause) in list(_outdated_uses(conversations, own)):
            conversation, position, sentence = use
            turn = conversation.turns[position]
            if position not in conversation.outdated:
                conversation.outdated.add(position)
                summaries[turn.source.file].drop(cause, turn.source, turn.text)
            # The encoder would learn the old wording as a rival, and so miss the new one for the
            # same questions. A rare wording must not be spread over other customers' chats.
            if not 0 < new.customers < _LEAST_REWORDED and (at := turn.text.find(sentence[1:])) > 0:
                text = f"{turn.text[: at - 1]}{new.text}{turn.text[at - 1 + len(sentence) :]}"
                conversation.revise({position: text})


def _applies(answer: Answer, metadata: tuple[tuple[str, str], ...]) -> bool:
    given = ((value, answer.metadata.get(name, value)) for name, value in metadata)
    return all(value == own or (isinstance(own, list) and value in own) for value, own in given)


def _statements_of(answer: Answer) -> list[Statement]:
    """Not those with a placeholder, unless it is in the greeting."""
    sentences = sentences_in(PLACEHOLDER.sub(_NAME, answer.text))
    return [Statement(text, answer.examples) for text in sentences if _NAME not in text]


def _outdated_uses(
    logs: Sequence[Conversation], approved: list[Statement]
) -> Iterator[tuple[Occurrence, _Replaced]]:
    sent = Counter(turn.text for each in logs for turn in each.turns if turn.role == "assistant")
    sentences = {reply: sentences_in(reply) for reply in sent}
    counts = Counter(chain.from_iterable(map(sentences.__getitem__, sent.elements())))
    least = 1 if approved and len(counts) <= _MOST_COMPARED else _LEAST_USES
    logged = _logged(logs, sentences, [text for text, count in counts.items() if count >= least])
    facts = {each.fact for each in approved}
    replaced = [*_contradicted([each for each in logged if each.fact not in facts], approved)]
    gone = {each.old for each in replaced}
    dated = [each for each in logged if each not in gone and len(_times(each)) >= _LEAST_USES]
    replaced += [each for each in _superseded(dated) if each.old.fact not in facts]
    for each in replaced:
        yield from ((use, each) for use in each.old.uses if not _has_both(use, each))
    if replaced:
        yield from _in_other_words(logs, sentences, replaced, facts)


def _logged(
    logs: Sequence[Conversation], sentences: dict[str, list[str]], wanted: list[str]
) -> list[Statement]:
    by_fact: dict[Fact, Statement] = {}
    distinct = (Statement(text) for text in wanted if not is_courtesy(text))
    by_text = {each.text: by_fact.setdefault(each.fact, each) for each in distinct}
    for conversation in logs if by_text else ():
        for position in conversation.reply_positions():
            for text in sentences[conversation.turns[position].text]:
                if statement := by_text.get(text):
                    statement.uses.append(Occurrence(conversation, position, text))
    return [statement for statement in by_fact.values() if statement.is_standing()]


def _contradicted(logged: list[Statement], approved: list[Statement]) -> Iterator[_Replaced]:
    index = StatementIndex(approved)
    for old in logged if approved else ():
        near = list(index.near(old)) if old.values or len(old.uses) >= _LEAST_USES else []
        # One answer may give the price of a small one, and another that of a large one.
        if any(old.values and set(old.values) <= set(each.values) for each in near):
            continue
        if new := next((each for each in near if _contradicts(each, old)), None):
            yield _Replaced(old, new, f"contradicted by the approved {new.text!r}")


def _contradicts(approved: Statement, logged: Statement) -> bool:
    if approved.is_of_another_thing(logged):
        return False
    likeness = approved.likeness_of_questions(logged)
    if approved.frame == logged.frame:
        return likeness >= _LIKE_QUESTIONS or logged.is_self_contained
    has_other_names = approved.names and logged.names and approved.names != logged.names
    if has_other_names or logged.uses[0].is_after_look_up:
        return False
    if approved.is_negated != logged.is_negated:
        return likeness >= _LIKE_QUESTIONS and approved.stems == logged.stems
    amounts = ((own, logged.quantities.get(unit)) for unit, own in approved.quantities.items())
    if not any(other and own.isdisjoint(other) for own, other in amounts):
        return False
    shared = approved.stems & logged.stems
    if likeness >= (_LIKE_QUESTIONS if shared else _SAME_QUESTIONS):
        return True
    return logged.is_self_contained and approved.stems == logged.stems


def _superseded(dated: list[Statement]) -> Iterator[_Replaced]:
    index, times = StatementIndex(dated), {each: _times(each) for each in dated}
    of_frame = {
        frame: sorted(time for each in index.with_frame(first) for time in times[each])
        for frame, first in {each.frame: each for each in dated}.items()
    }
    # A frame whose value differs from one customer to the next has no one value at any time.
    standing = {each for each in dated if _held_alone(times[each], of_frame[each.frame])}
    for old in (each for each in dated if each in standing):
        later = (
            new for new in index.near(old) if new in standing and _took_over(times[old], times[new])
        )
        if new := max(
            (each for each in later if _changes(old, each)),
            key=lambda each: times[each][-1],
            default=None,
        ):
            yield _Replaced(old, new, f"outdated: {old.text!r}, now {new.text!r}")


def _times(statement: Statement) -> list[float]:
    return sorted(use.time for use in statement.uses if use.conversation.times)


def _held_alone(own: list[float], of_frame: list[float]) -> bool:
    """Whether, for most of its uses, the frame's use before it had the same value."""
    places = [bisect_left(of_frame, time) for time in own]
    runs = sum(b - a <= 1 for a, b in pairwise(places))
    return 2 * runs >= len(own) - 1


def _took_over(old: list[float], new: list[float]) -> bool:
    """Whether the old wording all but stopped at some time, and the new one went on after it."""
    if new[-1] - old[0] < _LEAST_SPAN:
        return False
    new = new[bisect_left(new, old[0]) :]  # A fact can change back.
    for late in range(min(len(old) // 3, _MOST_LATE) + 1):
        after = len(new) - bisect_right(new, old[-1 - late])
        if after >= _LEAST_USES and late <= _STRAGGLERS * after:
            # Fisher's exact test: of the last uses, how often would so few be old ones by chance?
            last = after + late
            ways = sum(comb(len(old), n) * comb(len(new), last - n) for n in range(late + 1))
            if ways / comb(len(old) + len(new), last) <= _CHANCE / (late + 1):
                return True
    return False


def _changes(old: Statement, new: Statement) -> bool:
    """Whether the new one says something else of the same thing."""
    if old.is_of_another_thing(new):
        return False
    if old.frame == new.frame:
        return old.values != new.values
    if new.customers < _LEAST_REWORDED or old.likeness_of_questions(new) < _SAME_QUESTIONS:
        return False
    if (set(old.values), old.names, old.is_negated) != (set(new.values), new.names, new.is_negated):
        has_same_unit = any(unit and unit in new.quantities for unit in old.quantities)
        return has_same_unit or len(old.stems & new.stems) >= _SHARED * len(old.stems | new.stems)
    # One word for another, which in any language may be a number, a day or a colour.
    own, other = old.frame.split(), new.frame.split()
    return len(own) == len(other) and sum(a != b for a, b in zip(own, other, strict=True)) == 1


def _has_both(use: Occurrence, replaced: _Replaced) -> bool:
    """Such as "It was 60 days. It is 14 days now", or a list of both prices."""
    fresh = set(replaced.new.values) - set(replaced.old.values)
    return bool(fresh) and fresh <= set(values_in(use.conversation.turns[use.position].text))


def _in_other_words(
    logs: Sequence[Conversation],
    sentences: dict[str, list[str]],
    replaced: list[_Replaced],
    approved: set[Fact],
) -> Iterator[tuple[Occurrence, _Replaced]]:
    """The old amount in a rarer sentence about the same thing, or to a customer who quoted it."""
    by_value: defaultdict[str, list[_Replaced]] = defaultdict(list)
    for each in replaced:
        for value in set(each.old.values) - set(each.new.values):
            by_value[value].append(each)
    suspects = {
        reply: [
            (text, each) for text in said for v in values_in(text) for each in by_value.get(v, ())
        ]
        for reply, said in sentences.items()
    }
    for conversation in logs:
        for position in conversation.reply_positions():
            for text, each in suspects[conversation.turns[position].text]:
                use = Occurrence(conversation, position, text)
                said = Statement(text, uses=[use])
                is_old = said.fact not in approved and _restates(said, each.old)
                if is_old and not _has_both(use, each):
                    yield use, each


def _restates(said: Statement, old: Statement) -> bool:
    if said.fact == old.fact and old.is_self_contained:
        return True
    if said.is_negated != old.is_negated or said.names - old.names or said.uses[0].is_after_look_up:
        return False
    amounts = ((own, old.quantities.get(unit, set())) for unit, own in said.quantities.items())
    if not any(own & other for own, other in amounts) or said.is_of_another_thing(old):
        return False
    return said.likeness_of_questions(old) >= _LIKE_QUESTIONS
