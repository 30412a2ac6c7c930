"""Turns and sentences as wordings: the same words, around values from the same places."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from rejoinder.release.catalogue import Entry
from rejoinder.release.rules import ValueSource
from rejoinder.retrieval.transcript import spoken
from rejoinder.text.addressing import without_name
from rejoinder.text.placeholders import AGENT_NAME, PLACEHOLDER
from rejoinder.text.records import placeholder_name
from rejoinder.text.spans import Words, words_of
from rejoinder.text.splitting import sentence_starts
from rejoinder_build.replies.field_slots import Slot
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.replies.uses import Use

SLOT = "{}"  # a value, among the words of a frame

_STRAY_SPACE = re.compile(r" ++(?=[,.!?]++(?:\s|$))|(?<=\S ) ++")
_STRAY_IN_FRENCH = re.compile(r" ++(?=[,.]++(?:\s|$))|(?<=\S ) ++")

Pieces = tuple[str | ValueSource, ...]


class Utterance(NamedTuple):
    """A turn, or one sentence of it."""

    use: Use
    pieces: Pieces
    text: str  # with its values
    unexplained: frozenset[ValueSource]  # the sources that this conversation does not bear out
    explained: Pieces  # with those left as words
    gap: str = " "  # what came before it


@dataclass(eq=False)
class Wording:
    said: list[Utterance] = field(default_factory=list)
    # An approved answer, with the source of each placeholder that the logs show.
    entry: Entry | None = None
    bound: dict[str, ValueSource] = field(default_factory=dict)
    is_reviewed: bool = False  # that answer is a row of the review sheet

    @property
    def is_macro(self) -> bool:
        return bool(self.entry) and not self.is_reviewed

    @property
    def rank(self) -> int:
        """A macro is the desk's own wording. A reviewed row only fills in where there is none."""
        return 0 if self.is_macro else 2 if self.is_reviewed else 1

    @cached_property
    def pieces(self) -> Pieces:
        """In its commonest spelling."""
        if self.entry:
            return tuple(
                self.bound.get(piece.key, piece) if isinstance(piece, ValueSource) else piece
                for piece in pieces_of(self.entry.text)
            )
        spellings = Counter(_respaced(each.pieces, each.use.locale) for each in self.said)
        return max(spellings, key=lambda pieces: (spellings[pieces], _is_tidy(pieces)))

    @cached_property
    def sources(self) -> list[ValueSource]:
        return [piece for piece in self.pieces if isinstance(piece, ValueSource)]

    @cached_property
    def frame(self) -> Words:
        return frame_of(self.pieces)

    @cached_property
    def uses(self) -> list[Use]:
        return [each.use for each in self.said]

    @cached_property
    def customers(self) -> int:
        return len({use.customer for use in self.uses})

    @property
    def is_established(self) -> bool:
        """Whether enough customers were sent all of it."""
        return self.customers >= MIN_CUSTOMERS

    @cached_property
    def is_tidy(self) -> bool:
        return _is_tidy(self.pieces)


def pieces_of(text: str) -> Pieces:
    """Of a text that already has placeholders. They are taken for variables."""
    pieces: list[str | ValueSource] = []
    end = 0
    for match in PLACEHOLDER.finditer(text) if "{" in text else ():
        pieces += text[end : match.start()], ValueSource("variable", match[1] or match[2])
        end = match.end()
    return tuple(filter(None, [*pieces, text[end:]]))


def frame_of(pieces: Pieces) -> Words:
    return tuple(
        w for p in pieces for w in ((SLOT,) if isinstance(p, ValueSource) else words_of(p))
    )


def as_spoken(pieces: Pieces) -> str:
    """As the encoders read it, and as they read a turn that has these values."""
    return "".join(p if isinstance(p, str) else spoken(subject_of(p)) for p in pieces)


def subject_of(source: ValueSource) -> str:
    return source.key.partition(" ")[0] if source.kind == "typed" else source.key


def template_of(
    pieces: Pieces, variables: Container[str]
) -> tuple[str, dict[str, list[ValueSource]]]:
    """The text with its placeholders, and their sources. `variables` are those of the logs."""
    names: dict[ValueSource, str] = {}
    for place, source in enumerate(pieces):
        if isinstance(source, ValueSource) and source not in names:
            name = stem = _name_for(pieces, place, source, variables)
            while name in names.values():
                name = f"{stem}_{len(names) + 1}" if name == stem else f"{name}_"
            names[source] = name
    text = "".join(piece if isinstance(piece, str) else f"{{{names[piece]}}}" for piece in pieces)
    sources = {name: [source] for source, name in names.items()}
    if AGENT_NAME in sources:
        sources[AGENT_NAME].append(ValueSource("variable", "agent"))
    return text, sources


def is_address(pieces: Pieces, place: int) -> bool:
    """Whether this value is the name by which the customer is addressed."""
    source = pieces[place]
    if isinstance(source, str) or source.kind == "field":
        return False
    around = "".join(
        SLOT if n == place else p if isinstance(p, str) else "x" for n, p in enumerate(pieces)
    )
    return "name" in source.key.lower() and without_name(around, SLOT) is not None


def _name_for(pieces: Pieces, place: int, source: ValueSource, variables: Container[str]) -> str:
    kind, key, *_ = source
    if kind == "typed":
        return "name" if is_address(pieces, place) else f"typed_{subject_of(source)}"
    if kind == "variable":
        return key
    # A variable wins over a field, so the customer's name must not share a product's placeholder.
    if key == "name" or key in variables:
        return f"result.{key}"
    return placeholder_name(key)


def whole_turn(use: Use, slots: Sequence[Slot]) -> Utterance:
    return _said(use, slots, 0, len(use.turn.text))


def sentences_of(use: Use, slots: Sequence[Slot]) -> Iterator[Utterance]:
    text = use.turn.text
    inside = {place for slot in slots for place in range(slot.start + 1, slot.end)}
    starts = [start for start in sentence_starts(text) if start not in inside]
    waiting = list(reversed(slots))
    for start, stop in zip(starts, [*starts[1:], len(text)], strict=True):
        own = []
        while waiting and waiting[-1].start < stop:
            own.append(waiting.pop())
        sentence = text[start:stop].rstrip()
        gap = text[len(text[:start].rstrip()) : start] if start else " "
        yield _said(use, own, start, start + len(sentence))._replace(gap=gap)


def _said(use: Use, slots: Sequence[Slot], start: int, stop: int) -> Utterance:
    text = use.turn.text

    def around(values: Iterable[Slot]) -> Pieces:
        pieces, end = list[str | ValueSource](), start
        for slot in values:
            pieces += *pieces_of(text[end : slot.start]), slot.source
            end = slot.end
        return (*pieces, *pieces_of(text[end:stop]))

    pieces, unexplained = around(slots), frozenset(s.source for s in slots if not s.is_explained)
    explained = around(s for s in slots if s.is_explained) if unexplained else pieces
    return Utterance(use, pieces, text[start:stop], unexplained, explained)


def wordings_of(said: Iterable[Utterance]) -> list[Wording]:
    """Commonest first. Letter case and punctuation make no difference, but a currency sign does."""
    wordings: dict[object, Wording] = {}
    for each in said:
        sources = tuple(piece for piece in each.pieces if isinstance(piece, ValueSource))
        signs = frozenset(c for c in set(each.text) if unicodedata.category(c) == "Sc")
        key = frame_of(each.pieces) or each.text, sources, signs
        wordings.setdefault(key, Wording()).said.append(each)
    return sorted(wordings.values(), key=lambda wording: -len(wording.said))


def _respaced(pieces: Pieces, locale: str) -> Pieces:
    """Without the stray spaces of "Hello ,  there !"."""
    stray = _STRAY_IN_FRENCH if locale == "fr" else _STRAY_SPACE
    return tuple(stray.sub("", piece) if isinstance(piece, str) else piece for piece in pieces)


def _is_tidy(pieces: Pieces) -> bool:
    """It starts and ends as a sentence does, so that another can stand beside it."""
    first, last = pieces[0], pieces[-1]
    is_closed = isinstance(last, str) and not last[-1].isalnum() and last[-1] != ","
    return is_closed and not (isinstance(first, str) and first[0].islower())
