"""A correction: the owner's reply for one call, and for the calls that are like it."""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from pydantic import JsonValue, TypeAdapter, model_validator

from rejoinder import zstd
from rejoinder.lazy import cached_property
from rejoinder.release.cluster import StoredReply
from rejoinder.release.rules import Rules
from rejoinder.text.acts import Objection
from rejoinder.text.messages import Call, Role
from rejoinder.vectors import Floats, Int8s, Query, quantise


@dataclass(frozen=True, slots=True)
class Direction:
    """A text lies in it if its question vector scores at least `least` against `row`."""

    packed: str  # the row's bytes, in base 64
    least: float

    @classmethod
    def of(cls, weights: Floats) -> Self:
        """Of the vectors that score at least 1 against these weights."""
        largest = float(np.abs(weights).max())
        return cls(b64encode(quantise(weights / largest).tobytes()).decode(), 1 / largest)

    @property
    def row(self) -> Int8s:
        return np.frombuffer(b64decode(self.packed), np.int8)

    def has(self, vector: Floats) -> bool:
        return bool(Query(vector).cosines(self.row[None])[0] >= self.least)

    @model_validator(mode="before")
    @classmethod
    def _from_format_4(cls, stored: Any) -> Any:
        """Formats 3 and 4 list the weights."""
        if isinstance(stored, dict) and "weights" in stored:
            return asdict(cls.of(np.array(stored["weights"], np.float32)))
        return stored


@dataclass(frozen=True)
class Scope:
    """Which calls are like the corrected one. It has none of that conversation's words."""

    role: Role  # of the last turn
    # The id of what the build suggests first there, or "" for nothing.
    replaces: str
    objection: Objection | None = None
    after: Direction | None = None  # the assistant's last turn
    # Of the customer's message. With none, it is every call where the build suggests `replaces`.
    words: tuple[Direction, ...] = ()


@dataclass(frozen=True)
class Correction:
    """As a device has it."""

    id: str
    text: str
    metadata: Mapping[str, JsonValue]
    rules: Rules
    scope: Scope
    made_at: int = 0  # in milliseconds. Of two that apply, the later wins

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
        return _SAMPLE.validate_json(zstd.decompress(blob))


_SAMPLE, _CORRECTIONS = TypeAdapter(Sample), TypeAdapter(list[Correction])


def write_corrections(corrections: Sequence[Correction]) -> bytes:
    return zstd.compress(_CORRECTIONS.dump_json([*corrections], exclude_defaults=True))


def read_corrections(blob: bytes) -> list[Correction]:
    return _CORRECTIONS.validate_json(zstd.decompress(blob))
