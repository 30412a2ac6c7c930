"""A correction: the owner's reply for one call, and for the calls that are like it."""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import JsonValue, TypeAdapter
from pydantic_core import from_json

from rejoinder import zstd
from rejoinder.lazy import cached_property
from rejoinder.older.blobs import upgraded_corrections, upgraded_sample
from rejoinder.release.cluster import StoredReply
from rejoinder.release.rules import Rules
from rejoinder.text.acts import Objection
from rejoinder.text.messages import Call, Role
from rejoinder.vectors import Floats, Int8s, Query, quantise


@dataclass(frozen=True, slots=True)
class Direction:
    """The texts whose question vectors score at least `least` against `row`."""

    packed: str  # the row's bytes, in base 64
    least: float

    @classmethod
    def of(cls, weights: Floats) -> Self:
        """The direction of the vectors that score at least 1 against these weights."""
        largest = float(np.abs(weights).max())
        row = quantise(weights / largest)
        return cls(b64encode(row.tobytes()).decode(), 1 / largest)

    @property
    def row(self) -> Int8s:
        return np.frombuffer(b64decode(self.packed), np.int8)

    def has(self, vector: Floats) -> bool:
        [score] = Query(vector).cosines(self.row[None])
        return bool(score >= self.least)


@dataclass(frozen=True)
class Scope:
    """Which calls are like the corrected one. It has none of that conversation's words."""

    role: Role  # of the last turn
    # The id of what the build suggests first there, or "" for nothing.
    replaces: str
    objection: Objection | None = None
    after: Direction | None = None  # where the assistant's last turn must lie
    # The customer's message must lie in all of these. With none, the scope is every call in which
    # the build suggests `replaces`.
    words: tuple[Direction, ...] = ()


@dataclass(frozen=True)
class Correction:
    """A correction in the form that devices get, without the corrected conversation."""

    id: str
    text: str
    metadata: Mapping[str, JsonValue]
    rules: Rules
    scope: Scope
    made_at: int = 0  # in milliseconds; where two apply, the later wins

    @cached_property
    def reply(self) -> StoredReply:
        return StoredReply(self.id, self.text, self.metadata, self.rules)


@dataclass(frozen=True)
class Sample:
    """What a server keeps of the logs, to try changes on. It never reaches a device."""

    calls: Sequence[Call] = ()
    # The ids of one reply's versions, and where the messages lie that it was usually sent after.
    usual: Sequence[tuple[list[str], Direction]] = ()

    def to_blob(self) -> bytes:
        return zstd.compress(_SAMPLE.dump_json(self, exclude_defaults=True))

    @staticmethod
    def from_blob(blob: bytes) -> "Sample":
        stored = from_json(zstd.decompress(blob))
        return _SAMPLE.validate_python(upgraded_sample(stored, Direction.of))


_SAMPLE = TypeAdapter(Sample)
_CORRECTIONS = TypeAdapter(list[Correction])


def write_corrections(corrections: Sequence[Correction]) -> bytes:
    return zstd.compress(_CORRECTIONS.dump_json(list(corrections), exclude_defaults=True))


def read_corrections(blob: bytes) -> list[Correction]:
    stored = from_json(zstd.decompress(blob))
    return _CORRECTIONS.validate_python(upgraded_corrections(stored, Direction.of))
