"""Tells when a logged wording is an approved answer, filled in or slightly reworded."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from rejoinder.release.catalogue import Entry
from rejoinder.release.rules import ValueSource
from rejoinder.text.placeholders import names_in
from rejoinder.text.spans import Words, words_of
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.replies.wordings import SLOT, Wording, frame_of, pieces_of
from rejoinder_build.vocabulary import Codes, frequent_words

_LEAST_BINDING_USES = 2
_CHANGED_SHARE = 0.25  # of a reply's words
_SLOT_WORDS = 6  # the longest value from an unknown place
_TELLING_LENGTH = 8  # words: with this many fixed ones, any others in a slot must be its value
# A language's commonest words: the first may be swapped for one another, the rest added or lost.
_GRAMMAR_WORDS, _PLAIN_WORDS = 150, 1000
_RESPELT = 0.9  # the likeness of two spellings of one word
_CANDIDATES = 4
_ROWS_AT_ONCE = 2000
# One of these is enough to turn a reply into its opposite.
_POLAR = re.compile(
    "no|not|t|never|nothing|none|cannot|without|unable|yes|on|off|up|down|in|out|before|after"
    "|more|less|nicht|keine?|pas|non|nunca|não|不|没|无|别|未"
)

# For each slot of the other reply, the turn's slot that stands there, if one does.
Alignment = list[int | None]


def _similar_frames(frames: Sequence[Words], targets: Sequence[Words]) -> Iterator[list[int]]:
    """For each frame, the few targets that have the largest share of their words in it."""
    if not any(targets):
        yield from ([] for _ in frames)
        return
    vectoriser = CountVectorizer(analyzer=list, binary=True, dtype=np.float32)
    known = vectoriser.fit_transform(targets)
    sizes = np.asarray(known.sum(1)).ravel()
    for start in range(0, len(frames), _ROWS_AT_ONCE):
        some = frames[start : start + _ROWS_AT_ONCE]
        shared = (vectoriser.transform(some) @ known.T).toarray()
        likeness = shared / (sizes + np.array([[len(set(each))] for each in some]) - shared + 1e-6)
        for own, row in zip(likeness, shared, strict=True):
            close = np.flatnonzero(row >= 0.6 * sizes)
            yield close[(-own[close]).argsort(stable=True)[:_CANDIDATES]].tolist()


class Macros:
    def __init__(
        self,
        entries: Sequence[Entry],
        logged_as: Mapping[str, Sequence[str]],
        languages: Codes,
        is_usable: Callable[[Wording, ValueSource], bool],
    ) -> None:
        """`logged_as` has, by id, the wordings that a row of the review sheet stood for."""
        self._is_usable, self._reviewed = is_usable, {key for key, own in logged_as.items() if own}
        self._targets = [
            (entry, text)
            for entry in entries
            for text in (entry.text, *logged_as.get(entry.id, ()))
        ]
        self._frames = [frame_of(pieces_of(text)) for _, text in self._targets]
        self._grammar = frozenset(frequent_words(languages, _GRAMMAR_WORDS))
        self._plain = frozenset(frequent_words(languages, _PLAIN_WORDS))

    def absorb(self, wordings: Sequence[Wording]) -> list[Wording]:
        """The answers that some of these are wordings of, and the rest, by `rank`."""
        ways: defaultdict[str, list[tuple[dict[str, ValueSource], Wording]]] = defaultdict(list)
        entries, others = {}, []
        close = _similar_frames([wording.frame for wording in wordings], self._frames)
        for wording, numbers in zip(wordings, close, strict=True):
            if wording.is_established:  # it needs no approval, and is the commoner wording
                numbers = [n for n in numbers if self._targets[n][0].id not in self._reviewed]
            if not (found := self._closest(wording, numbers)):
                others.append(wording)
                continue
            (entry, text), sources = self._targets[found[0]], found[1]
            bound = {
                name: source
                for name, source in zip(names_in(text), sources, strict=True)
                if source and name in names_in(entry.text) and self._is_usable(wording, source)
            }
            entries[entry.id] = entry
            ways[entry.id].append((bound, wording))
        found_answers = [w for key, own in ways.items() for w in _filled(entries[key], own)]
        for wording in found_answers:
            wording.is_reviewed = bool(wording.entry and wording.entry.id in self._reviewed)
        return sorted([*found_answers, *others], key=lambda wording: wording.rank)

    def _closest(
        self, wording: Wording, numbers: Sequence[int]
    ) -> tuple[int, list[ValueSource | None]] | None:
        """The target that this is a wording of, and the sources of that target's slots."""
        # What looks like a slot may be fixed in the target: "Your booking is confirmed".
        readings = [wording.pieces]
        for own in ([s.explained for s in wording.said], [(s.text,) for s in wording.said]):
            readings += own[:1] if numbers and len(set(map(frame_of, own))) == 1 else ()
        found = [
            (*aligned, number, pieces)
            for number in numbers
            for pieces in dict.fromkeys(readings)
            if (aligned := self._align(wording, frame_of(pieces), self._frames[number]))
        ]
        if not found:
            return None
        _, alignment, number, pieces = min(found, key=lambda each: (each[0], each[1].count(None)))
        sources = [piece for piece in pieces if isinstance(piece, ValueSource)]
        return number, [None if slot is None else sources[slot] for slot in alignment]

    def _align(self, wording: Wording, frame: Words, target: Words) -> tuple[int, Alignment] | None:
        """How many words differ, and how the slots line up. None if it is another reply."""
        fixed, heard = len(target) - target.count(SLOT), wording.uses[0].heard
        names = set(words_of(wording.said[0].text)) - set(wording.frame)
        slot_numbers = {
            place: frame[:place].count(SLOT) for place, w in enumerate(frame) if w == SLOT
        }
        changes, alignment = 0, list[int | None]()
        for tag, i, i_end, j, j_end in SequenceMatcher(None, frame, target, False).get_opcodes():
            own, other = frame[i:i_end], target[j:j_end]
            if tag == "equal":
                alignment += [slot_numbers[p] for p in range(i, i_end) if p in slot_numbers]
            elif SLOT in other:
                is_value = fixed >= _TELLING_LENGTH or set(own) <= {SLOT, *names, *heard}
                if not (is_value and 0 < len(own) <= _SLOT_WORDS * other.count(SLOT)):
                    return None
                alignment += [None] * other.count(SLOT)
                changes += len(other) - other.count(SLOT)
            elif self._changes_meaning(own, other, names, wording.is_established):
                return None
            else:
                changes += max(len(own), len(other))
        return (changes, alignment) if fixed and changes <= _CHANGED_SHARE * fixed else None

    def _changes_meaning(self, own: Words, other: Words, names: set[str], is_meant: bool) -> bool:
        """Wording that several customers were sent `is_meant`, so less of it may differ."""
        differing = {*own, *other}
        has_number = any(map(str.isdecimal, "".join(differing)))
        if SLOT in own or has_number or any(map(_POLAR.fullmatch, differing)):
            return True
        if SequenceMatcher(None, "".join(own), "".join(other)).ratio() >= _RESPELT:
            return False
        harmless = self._grammar if own and other else self._plain
        return not names.isdisjoint(own) or (is_meant and not differing <= harmless)


def _filled(
    entry: Entry, ways: Sequence[tuple[dict[str, ValueSource], Wording]]
) -> Iterator[Wording]:
    """One for each way of filling it. A slot that had a rare or unknown source takes its usual."""
    support: defaultdict[str, Counter[ValueSource]] = defaultdict(Counter)
    for bound, wording in ways:
        for name, source in bound.items():
            support[name][source] += len(wording.said)
    filled: dict[tuple[ValueSource, ...], Wording] = {}
    for own, wording in ways:
        bound = {}
        for name, counts in support.items():
            usual, most = counts.most_common(1)[0]
            source = own.get(name, usual)
            # A review sheet's placeholders are named after their fields, which is proof enough.
            if most >= _LEAST_BINDING_USES or name.endswith(usual.key.rpartition(".")[2]):
                bound[name] = source if counts[source] >= MIN_CUSTOMERS else usual
        filled.setdefault(tuple(bound.values()), Wording([], entry, bound)).said += wording.said
    return iter(filled.values())
