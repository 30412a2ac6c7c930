"""Tells when a logged wording is an approved answer, filled in or slightly reworded.

Such a wording counts for the answer, and shows which field fills each of its placeholders. A change
of a number, a name or a word such as "not" is never a slight rewording.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import product
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from rejoinder.release.catalogue import Entry
from rejoinder.release.rules import ValueSource
from rejoinder.text.placeholders import names_in
from rejoinder.text.spans import Words, words_of
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.replies.wordings import SLOT, Pieces, Wording, frame_of, pieces_of, sources_in
from rejoinder_build.vocabulary import Codes, frequent_words

_LEAST_BINDING_USES = 2  # the uses that must show a placeholder's source
_MOST_CHANGED_SHARE = 0.25  # of an answer's fixed words
_MOST_SLOT_WORDS = 6  # the longest value of unknown origin that may stand in a placeholder
# Once this many fixed words match, any other words in a placeholder's place are its value.
_DISTINCTIVE_LENGTH = 8
_GRAMMAR_WORDS = 150  # a language's commonest words may be swapped for one another
_PLAIN_WORDS = 1000  # and these may be added or left out
_SAME_WORD_RATIO = 0.9  # difflib's ratio from which two spellings are the same word
# A wording is aligned only with a few answers, and must have this share of the words of each.
_CANDIDATES = 4
_LEAST_SHARED_WORDS = 0.6
_ROWS_AT_ONCE = 2000
# One of these is enough to turn a reply into its opposite.
_POLAR = re.compile(
    "no|not|t|never|nothing|none|cannot|without|unable|yes|on|off|up|down|in|out|before|after"
    "|more|less|nicht|keine?|pas|non|nunca|não|不|没|无|别|未"
)

Binding = dict[str, ValueSource]  # the source of each placeholder, by its name


class _Target(NamedTuple):
    """An approved answer, in its own words or in those that a row of the review sheet stood for."""

    entry: Entry
    text: str
    frame: Words


class _Alignment(NamedTuple):
    changed_words: int
    # For each placeholder of the target, the source of the value that stands there, if it is known.
    sources: list[ValueSource | None]


def _similar_frames(frames: Sequence[Words], targets: Sequence[Words]) -> Iterator[list[int]]:
    """For each frame, the numbers of the few targets that are most like it, by Jaccard's index."""
    if not any(targets):
        yield from ([] for _ in frames)
        return
    vectoriser = CountVectorizer(analyzer=list, binary=True, dtype=np.float32)
    known = vectoriser.fit_transform(targets)
    sizes = np.asarray(known.sum(1)).ravel()
    for start in range(0, len(frames), _ROWS_AT_ONCE):
        some = frames[start : start + _ROWS_AT_ONCE]
        shared = (vectoriser.transform(some) @ known.T).toarray()
        own_sizes = np.array([[len(set(frame))] for frame in some])
        likeness = shared / (sizes + own_sizes - shared + 1e-6)
        for own_likeness, own_shared in zip(likeness, shared, strict=True):
            close = np.flatnonzero(own_shared >= _LEAST_SHARED_WORDS * sizes)
            order = (-own_likeness[close]).argsort(stable=True)
            yield close[order[:_CANDIDATES]].tolist()


class Macros:
    def __init__(
        self,
        entries: Sequence[Entry],
        logged_as: Mapping[str, Sequence[str]],
        languages: Codes,
        is_usable: Callable[[Wording, ValueSource], bool],
    ) -> None:
        """`logged_as` has, by id, the wordings that a row of the review sheet stood for."""
        self._is_usable = is_usable
        self._reviewed = {key for key, wordings in logged_as.items() if wordings}
        self._targets = []
        for entry in entries:
            for text in (entry.text, *logged_as.get(entry.id, ())):
                self._targets.append(_Target(entry, text, frame_of(pieces_of(text))))
        self._grammar = frozenset(frequent_words(languages, _GRAMMAR_WORDS))
        self._plain = frozenset(frequent_words(languages, _PLAIN_WORDS))

    def absorb(self, wordings: Sequence[Wording]) -> list[Wording]:
        """Replaces the wordings of approved answers with those answers, and sorts all by `rank`."""
        entries = {}
        fillings: defaultdict[str, list[tuple[Binding, Wording]]] = defaultdict(list)
        others = []
        frames = [wording.frame for wording in wordings]
        similar = _similar_frames(frames, [target.frame for target in self._targets])
        for wording, numbers in zip(wordings, similar, strict=True):
            targets = [self._targets[number] for number in numbers]
            if wording.is_established:  # it needs no approval, and is commoner than a reviewed row
                targets = [target for target in targets if target.entry.id not in self._reviewed]
            if closest := self._closest(wording, targets):
                target, alignment = closest
                entries[target.entry.id] = target.entry
                binding = self._binding(wording, target, alignment)
                fillings[target.entry.id].append((binding, wording))
            else:
                others.append(wording)
        answers = []
        for key, entry in entries.items():
            answers += _filled(entry, fillings[key], is_reviewed=key in self._reviewed)
        return sorted(answers + others, key=lambda wording: wording.rank)

    def _binding(self, wording: Wording, target: _Target, alignment: _Alignment) -> Binding:
        binding = {}
        for name, source in zip(names_in(target.text), alignment.sources, strict=True):
            if source and name in names_in(target.entry.text) and self._is_usable(wording, source):
                binding[name] = source
        return binding

    def _closest(
        self, wording: Wording, targets: Sequence[_Target]
    ) -> tuple[_Target, _Alignment] | None:
        """The target with the fewest changed words, and then the fewest unexplained values."""
        if not targets:
            return None
        found = []
        for target, pieces in product(targets, _readings(wording)):
            if alignment := self._align(wording, pieces, target.frame):
                found.append((target, alignment))

        def cost(option: tuple[_Target, _Alignment]) -> tuple[int, int]:
            _, alignment = option
            return alignment.changed_words, alignment.sources.count(None)

        return min(found, key=cost, default=None)

    def _align(self, wording: Wording, pieces: Pieces, target: Words) -> _Alignment | None:
        """Lines up one reading of a wording with a target. None if it is another reply."""
        frame = frame_of(pieces)
        slot_places = [place for place, word in enumerate(frame) if word == SLOT]
        source_at = dict(zip(slot_places, sources_in(pieces), strict=True))
        fixed_words = len(target) - target.count(SLOT)
        value_words = set(words_of(wording.said[0].text)) - set(wording.frame)
        changed_words = 0
        sources: list[ValueSource | None] = []
        matcher = SequenceMatcher(None, frame, target, autojunk=False)
        for tag, start, end, target_start, target_end in matcher.get_opcodes():
            own = frame[start:end]
            other = target[target_start:target_end]
            slots = other.count(SLOT)
            if tag == "equal":
                sources += [source_at[place] for place in range(start, end) if place in source_at]
            elif slots:
                was_heard = set(own) <= {SLOT, *value_words, *wording.uses[0].heard}
                is_value = was_heard or fixed_words >= _DISTINCTIVE_LENGTH
                if not (is_value and 0 < len(own) <= _MOST_SLOT_WORDS * slots):
                    return None
                sources += [None] * slots
                changed_words += len(other) - slots
            elif self._changes_meaning(own, other, value_words, wording.is_established):
                return None
            else:
                changed_words += max(len(own), len(other))
        if not fixed_words or changed_words > _MOST_CHANGED_SHARE * fixed_words:
            return None
        return _Alignment(changed_words, sources)

    def _changes_meaning(
        self, own: Words, other: Words, value_words: set[str], is_established: bool
    ) -> bool:
        """Whether writing the words `own` in place of `other` makes a different reply."""
        differing = {*own, *other}
        has_number = any(map(str.isdecimal, "".join(differing)))
        if SLOT in own or has_number or any(map(_POLAR.fullmatch, differing)):
            return True
        if SequenceMatcher(None, "".join(own), "".join(other)).ratio() >= _SAME_WORD_RATIO:
            return False
        if not value_words.isdisjoint(own):
            return True
        # A change that several customers were sent is deliberate, so only common words may differ.
        harmless = self._grammar if own and other else self._plain
        return is_established and not differing <= harmless


def _readings(wording: Wording) -> list[Pieces]:
    """The wording itself, and the same with values that never vary put back as words.

    What looks like a value may be fixed in an answer, as in "Your booking is confirmed".
    """
    with_explained_values = [said.explained for said in wording.said]
    with_no_values: list[Pieces] = [(said.text,) for said in wording.said]
    readings = [wording.pieces]
    for versions in (with_explained_values, with_no_values):
        is_unvarying = len({frame_of(pieces) for pieces in versions}) == 1
        if is_unvarying and versions[0] not in readings:
            readings.append(versions[0])
    return readings


def _filled(
    entry: Entry, fillings: Sequence[tuple[Binding, Wording]], is_reviewed: bool
) -> list[Wording]:
    """A wording for each way of filling an answer. A rare or unknown source becomes the usual."""
    support: defaultdict[str, Counter[ValueSource]] = defaultdict(Counter)
    for binding, wording in fillings:
        for name, source in binding.items():
            support[name][source] += len(wording.said)
    filled: dict[tuple[ValueSource, ...], Wording] = {}
    for binding, wording in fillings:
        bound = {}
        for name, counts in support.items():
            [(usual, usual_count)] = counts.most_common(1)
            source = binding.get(name, usual)
            # A review sheet's placeholders are named after their fields, so one use is enough.
            is_named_after_it = name.endswith(usual.key.rpartition(".")[2])
            if usual_count >= _LEAST_BINDING_USES or is_named_after_it:
                bound[name] = source if counts[source] >= MIN_CUSTOMERS else usual
        answer = filled.setdefault(tuple(bound.values()), Wording([], entry, bound, is_reviewed))
        answer.said += wording.said
    return list(filled.values())
