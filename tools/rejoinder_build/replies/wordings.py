"""Turns and sentences as wordings: the same words, around values from the same sources.

A text is held as *pieces*, each either fixed text or the source of a value. Its *frame* is its
case-folded words, with `SLOT` in place of each value.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise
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
    explained: Pieces  # the pieces, with the unexplained values left as text
    gap: str = " "  # the white space before it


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
        """The lowest is preferred: a macro, then logged wording, then a row of the review sheet."""
        if self.is_macro:
            return 0
        return 2 if self.is_reviewed else 1

    @cached_property
    def pieces(self) -> Pieces:
        """The approved answer's pieces, or else those of the commonest spelling."""
        if self.entry:
            pieces = list(pieces_of(self.entry.text))
            for place, piece in enumerate(pieces):
                if isinstance(piece, ValueSource):
                    pieces[place] = self.bound.get(piece.key, piece)
            return tuple(pieces)
        spellings = Counter(_respaced(each.pieces, each.use.locale) for each in self.said)
        return max(spellings, key=lambda pieces: (spellings[pieces], _is_tidy(pieces)))

    @cached_property
    def sources(self) -> list[ValueSource]:
        return sources_in(self.pieces)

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


def utterances_of(wordings: Iterable[Wording]) -> list[Utterance]:
    return list(chain.from_iterable(wording.said for wording in wordings))


def uses_of(wordings: Iterable[Wording]) -> list[Use]:
    return list(chain.from_iterable(wording.uses for wording in wordings))


def pieces_of(text: str) -> Pieces:
    """Splits a text at the placeholders that it already has, and takes those for variables."""
    pieces: list[str | ValueSource] = []
    end = 0
    if "{" in text:
        for match in PLACEHOLDER.finditer(text):
            pieces.append(text[end : match.start()])
            pieces.append(ValueSource("variable", match[1] or match[2]))
            end = match.end()
    pieces.append(text[end:])
    return tuple(piece for piece in pieces if piece)


def sources_in(pieces: Pieces) -> list[ValueSource]:
    return [piece for piece in pieces if isinstance(piece, ValueSource)]


def frame_of(pieces: Pieces) -> Words:
    frame: list[str] = []
    for piece in pieces:
        frame += words_of(piece) if isinstance(piece, str) else [SLOT]
    return tuple(frame)


def with_values_as(pieces: Pieces, text_for: Callable[[ValueSource], str]) -> str:
    text = ""
    for piece in pieces:
        text += piece if isinstance(piece, str) else text_for(piece)
    return text


def as_spoken(pieces: Pieces) -> str:
    """The text as the encoders read it, with the name of each value in its place."""
    return with_values_as(pieces, lambda source: spoken(_subject_of(source)))


def _subject_of(source: ValueSource) -> str:
    return source.key.partition(" ")[0] if source.kind == "typed" else source.key


def template_of(
    pieces: Pieces, variables: Container[str]
) -> tuple[str, dict[str, list[ValueSource]]]:
    """The text with its placeholders, and their sources. `variables` are those of the logs."""
    names: dict[ValueSource, str] = {}
    for place, source in enumerate(pieces):
        if isinstance(source, ValueSource) and source not in names:
            name = _name_for(pieces, place, source, variables)
            if name in names.values():
                name = f"{name}_{len(names) + 1}"
            while name in names.values():
                name += "_"
            names[source] = name
    text = with_values_as(pieces, lambda source: "{" + names[source] + "}")
    sources = {name: [source] for source, name in names.items()}
    if AGENT_NAME in sources:
        sources[AGENT_NAME].append(ValueSource("variable", "agent"))
    return text, sources


def is_address(pieces: Pieces, place: int) -> bool:
    """Whether this value is the name by which the customer is addressed."""
    source = pieces[place]
    if isinstance(source, str) or source.kind == "field":
        return False
    if "name" not in source.key.lower():
        return False
    marked = (*pieces[:place], SLOT, *pieces[place + 1 :])
    return without_name(with_values_as(marked, lambda _: "x"), SLOT) is not None


def _name_for(pieces: Pieces, place: int, source: ValueSource, variables: Container[str]) -> str:
    if source.kind == "typed":
        return "name" if is_address(pieces, place) else f"typed_{_subject_of(source)}"
    if source.kind == "variable":
        return source.key
    # A variable overrides a field, so a product's name must not share the customer's placeholder.
    if source.key == "name" or source.key in variables:
        return f"result.{source.key}"
    return placeholder_name(source.key)


def whole_turn(use: Use, slots: Sequence[Slot]) -> Utterance:
    return _utterance(use, slots, 0, len(use.turn.text))


def sentences_of(use: Use, slots: Sequence[Slot]) -> Iterator[Utterance]:
    text = use.turn.text
    inside: set[int] = set()  # a full stop within a value ends no sentence
    for slot in slots:
        inside.update(range(slot.start + 1, slot.end))
    starts = [start for start in sentence_starts(text) if start not in inside]
    waiting = list(reversed(slots))
    for start, stop in pairwise([*starts, len(text)]):
        own = []
        while waiting and waiting[-1].start < stop:
            own.append(waiting.pop())
        sentence = text[start:stop].rstrip()
        gap = text[len(text[:start].rstrip()) : start] if start else " "
        yield _utterance(use, own, start, start + len(sentence))._replace(gap=gap)


def _utterance(use: Use, slots: Sequence[Slot], start: int, stop: int) -> Utterance:
    text = use.turn.text

    def around(values: Iterable[Slot]) -> Pieces:
        pieces: list[str | ValueSource] = []
        end = start
        for slot in values:
            pieces += pieces_of(text[end : slot.start])
            pieces.append(slot.source)
            end = slot.end
        pieces += pieces_of(text[end:stop])
        return tuple(pieces)

    pieces = around(slots)
    unexplained = frozenset(slot.source for slot in slots if not slot.is_explained)
    explained = around(slot for slot in slots if slot.is_explained) if unexplained else pieces
    return Utterance(use, pieces, text[start:stop], unexplained, explained)


def wordings_of(said: Iterable[Utterance]) -> list[Wording]:
    """Commonest first. Letter case and punctuation make no difference, but a currency sign does."""
    wordings: dict[object, Wording] = {}
    for each in said:
        signs = frozenset(sign for sign in set(each.text) if unicodedata.category(sign) == "Sc")
        key = frame_of(each.pieces) or each.text, tuple(sources_in(each.pieces)), signs
        wordings.setdefault(key, Wording()).said.append(each)
    return sorted(wordings.values(), key=lambda wording: -len(wording.said))


def _respaced(pieces: Pieces, locale: str) -> Pieces:
    """Removes the stray spaces of "Hello ,  there !". French keeps one before "!" and "?"."""
    stray = _STRAY_IN_FRENCH if locale == "fr" else _STRAY_SPACE
    respaced = list(pieces)
    for place, piece in enumerate(pieces):
        if isinstance(piece, str):
            respaced[place] = stray.sub("", piece)
    return tuple(respaced)


def _is_tidy(pieces: Pieces) -> bool:
    """Whether it starts and ends as a sentence does, so that another can stand beside it."""
    first = pieces[0]
    last = pieces[-1]
    is_closed = isinstance(last, str) and not last[-1].isalnum() and last[-1] != ","
    return is_closed and not (isinstance(first, str) and first[0].islower())
