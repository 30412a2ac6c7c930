"""A release's learnt sentences as an edge holds them: found by number, or by their words."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import accumulate, islice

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

_LAST_CHARACTER = chr(0x10FFFF)
_MOST_OCCURRENCES = 2000  # of some words within sentences, which bounds the time to find them


class Sentences:
    def __init__(self, model: SentenceModel) -> None:
        self.model = model
        self.rows = model.rows
        self.meanings = model.meanings
        weights = Weights(model.network)
        self.network = NextSentenceNetwork(weights, len(model.meanings.vectors))
        self.look_ups = LookUpNetwork(weights, model.tools) if model.tools else None
        self.reply = lru_cache(maxsize=4096)(self._reply)
        totals = np.bincount(self.rows.meanings, self.rows.uses)
        self.shares = self.rows.uses / totals[self.rows.meanings]  # of each row in its meaning

    def starting_with(self, tails: Collection[str]) -> Indices:
        """The rows with a sentence that starts with one of these, or that may once it is filled."""
        texts, rows = self._by_start
        found = [np.empty(0, np.int64)]
        for tail in tails:
            found.append(
                rows[bisect_left(texts, tail) : bisect_left(texts, tail + _LAST_CHARACTER)]
            )
            found += [own for head, own in self._by_head.items() if tail.startswith(head)]
        return np.unique(np.concatenate(found))

    def has_start(self, typed: str) -> bool:
        texts, _ = self._by_start
        return bisect_left(texts, typed) < bisect_left(texts, typed + _LAST_CHARACTER)

    def containing(self, typed: str) -> Indices:
        """The rows that have this at the start of a word."""
        text, ends = self._joined
        matches = islice(re.finditer(re.escape(f" {typed}"), text), _MOST_OCCURRENCES)
        return np.unique(ends.searchsorted([match.start() for match in matches], side="right"))

    def with_ids(self, ids: Collection[str]) -> Indices:
        rows = [row for key in ids for row in self._by_id.get(key, ())]
        return np.array(rows, np.int64)

    def _reply(self, row: int) -> StoredReply:
        return StoredReply.from_line(self.model.replies.line(row))

    def _stored(self) -> Iterator[tuple[str, str]]:
        """The id and the text of each row."""
        for row in self.model.replies.raw_rows():
            yield (reply_id(row), row) if isinstance(row, str) else (row[0], row[1])

    @cached_property
    def has_several(self) -> NDArray[np.bool_]:
        """For each row, whether it has more than one sentence."""
        return np.bincount(self._by_start[1]) > 1

    @cached_property
    def _by_id(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, (key, _) in enumerate(self._stored()):
            rows[key].append(row)
        return rows

    @cached_property
    def _by_start(self) -> tuple[list[str], Indices]:
        """Each row from each of its sentences on, in alphabetical order."""
        entries = sorted(
            (normalise(text[start:]), row)
            for row, (_, text) in enumerate(self._stored())
            for start in sentence_starts(text)
        )
        return [text for text, _ in entries], np.array([row for _, row in entries])

    @cached_property
    def _by_head(self) -> dict[str, Indices]:
        """The rows that have placeholders, by the words before the first."""
        rows = defaultdict(list)
        for text, row in zip(*self._by_start, strict=True):
            if placeholder := PLACEHOLDER.search(text):
                # The comma of "Thanks, {name}" goes with the name, where there is none.
                rows[text[: placeholder.start()].rstrip(" ,")].append(row)
        return {head: np.array(own) for head, own in rows.items()}

    @cached_property
    def _joined(self) -> tuple[str, Indices]:
        """All rows as one text, and the offset at which each ends."""
        lines = [f" {normalise(text)}\n" for _, text in self._stored()]
        return "".join(lines), np.array([*accumulate(map(len, lines))])
