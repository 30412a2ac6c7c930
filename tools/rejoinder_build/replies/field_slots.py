"""Finds the values that a logged turn took from a look-up or a variable."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rejoinder.release.rules import Age, ValueSource
from rejoinder.retrieval.look_ups import InView
from rejoinder.retrieval.transcript import style_of
from rejoinder.text.records import EACH
from rejoinder.text.spans import Phrases, Span, Token, Words, words_of
from rejoinder.text.stated_values import Spelt, extent_of, values_among
from rejoinder.text.states import wording_of
from rejoinder.text.typed_values import DATE, TIME
from rejoinder.text.value_formats import Style
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.replies.uses import Reported, Use
from rejoinder_build.vocabulary import given_names

_SURELY_COPIED_WORDS = 4  # a field's value of this length does not appear in a reply by chance
_LEAST_PHRASE_WORDS = 3  # a field that always has the same words around a number is wording
_SHORT_NUMBER_DIGITS = 2  # such a number often equals some field by chance
_LEAST_SHORT_NUMBER_VOTES = 2
_LEAST_SUPPORT = 0.6
_LEAST_COPIED_SHARE = 0.3  # a single word is a value if a field had it this often when it was said
_DATE_AND_TIME_FILLERS = frozenset(["the", "o", "clock"])
_BEFORE = 0  # the two sides of a setting
_AFTER = 1


class Slot(NamedTuple):
    """A value in a turn: its tokens and characters, and where it is from."""

    first: int
    stop: int
    start: int
    end: int
    source: ValueSource
    is_explained: bool = True  # the conversation really has it


class TokenisedTurn(NamedTuple):
    """A turn, with the spans that look like values, such as dates, numbers and names."""

    use: Use
    tokens: list[Token]
    words: Words
    shaped: list[Span[str]]

    def setting(self, first: int, stop: int) -> tuple[str, str]:
        """The words on either side of a span. Each is empty at the edge of the turn."""
        before = self.words[first - 1] if first else ""
        after = self.words[stop] if stop < len(self.words) else ""
        return before, after


# Some words of a turn, with every source that has them and how that source spells them. Until
# `_slots` renumbers it, a source's `record` is an index into `Use.in_view`.
Match = Span[dict[ValueSource, str]]


class _TurnMatches(NamedTuple):
    text: TokenisedTurn
    records: list[Reported]  # one for each result in view
    matches: list[Match]


def field_slots(
    texts: Sequence[TokenisedTurn], variables: Sequence[Mapping[str, str]]
) -> list[list[Slot]]:
    """The slots of each turn. This also sets each use's `reported` records."""
    turns = [_matches(text, variables[text.use.conversation]) for text in texts]
    evidence = _Evidence(turns)
    slots = []
    for text, records, matches in turns:
        values = []
        for match in matches:
            if source := evidence.source(text, match):
                values.append((match, source))
        slots.append(_slots(text, records, values))
    return slots


def _matches(text: TokenisedTurn, variables: Mapping[str, str]) -> _TurnMatches:
    said = set(text.words)
    language = text.use.locale
    values: defaultdict[Words, dict[ValueSource, str]] = defaultdict(dict)
    records = []
    for place, view in enumerate(text.use.in_view):
        reported, stated = _most_quoted_record(view, said, language)
        records.append(reported)
        for key, form, written, words in stated:
            if form in ("first", "last") and not _is_persons_name(reported.record.fields[key]):
                continue
            is_in_newer_result = any(source.record != place for source in values[words])
            if not is_in_newer_result:
                values[words][ValueSource("field", key, form, place)] = written
    for key, form, written, words in values_among(said, variables, Style(language)):
        values[words][ValueSource("variable", key, form)] = written
    if not values:
        return _TurnMatches(text, records, [])

    matches = []
    for match in Phrases(values).find(text.words):
        if not any(_is_part_of_date_or_time(match, span, text.words) for span in text.shaped):
            matches.append(_preferring_exact_spellings(match, text.use.turn.text))
    return _TurnMatches(text, records, matches)


def _most_quoted_record(
    view: InView, said: set[str], language: str
) -> tuple[Reported, list[Spelt]]:
    """The record of a result from which a turn states the most text, and the values stated."""
    options = []
    for reported in _records_of(view):
        style = style_of(reported.record, language)
        options.append((reported, values_among(said, reported.record.fields, style)))
    return max(options, key=lambda option: _characters_in(option[1]))


def _characters_in(values: Sequence[Spelt]) -> int:
    distinct = {value.text.lower() for value in values}
    return sum(map(len, distinct))


def _preferring_exact_spellings(match: Match, text: str) -> Match:
    exact = {source: written for source, written in match.value.items() if written in text}
    return match._replace(value=exact) if exact else match


def _is_persons_name(value: str) -> bool:
    """The first name may come second, after a title."""
    return not given_names().isdisjoint(words_of(value)[:2])


def _records_of(view: InView) -> Iterator[Reported]:
    """The record under discussion, and the next one of its list."""
    following = None if view.next_place is None else view.result.record(view.next_place)
    if following == view.record:
        yield Reported(view.record, view.age, is_next=None)
        return
    yield Reported(view.record, view.age, is_next=False)
    if following:
        yield Reported(following, view.age, is_next=True)


def _is_part_of_date_or_time(match: Match, span: Span[str], words: Words) -> bool:
    """Whether the match is only a part of the span, as the 7 of "7 pm" is."""
    if span.value not in (TIME, DATE) or match.first < span.first or match.stop > span.stop:
        return False
    rest = words[span.first : match.first] + words[match.stop : span.stop]
    return not _DATE_AND_TIME_FILLERS.issuperset(rest)


class _Evidence:
    """What all the logs say about whether a match is a value, and from which of its sources."""

    def __init__(self, turns: Sequence[_TurnMatches]) -> None:
        # How often a word, alone or in its setting, matched a source, and was said at all.
        self._copied: Counter[Words] = Counter()
        self._said: Counter[Words] = Counter()
        # By side and neighbouring word, how often a key matched there in each format.
        self._votes: Counter[tuple[int, str, str, str]] = Counter()
        # Likewise, how often a short number stood there while a record had the key.
        self._opportunities: Counter[tuple[int, str, str]] = Counter()
        # By key and setting, the values that matched.
        self._values: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for turn in turns:
            for match in turn.matches:
                self._count_match(turn.text, match)
        for turn in turns:
            self._count_words(turn.text, turn.records)

    def source(self, text: TokenisedTurn, match: Match) -> ValueSource | None:
        """The source that a match was copied from, or None if it is fixed wording.

        The 5 of "within 5 days" is wording, since agents also write it when no field has a 5. So is
        a field that always has the same words, such as the "confirmed" of "your booking is
        confirmed", which is a condition of the reply and not a value in it.
        """
        words = text.words[match.first : match.stop]
        setting = text.setting(match.first, match.stop)

        def preference(source: ValueSource) -> tuple[float, bool, bool]:
            # On a tie, the "decimals" format is safer, since the next amount may lack its two
            # decimals. So is a total, since a list's length may be that of its first page.
            is_list_length = source.key.endswith(EACH)
            support = self._support(source, words, setting)
            return support, source.form == "decimals", not is_list_length

        best = max(match.value, key=preference)
        seen = self._values[best.key, *setting]
        if len(words) >= _SURELY_COPIED_WORDS:
            return None if _is_wording_around_numbers(words, seen) else best
        if len(seen) == 1 and seen.total() >= MIN_CUSTOMERS:
            return None
        # It is only chance if "2 seats" was said once while a record had 2 bedrooms.
        votes_after = self._votes[_AFTER, setting[_AFTER], best.key, best.form]
        if _is_short_number(words) and votes_after < _LEAST_SHORT_NUMBER_VOTES:
            return None
        alone, in_setting = _contexts(text, match.first)
        if self._copied[in_setting] <= self._said[in_setting] / 2:
            return None
        is_one_word = len(words) == 1 and words[0].isalpha()
        if is_one_word and self._copied[alone] < _LEAST_COPIED_SHARE * self._said[alone]:
            return None
        return best if self._support(best, words, setting) >= _LEAST_SUPPORT else None

    def _support(self, source: ValueSource, words: Words, setting: tuple[str, str]) -> float:
        """How often this source matched beside these words. For a short number it is a share."""
        votes = 0
        opportunities = 0
        for side, word in enumerate(setting):
            votes += self._votes[side, word, source.key, source.form]
            opportunities += self._opportunities[side, word, source.key]
        if source.kind == "variable" or not _is_short_number(words):
            return votes
        return votes / max(opportunities, 1)

    def _count_match(self, text: TokenisedTurn, match: Match) -> None:
        first, stop, sources = match
        for place in range(first, stop):
            self._copied.update(_contexts(text, place))
        setting = text.setting(first, stop)
        value = " ".join(text.words[first:stop])
        for key in {source.key for source in sources}:
            self._values[key, *setting][value] += 1
        for source in sources:
            for side, word in enumerate(setting):
                self._votes[side, word, source.key, source.form] += 1

    def _count_words(self, text: TokenisedTurn, records: Sequence[Reported]) -> None:
        keys: set[str] = set()
        for reported in records:
            keys.update(reported.record.fields)
        for place, word in enumerate(text.words):
            for context in _contexts(text, place):
                if context in self._copied:
                    self._said[context] += 1
            if _is_short_number((word,)):
                for side, neighbour in enumerate(text.setting(place, place + 1)):
                    self._opportunities.update((side, neighbour, key) for key in keys)


def _is_wording_around_numbers(words: Words, seen: Counter[str]) -> bool:
    """Whether a field's values differ only in their numbers, as in "Order 7 has shipped"."""
    if len(seen) < MIN_CUSTOMERS or sum(word.isalpha() for word in words) < _LEAST_PHRASE_WORDS:
        return False
    return len({wording_of(value) for value in seen}) == 1


def _contexts(text: TokenisedTurn, place: int) -> tuple[Words, Words]:
    """A word alone, and the same word with its neighbours."""
    word = text.words[place]
    return (word,), (word, *text.setting(place, place + 1))


def _is_short_number(words: Words) -> bool:
    return len(words) == 1 and words[0].isdecimal() and len(words[0]) <= _SHORT_NUMBER_DIGITS


def _slots(
    text: TokenisedTurn, records: Sequence[Reported], values: Sequence[tuple[Match, ValueSource]]
) -> list[Slot]:
    places = _reported_places(records, [source for _, source in values])
    text.use.reported = [records[place] for place in places]
    slots = []
    for (first, stop, spellings), source in values:
        if source.kind == "field" and source.record not in places:
            continue
        start, end = extent_of(spellings[source], text.tokens[first:stop], text.use.turn.text)
        record = places.index(source.record) if source.kind == "field" else 0
        slots.append(Slot(first, stop, start, end, source._replace(record=record)))
    return slots


def _reported_places(records: Sequence[Reported], sources: Sequence[ValueSource]) -> list[int]:
    """A turn reports one of the latest records, and at most one other: those that it uses most."""
    if not records:
        return []
    counts = Counter(source.record for source in sources if source.kind == "field")
    used = [place for place, _ in counts.most_common()]
    latest = next((place for place in used if records[place].age < Age.EARLIER), 0)
    others = [place for place in used if place != latest]
    return [latest, *others[:1]]
