"""What the logs taught about a reply: where its values come from, and when it may be offered."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple, Self

import zstandard
from pydantic import TypeAdapter
from pydantic_core import to_json

from rejoinder.text.objections import Objection


class Origin(NamedTuple):
    """Where a placeholder's value is found."""

    # A field of a tool's result or a variable, or something that the customer typed.
    kind: Literal["field", "typed"]
    key: str  # the field's name, or the words before the typed value
    form: str  # the name of a format, or the typed value's shape


class Fact(NamedTuple):
    """Something that is true of a conversation, or is not."""

    # `latest` is the last tool result, and `known` the last value of each field in any result.
    scope: Literal["latest", "known", "mentioned"]
    key: str
    # The field `exists`, or its words are these (`is`), or they include these (`has`).
    test: Literal["exists", "is", "has"]
    words: str = ""


Bindings = Mapping[str, Sequence[Origin]]


class Rules(NamedTuple):
    bindings: Bindings = MappingProxyType({})
    # From each of these, one fact must hold.
    requires: Sequence[Sequence[Fact]] = ()
    # A template that was learnt from logs is offered only when every placeholder has a value.
    is_learnt: bool = False
    repeats: bool = False  # the logs have it twice in a row
    # The kinds of objection that it was never the reply to.
    never_after: Sequence[Objection] = ()
    # It always goes on from the same reply, so it makes no sense as a conversation's first.
    is_follow_up: bool = False


NO_RULES = Rules()
RULES = TypeAdapter(Rules)


class Schema(NamedTuple):
    """What the logs taught about reading any conversation."""

    # Fields whose values decide between replies. The encoder reads them first.
    status_keys: frozenset[str]
    # Words that are no name, even with a capital.
    ordinary_words: frozenset[str]
    # Those of approved answers, by id, for when they are found by a question.
    bindings: Mapping[str, Bindings]

    @classmethod
    def from_blob(cls, blob: bytes) -> Self:
        return TypeAdapter(cls).validate_json(zstandard.decompress(blob))

    def to_blob(self) -> bytes:
        fields = sorted(self.status_keys), sorted(self.ordinary_words), self.bindings
        return zstandard.compress(to_json(fields))
