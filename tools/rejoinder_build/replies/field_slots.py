"""Finds the values that a logged turn took from a look-up or a variable."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rejoinder.release.rules import Age, ValueSource
from rejoinder.retrieval.look_ups import InView
from rejoinder.retrieval.transcript import style_of
from rejoinder.text.records import EACH
from rejoinder.text.spans import Phrases, Span, Token, Words, words_of
from rejoinder.text.stated_values import extent_of, values_among
from rejoinder.text.states import wording_of
from rejoinder.text.typed_values import DATE, TIME
from rejoinder.text.value_formats import Style
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.replies.uses import Reported, Use
from rejoinder_build.vocabulary import given_names

_SURELY_COPIED = 4  # words: a value this long is in a reply by no accident
_OFTEN_COPIED = 0.3  # of the times that a word is said
_SHORT_NUMBER = 2  # digits. One so short is often in some field by chance
_USUALLY = 0.6


class Slot(NamedTuple):
    """A value in a turn: its tokens and characters, and where it is from."""

    first: int
    stop: int
    start: int
    end: int
    source: ValueSource
    is_explained: bool = True  # the conversation really has it


class TokenisedTurn(NamedTuple):
    """A turn, with the values that it has by their shape."""

    use: Use
    tokens: list[Token]
    words: Words
    shaped: list[Span[str]]

    def setting(self, first: int, stop: int) -> tuple[str, str]:
        """The words on either side."""
        return self.words[first - 1] if first else "", "".join(self.words[stop : stop + 1])


# The sources that have a value, each with how it writes it. Their `record` is a place in view.
Match = Span[dict[ValueSource, str]]


def field_slots(
    texts: Sequence[TokenisedTurn], variables: Sequence[Mapping[str, str]]
) -> list[list[Slot]]:
    """Also notes in each use the records that it reports."""
    found = [_matches(text, variables[text.use.conversation], text.use.locale) for text in texts]
    evidence = _Evidence(texts, found)
    return [
        _slots(text, records, [(m, s) for m in matches if (s := evidence.source(text, m))])
        for text, (records, matches) in zip(texts, found, strict=True)
    ]


def _matches(
    text: TokenisedTurn, variables: Mapping[str, str], language: str
) -> tuple[list[Reported], list[Match]]:
    said, values = set(text.words), defaultdict[Words, dict[ValueSource, str]](dict)

    records = []
    for place, view in enumerate(text.use.in_view):
        options = (
            (each, values_among(said, each.record.fields, style_of(each.record, language)))
            for each in _records_of(view)
        )
        record, own = max(
            options, key=lambda pair: sum(map(len, {f.text.lower() for f in pair[1]}))
        )
        records.append(record)
        for key, form, written, words in own:
            if form in ("first", "last") and not _is_a_persons(record.record.fields[key]):
                continue
            if all(source.record == place for source in values[words]):  # a newer one has it not
                values[words][ValueSource("field", key, form, place)] = written
    for key, form, written, words in values_among(said, variables, Style(language)):
        values[words][ValueSource("variable", key, form)] = written
    matches = []
    for match in Phrases(values).find(text.words) if values else ():
        if not any(_is_inside(match, span, text.words) for span in text.shaped):
            exact = {
                s: written for s, written in match.value.items() if written in text.use.turn.text
            }
            matches.append(match._replace(value=exact or match.value))
    return records, matches


def _is_a_persons(name: str) -> bool:
    return not given_names().isdisjoint(words_of(name)[:2])


def _records_of(view: InView) -> Iterator[Reported]:
    """The one under discussion, and the next."""
    following = None if view.next_place is None else view.result.record(view.next_place)
    yield Reported(view.record, view.age, None if following == view.record else False)
    if following and following != view.record:
        yield Reported(following, view.age, True)


def _is_inside(match: Match, span: Span[str], words: Words) -> bool:
    """As the 7 of "7 pm" is."""
    if span.value not in (TIME, DATE) or match.first < span.first or match.stop > span.stop:
        return False
    return not {*words[span.first : match.first], *words[match.stop : span.stop]} <= {
        "the",
        "o",
        "clock",
    }


class _Evidence:
    """What all the logs say about whether a match is a value, and from which of its sources."""

    def __init__(
        self, texts: Sequence[TokenisedTurn], found: Sequence[tuple[list[Reported], list[Match]]]
    ) -> None:
        self._copied: Counter[Words] = Counter()  # by word, and by word with its neighbours
        self._votes: Counter[tuple[int, str, str, str]] = Counter()
        self._values: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for text, (_, matches) in zip(texts, found, strict=True):
            for first, stop, sources in matches:
                self._copied.update(k for p in range(first, stop) for k in _contexts(text, p))
                setting = text.setting(first, stop)
                value = " ".join(text.words[first:stop])
                for key in {source.key for source in sources}:
                    self._values[key, *setting][value] += 1
                for _, key, form, _ in sources:
                    self._votes.update((side, word, key, form) for side, word in enumerate(setting))
        self._said = Counter(
            context
            for text in texts
            for place in range(len(text.words))
            for context in _contexts(text, place)
            if context in self._copied
        )
        # How often a short number stood beside each word while a field was there to explain it.
        self._chances = Counter(
            (side, word, key)
            for text, (records, _) in zip(texts, found, strict=True)
            for place, number in enumerate(text.words)
            if _is_short((number,))
            for side, word in enumerate(text.setting(place, place + 1))
            for key in {key for each in records for key in each.record.fields}
        )

    def source(self, text: TokenisedTurn, match: Match) -> ValueSource | None:
        """None for the 5 of "within 5 days", which is there just as well when no field has it.

        And a field that always gives the same words, as the "confirmed" of "your booking is
        confirmed" does, is a condition and not a value.
        """
        first, stop, sources = match
        words, setting = text.words[first:stop], text.setting(first, stop)

        def support(source: ValueSource) -> float:
            votes = [self._votes[side, word, *source[1:3]] for side, word in enumerate(setting)]
            if source.kind == "variable" or not _is_short(words):
                return sum(votes)
            chances = (self._chances[side, word, source.key] for side, word in enumerate(setting))
            return sum(votes) / max(sum(chances), 1)

        # That every amount so far had two decimals does not mean that the next one will.
        # And a total may so far have equalled the length of a list that is only its first page.
        best = max(sources, key=lambda s: (support(s), s.form == "decimals", s.key[-1] != EACH))
        seen = self._values[best.key, *setting]
        if len(words) >= _SURELY_COPIED:
            # "Order 7 has shipped" is wording of its own, around a number.
            is_wording = len(seen) >= MIN_CUSTOMERS and len({*map(wording_of, seen)}) == 1
            return None if is_wording and sum(map(str.isalpha, words)) >= 3 else best
        if len(seen) == 1 and seen.total() >= MIN_CUSTOMERS:
            return None
        if _is_short(words) and self._votes[1, setting[1], best.key, best.form] < 2:
            return None  # that "2 seats" was once said beside 2 bedrooms is chance
        alone, in_setting = _contexts(text, first)
        is_value = (
            2 * self._copied[in_setting] > self._said[in_setting]
            and support(best) >= _USUALLY
            and (
                len(words) > 1
                or not words[0].isalpha()
                or self._copied[alone] >= _OFTEN_COPIED * self._said[alone]
            )
        )
        return best if is_value else None


def _contexts(text: TokenisedTurn, place: int) -> tuple[Words, Words]:
    return (text.words[place],), (text.words[place], *text.setting(place, place + 1))


def _is_short(words: Words) -> bool:
    return len(words) == 1 and words[0].isdecimal() and len(words[0]) <= _SHORT_NUMBER


def _slots(
    text: TokenisedTurn, records: Sequence[Reported], values: Sequence[tuple[Match, ValueSource]]
) -> list[Slot]:
    """A turn reports one of the latest records, and at most one other."""
    used = Counter(source.record for _, source in values if source.kind == "field")
    places = [place for place, _ in used.most_common()]
    latest = next((place for place in places if records[place].age < Age.EARLIER), 0)
    places = [latest, *(place for place in places if place != latest)][: min(len(records), 2)]
    text.use.reported = [records[place] for place in places]
    slots, written = [], text.use.turn.text
    for (first, stop, sources), source in values:
        if source.kind == "field" and source.record not in places:
            continue
        start, end = extent_of(sources[source], text.tokens[first:stop], written)
        record = places.index(source.record) if source.kind == "field" else 0
        slots.append(Slot(first, stop, start, end, source._replace(record=record)))
    return slots
