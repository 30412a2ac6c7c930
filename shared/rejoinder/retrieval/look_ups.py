"""Which records a conversation is about. A reply may state these, and no others."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence, Set
from typing import NamedTuple

from rejoinder.lazy import cached_property
from rejoinder.release.rules import Age
from rejoinder.text.records import ARGUMENTS, PLAIN_TEXT, Fields, Record, Result, says_something
from rejoinder.text.spans import Phrases, Words, words_of

_MOST_LIVE, _MOST_KEPT = 8, 40
_SHORTEST_NAME, _SHORTEST_ID = 3, 4

Spell = Callable[[str, str], Iterable[str]]  # from a key and a value, the ways of writing it


class InView(NamedTuple):
    """Where a conversation stands with one result."""

    result: Result
    age: Age
    record: Record  # the one under discussion
    next_place: int | None  # of the first that has not come up

    def kept_to(self, items: Sequence[Record]) -> "InView":
        """Within one turn, every sentence is about the item of a list that the first one stated."""
        for place in range(len(self.result)) if len(self.result) > 1 else ():
            own = self.result.own(place).items()
            if any(own <= item.fields.items() for item in items):
                return self._replace(record=self.result.record(place), next_place=place)
        return self


class _LookUp:
    def __init__(self, result: Result, spell: Spell) -> None:
        self.result, self._spell = result, spell
        self.record, self.place, self.stated = result.record(0), 0, set[int]()
        self.keys = {key for key in self.record.fields if not key.startswith(f"{ARGUMENTS}.")}

    def is_like(self, other: "_LookUp") -> bool:
        """Whether they are about the same sort of thing."""
        if self.result.tool and self.result.tool == other.result.tool:
            return True
        return 2 * len(self.keys & other.keys) > min(len(self.keys), len(other.keys))

    def go_on_from(self, earlier: "_LookUp") -> None:
        """A new search can return what has already been offered."""
        if len(self.result) > 1 and self.is_like(earlier):
            offered = [earlier.result.own(place) for place in sorted(earlier.stated)[:_MOST_LIVE]]
            self.stated |= {n for n in range(len(self.result)) if self.result.own(n) in offered}
            self.place = self.next_place() or 0
            self.record = self.result.record(self.place)

    def next_place(self) -> int | None:
        places = range(self.place, len(self.result))
        return next((place for place in places if place not in self.stated), None)

    def turn_to_named(self, words: Words, is_request: bool = False) -> None:
        """Of a list, discuss the record that a text names best. A tie leaves things as they are."""
        if len(self.result) < 2:
            return
        scores = self.naming_scores(words)
        if is_request and not scores:  # any word of a request can name a hit
            said = f" {' '.join(words)} "
            for place in range(len(self.result)):
                own = self.result.own(place).values()
                scores[place] = sum(v.isalpha() and f" {v.lower()} " in said for v in own)
        if best := max(scores.values(), default=0):
            order = self.place, self.next_place(), *sorted(scores)
            self.place = next(p for p in order if p is not None and scores[p] == best)
            self.record = self.result.record(self.place)

    def naming_scores(self, words: Words) -> Counter[int]:
        """For each item of a list, how much of its own values a text has."""
        scores: Counter[int] = Counter()
        for length, places in {span.value for span in self._names.find(words)}:
            scores.update(dict.fromkeys(places, length))
        return scores

    def named_by(self, words: Words) -> tuple[int, int]:
        """How many of its ids a text has, or else how many of its other values."""
        if ids := len(self.ids.intersection(words)):
            return ids, 0
        names = Phrases({words_of(v): v for v in self.record.fields.values() if _is_name(v)})
        return 0, len({span.value for span in names.find(words)})

    @cached_property
    def ids(self) -> frozenset[str]:
        # Neither an address, a date nor a phone number is one.
        codes = (
            value
            for key, value in self.record.fields.items()
            if key == PLAIN_TEXT or (" " not in value and value.count("-") < 2)
        )
        return frozenset(
            word
            for code in codes
            for word in words_of(code)
            if len(word) >= _SHORTEST_ID and word.isalnum() and not word.isalpha()
        )

    @cached_property
    def _names(self) -> Phrases[tuple[int, tuple[int, ...]]]:
        owners: dict[str, list[int]] = {}
        for place in range(len(self.result)):
            for value in self._spellings(self.result.own(place)):
                owners.setdefault(value, []).append(place)
        return Phrases(
            {
                words_of(value): (len(value), tuple(places))
                for value, places in owners.items()
                if len(places) < len(self.result) and _is_name(value)
            }
        )

    def _spellings(self, fields: Fields) -> set[str]:
        return {text for key, value in fields.items() for text in self._spell(key, value)}


class LookUps:
    """A newer result takes the place of any like it, whole, unless the customer goes back."""

    def __init__(self, spell: Spell, known_keys: Set[str] | None) -> None:
        self._spell = spell
        self._known_keys = known_keys
        self._live: list[_LookUp] = []  # newest first
        self._kept: deque[_LookUp] = deque(maxlen=_MOST_KEPT)
        self._latest: list[_LookUp] = []  # results that follow one another count as one
        self._age, self._is_answered, self._is_open = Age.UNANSWERED, False, False

    def __bool__(self) -> bool:
        return bool(self._live)

    def in_view(self) -> tuple[InView, ...]:
        """Newest first."""
        return tuple(
            InView(
                each.result,
                self._age if each in self._latest else Age.EARLIER,
                each.record,
                each.next_place(),
            )
            for each in self._live
        )

    def items_named_by(self, words: Words) -> list[Record]:
        """Of each list, the item that a text names better than any other, if there is one."""
        items = []
        for each in self._live:
            best = each.naming_scores(words).most_common(2)
            if best and (len(best) == 1 or best[0][1] > best[1][1]):
                items.append(each.result.record(best[0][0]))
        return items

    def add(self, result: Result, request: Words, withdrawn: Set[str]) -> None:
        """`request` is the customer's last message, and `withdrawn` the ids that they corrected."""
        new = _LookUp(result, self._spell)
        if withdrawn and not withdrawn.isdisjoint(new.ids):
            return
        for earlier in self._live:
            new.go_on_from(earlier)
        new.turn_to_named(request, is_request=True)
        self._kept.appendleft(new)
        if not self._is_open:
            self._latest = []
        self._age, self._is_answered, self._is_open = Age.UNANSWERED, False, True
        rivals = (each for each in self._latest if each in self._live and each.is_like(new))
        if not any(each.named_by(request) > new.named_by(request) for each in rivals):
            self._bring_up(new)

    def hear_assistant(self, words: Words) -> None:
        self._is_answered, self._is_open = True, False
        for each in self._live:
            each.turn_to_named(words)
            each.stated.add(each.place)

    def hear_customer(self, words: Words) -> None:
        self._is_open = False
        if self._is_answered:
            self._age = Age.LATEST
        for each in self._live:
            each.turn_to_named(words)
        if named := next((each for each in self._kept if not each.ids.isdisjoint(words)), None):
            self._latest = [each for each in self._latest if named in self._latest]
            self._age, self._is_answered = Age.UNANSWERED, False
            self._bring_up(named)

    def _bring_up(self, new: _LookUp) -> None:
        live = [each for each in self._live if each is not new and not each.is_like(new)]
        if not new.result.tool and self._may_be_about_any(new):
            live = [each for each in live if each in self._latest]
        self._live = [new, *live][:_MOST_LIVE]
        self._latest.append(new)

    def _may_be_about_any(self, new: _LookUp) -> bool:
        """An error or an empty answer does not say what it is about."""
        unknown = new.keys - (self._known_keys or new.keys)
        return len(new.keys) < 2 or any(says_something(k, new.record.fields[k]) for k in unknown)


def _is_name(value: str) -> bool:
    """ "Is it expensive?" names no record, even if only one is."""
    return len(value) >= _SHORTEST_NAME and not (value.isalpha() and value.islower())
