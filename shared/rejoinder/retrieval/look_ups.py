"""Which records a conversation is about. A reply may state these, and no others."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence, Set
from typing import NamedTuple

from rejoinder.lazy import cached_property
from rejoinder.release.rules import Age
from rejoinder.text.records import ARGUMENTS, PLAIN_TEXT, Fields, Record, Result, says_something
from rejoinder.text.spans import Phrases, Words, words_of

_MOST_LIVE = 8  # results that a reply may state
_MOST_KEPT = 40  # results that the customer may go back to
# In characters. Shorter ones turn up in a text by chance.
_SHORTEST_NAME = 3
_SHORTEST_ID = 4

Spell = Callable[[str, str], Iterable[str]]  # from a key and a value, the ways of writing it


class InView(NamedTuple):
    """Where a conversation stands with one result."""

    result: Result
    age: Age
    record: Record  # the one under discussion
    next_place: int | None  # of a list: that of the first item which has not come up

    def kept_to(self, items: Sequence[Record]) -> "InView":
        """Within one turn, every sentence is about the item of a list that the first one stated."""
        if len(self.result) < 2:
            return self
        for place in range(len(self.result)):
            own = self.result.own(place).items()
            if any(own <= item.fields.items() for item in items):
                return self._replace(record=self.result.record(place), next_place=place)
        return self


class _LookUp:
    def __init__(self, result: Result, spell: Spell) -> None:
        self.result = result
        self._spell = spell
        self.place = 0  # of the item under discussion
        self.record = result.record(0)
        self.stated: set[int] = set()  # the places of the items that the agent has reported
        self.keys = {key for key in self.record.fields if not key.startswith(f"{ARGUMENTS}.")}

    def is_like(self, other: "_LookUp") -> bool:
        """Whether they are about the same sort of thing: one tool's, or with mostly one shape."""
        if self.result.tool and self.result.tool == other.result.tool:
            return True
        return 2 * len(self.keys & other.keys) > min(len(self.keys), len(other.keys))

    def go_on_from(self, earlier: "_LookUp") -> None:
        """A new search can return what has already been offered."""
        if len(self.result) < 2 or not self.is_like(earlier):
            return
        offered = [earlier.result.own(place) for place in sorted(earlier.stated)[:_MOST_LIVE]]
        for place in range(len(self.result)):
            if self.result.own(place) in offered:
                self.stated.add(place)
        self._turn_to(self.next_place() or 0)

    def next_place(self) -> int | None:
        for place in range(self.place, len(self.result)):
            if place not in self.stated:
                return place
        return None

    def turn_to_named(self, words: Words, is_request: bool = False) -> None:
        """Of a list, discuss the record that a text names best. A tie leaves things as they are."""
        if len(self.result) < 2:
            return
        scores = self.naming_scores(words)
        if is_request and not scores:  # any word of a request can name a hit
            said = set(words)
            for place in range(len(self.result)):
                values = self.result.own(place).values()
                scores[place] = sum(value.isalpha() and value.lower() in said for value in values)
        best = max(scores.values(), default=0)
        if not best:
            return
        for preferred in (self.place, self.next_place(), *sorted(scores)):
            if preferred is not None and scores[preferred] == best:
                self._turn_to(preferred)
                return

    def _turn_to(self, place: int) -> None:
        self.place = place
        self.record = self.result.record(place)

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
        values = filter(_is_name, self.record.fields.values())
        names = Phrases({words_of(value): value for value in values})
        return 0, len({span.value for span in names.find(words)})

    @cached_property
    def ids(self) -> frozenset[str]:
        ids: set[str] = set()
        for key, value in self.record.fields.items():
            # Spaces or two hyphens make a value an address, a date or a phone number.
            if key == PLAIN_TEXT or (" " not in value and value.count("-") < 2):
                ids.update(filter(_is_id, words_of(value)))
        return frozenset(ids)

    @cached_property
    def _names(self) -> Phrases[tuple[int, tuple[int, ...]]]:
        """The values that tell a list's items apart, each with its length and its items' places."""
        owners: dict[str, list[int]] = {}
        for place in range(len(self.result)):
            for value in self._spellings(self.result.own(place)):
                owners.setdefault(value, []).append(place)
        names = {}
        for value, places in owners.items():
            if len(places) < len(self.result) and _is_name(value):
                names[words_of(value)] = len(value), tuple(places)
        return Phrases(names)

    def _spellings(self, fields: Fields) -> set[str]:
        spellings: set[str] = set()
        for key, value in fields.items():
            spellings.update(self._spell(key, value))
        return spellings


class LookUps:
    """A newer result takes the place of any like it, whole, unless the customer goes back."""

    def __init__(self, spell: Spell, known_keys: Set[str] | None) -> None:
        self._spell = spell
        self._known_keys = known_keys
        self._live: list[_LookUp] = []  # newest first
        self._kept: deque[_LookUp] = deque(maxlen=_MOST_KEPT)
        self._latest: list[_LookUp] = []  # results that follow one another count as one
        self._age = Age.UNANSWERED  # of the latest results
        self._is_answered = False
        self._follows_result = False

    def __bool__(self) -> bool:
        return bool(self._live)

    def has_lists(self) -> bool:
        return any(len(look_up.result) > 1 for look_up in self._live)

    def in_view(self) -> tuple[InView, ...]:
        """The results that a reply may state, newest first."""
        views = []
        for look_up in self._live:
            age = self._age if look_up in self._latest else Age.EARLIER
            views.append(InView(look_up.result, age, look_up.record, look_up.next_place()))
        return tuple(views)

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
        if not self._follows_result:
            self._latest = []
        self._follows_result = True
        self._mark_unanswered()
        # Of like results that come together, the one that the request names is kept in view.
        rivals = (each for each in self._latest if each in self._live and each.is_like(new))
        if not any(each.named_by(request) > new.named_by(request) for each in rivals):
            self._bring_up(new)

    def hear_assistant(self, words: Words) -> None:
        self._is_answered = True
        self._follows_result = False
        for each in self._live:
            each.turn_to_named(words)
            each.stated.add(each.place)

    def hear_customer(self, words: Words) -> None:
        self._follows_result = False
        if self._is_answered:
            self._age = Age.LATEST
        for each in self._live:
            each.turn_to_named(words)
        for earlier in self._kept:
            if not earlier.ids.isdisjoint(words):
                self._go_back_to(earlier)
                break

    def _go_back_to(self, named: _LookUp) -> None:
        if named not in self._latest:
            self._latest = []
        self._mark_unanswered()
        self._bring_up(named)

    def _mark_unanswered(self) -> None:
        self._age = Age.UNANSWERED
        self._is_answered = False

    def _bring_up(self, new: _LookUp) -> None:
        live = [each for each in self._live if each is not new and not each.is_like(new)]
        if not new.result.tool and self._may_be_about_any(new):
            live = [each for each in live if each in self._latest]
        self._live = [new, *live][:_MOST_LIVE]
        self._latest.append(new)

    def _may_be_about_any(self, new: _LookUp) -> bool:
        """An error or an empty answer does not say what it is about, so it supersedes all."""
        unknown = new.keys - (self._known_keys or new.keys)
        fields = new.record.fields
        return len(new.keys) < 2 or any(says_something(key, fields[key]) for key in unknown)


def _is_id(word: str) -> bool:
    return len(word) >= _SHORTEST_ID and word.isalnum() and not word.isalpha()


def _is_name(value: str) -> bool:
    """A plain word is none: "Is it expensive?" names no record, even if only one is expensive."""
    return len(value) >= _SHORTEST_NAME and not (value.isalpha() and value.islower())
