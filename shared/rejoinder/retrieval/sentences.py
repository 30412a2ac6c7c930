"""A release's learnt sentences as an edge holds them: found by number, or by their words."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rejoinder.lazy import cached_property
from rejoinder.models.look_up import LookUpNetwork
from rejoinder.models.next_sentence import NextSentenceNetwork
from rejoinder.models.weights import Weights
from rejoinder.release.cluster import StoredReply
from rejoinder.release.sentence_model import SentenceModel
from rejoinder.text.normalising import normalise, reply_id
from rejoinder.text.placeholders import PLACEHOLDER
from rejoinder.text.splitting import sentence_starts
from rejoinder.vectors import Indices

OWN_CHANCE_POWER = 0.04  # lets a wording's own chance decide between rows that would do alike
# A longer sentence does more of what the agent meant to. Without this, bookings lose a hundredth.
_LENGTH_POWER = 0.25

_LAST_CHARACTER = chr(0x10FFFF)


class Sentences:
    def __init__(self, model: SentenceModel) -> None:
        self.model = model
        self.rows = rows = model.rows
        self.meanings = meanings = model.meanings
        weights = Weights(model.network)
        self.network = NextSentenceNetwork(weights, len(meanings.vectors))
        self.look_ups = LookUpNetwork(weights, model.tools) if model.tools else None
        self.reply = lru_cache(maxsize=4096)(self._reply)

        # In the types that numpy indexes and multiplies by, so that no call converts them.
        self.row_meanings = rows.meanings.astype(np.intp)
        self.groups = meanings.groups.astype(np.intp)
        self.row_groups = self.groups[self.row_meanings]
        self.neighbours = rows.neighbours.astype(np.intp)
        self.likeness = rows.likeness.astype(np.float64)
        self.group_members = {
            group: np.flatnonzero(self.groups == group) for group in set(self.groups.tolist())
        }

        # Each row's share of its meaning's uses, and of all uses.
        self.shares = rows.uses / np.bincount(rows.meanings, rows.uses)[rows.meanings]
        self.frequencies = rows.uses.astype(np.float64) / rows.uses.sum()
        # What a row is worth beside its chance of being right.
        self.merits = self.shares**OWN_CHANCE_POWER * rows.preferences
        self.merits *= meanings.lengths[rows.meanings] ** _LENGTH_POWER

    def meaning_of(self, row: int) -> int:
        meaning: int = self.row_meanings.item(row)
        return meaning

    def group_of(self, row: int) -> int:
        group: int = self.row_groups.item(row)
        return group

    def starting_with(self, tails: Collection[str]) -> set[int]:
        """The rows with a sentence that starts with one of these, or that may once it is filled."""
        found: set[int] = set()
        for tail in tails:
            found.update(self._starts.rows_with(tail))
            for head, rows in self._by_head.items():
                if tail.startswith(head):
                    found.update(rows)
        return found

    def has_start(self, typed: str) -> bool:
        return bool(self._starts.rows_with(typed))

    def containing(self, typed: str) -> set[int]:
        """The rows that have this text at the start of a word."""
        first_word, space, _ = typed.partition(" ")
        rows = self._words.rows_with(first_word + space)
        return {row for row in rows if f" {typed}" in self._texts[row]}

    def with_ids(self, ids: Collection[str]) -> set[int]:
        found: set[int] = set()
        for key in ids:
            found.update(self._by_id.get(key, ()))
        return found

    def _reply(self, row: int) -> StoredReply:
        return StoredReply.from_line(self.model.replies.line(row))

    def _stored(self) -> Iterator[tuple[str, str]]:
        """The id and the text of each row."""
        for row in self.model.replies.raw_rows():
            yield (reply_id(row), row) if isinstance(row, str) else (row[0], row[1])

    @cached_property
    def has_several(self) -> NDArray[np.bool_]:
        """For each row, whether it has more than one sentence."""
        return np.bincount(self._starts.rows) > 1

    @cached_property
    def _by_id(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, (key, _) in enumerate(self._stored()):
            rows[key].append(row)
        return rows

    @cached_property
    def _starts(self) -> "_PrefixIndex":
        """Each row's text from each of its sentences on."""
        entries = []
        for row, (_, text) in enumerate(self._stored()):
            for start in sentence_starts(text):
                entries.append((normalise(text[start:]), row))
        return _PrefixIndex(entries)

    @cached_property
    def _by_head(self) -> dict[str, list[int]]:
        """The rows that have placeholders, by the words before the first."""
        rows = defaultdict(list)
        for text, row in zip(self._starts.texts, self._starts.rows, strict=True):
            if placeholder := PLACEHOLDER.search(text):
                # The comma of "Thanks, {name}" is dropped with the name, where there is none.
                rows[text[: placeholder.start()].rstrip(" ,")].append(row)
        return rows

    @cached_property
    def _texts(self) -> list[str]:
        """Each row's normalised text, with a space before every word."""
        return [f" {normalise(text)}" for _, text in self._stored()]

    @cached_property
    def _words(self) -> "_PrefixIndex":
        """Each row's words, with a space after each."""
        entries = []
        spaced: dict[str, str] = {}  # one string for all of a word's rows
        for row, text in enumerate(self._texts):
            for word in set(text.split()):
                entries.append((spaced.setdefault(word, f"{word} "), row))
        return _PrefixIndex(entries)


class _PrefixIndex:
    """Finds the rows of the texts that start in a given way."""

    def __init__(self, entries: list[tuple[str, int]]) -> None:
        entries.sort()
        self.texts = [text for text, _ in entries]
        self.rows = [row for _, row in entries]

    def rows_with(self, prefix: str) -> list[int]:
        first = bisect_left(self.texts, prefix)
        stop = bisect_left(self.texts, prefix + _LAST_CHARACTER, first)
        return self.rows[first:stop]


def as_indices(rows: Collection[int]) -> Indices:
    """In ascending order, so that a tie always goes the same way."""
    return np.array(sorted(rows), np.int64)
