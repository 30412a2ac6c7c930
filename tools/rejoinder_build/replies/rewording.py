"""Tells when a logged turn is another reply, filled in or slightly reworded."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from rejoinder.text.placeholders import PLACEHOLDER
from rejoinder.text.spans import Words, words_of
from rejoinder_build.replies.templates import SLOT, Binding, Template
from rejoinder_build.vocabulary import frequent_words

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


def frame_of_answer(text: str) -> Words:
    fixed = PLACEHOLDER.split(text)[::3]
    return tuple(word for part in fixed for word in (SLOT, *words_of(part)))[1:]


def similar_frames(frames: Sequence[Words], targets: Sequence[Words]) -> Iterator[list[int]]:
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


class Aligner:
    def __init__(self, language: str) -> None:
        self._grammar = frozenset(frequent_words(language, _GRAMMAR_WORDS))
        self._plain = frozenset(frequent_words(language, _PLAIN_WORDS))

    def closest(
        self, template: Template, targets: Mapping[int, Words], is_established: bool
    ) -> tuple[int, list[Binding | None]] | None:
        """The target that this template is a wording of, and the origins of that target's slots."""
        # What looks like a slot may be fixed in the target: "Your booking is confirmed".
        literal = {use.words for use in template.uses} if targets and template.bindings else set()
        frames = [template.frame, *(literal if len(literal) == 1 else ())]
        found = [
            (*aligned, number)
            for number, target in targets.items()
            for frame in frames
            if (aligned := self._align(template, frame, target, is_established))
        ]
        if not found:
            return None
        _, alignment, number = min(found, key=lambda each: (each[0], each[1].count(None)))
        return number, [None if slot is None else template.bindings[slot] for slot in alignment]

    def _align(
        self, template: Template, frame: Words, target: Words, is_established: bool
    ) -> tuple[int, Alignment] | None:
        """How many words differ, and how the slots line up. None if it is another reply.

        Wording that `is_established` in its own right is presumably meant, so less may differ.
        """
        fixed, use = len(target) - target.count(SLOT), template.uses[0]
        slot_numbers = {
            place: frame[:place].count(SLOT) for place, w in enumerate(frame) if w == SLOT
        }
        changes, alignment = 0, list[int | None]()
        for tag, i, i_end, j, j_end in SequenceMatcher(None, frame, target, False).get_opcodes():
            own, other = frame[i:i_end], target[j:j_end]
            if tag == "equal":
                alignment += [slot_numbers[p] for p in range(i, i_end) if p in slot_numbers]
            elif SLOT in other:
                is_value = fixed >= _TELLING_LENGTH or set(own) <= use.names | use.mentioned
                if not (is_value and 0 < len(own) <= _SLOT_WORDS * other.count(SLOT)):
                    return None
                alignment += [None] * other.count(SLOT)
                changes += len(other) - other.count(SLOT)
            elif self._changes_meaning(own, other, use.names, is_established):
                return None
            else:
                changes += max(len(own), len(other))
        return (changes, alignment) if fixed and changes <= _CHANGED_SHARE * fixed else None

    def _changes_meaning(
        self, own: Words, other: Words, names: frozenset[str], is_established: bool
    ) -> bool:
        differing = {*own, *other}
        has_number = any(map(str.isdecimal, "".join(differing)))
        if SLOT in own or has_number or any(map(_POLAR.fullmatch, differing)):
            return True
        if SequenceMatcher(None, "".join(own), "".join(other)).ratio() >= _RESPELT:
            return False
        harmless = self._grammar if own and other else self._plain
        return not names.isdisjoint(own) or (is_established and not differing <= harmless)
