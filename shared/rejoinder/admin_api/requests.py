"""The bodies of the requests that change replies, with their limits."""

from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)
from pydantic_core import to_json

from rejoinder.api import MAX_CHARACTERS, ConversationRequest, Variables, at_most
from rejoinder.text.messages import Call

MAX_CHANGES = 1000  # additions, and also changes, in one request
MAX_EXAMPLES = 200  # live examples of one reply
MAX_CORRECTIONS = 200  # of one reply
MAX_CORRECTED_BYTES = 100_000
MAX_CHOICES = 200  # of placeholders, and also of conditions, in one correction
MAX_METADATA_BYTES = 4096
MAX_METADATA_DEPTH = 8
_MAX_FIELDS = 20  # of one addition or change, which bounds the work of refusing unknown ones


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _depth(value: JsonValue) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return 0
    return 1 + max((_depth(item) for item in value), default=0)


def _small(metadata: Any) -> Any:
    if len(to_json(metadata)) > MAX_METADATA_BYTES:
        raise ValueError(f"must be at most {MAX_METADATA_BYTES} bytes as JSON")
    if _depth(metadata) > MAX_METADATA_DEPTH:
        raise ValueError(f"must nest at most {MAX_METADATA_DEPTH} deep")
    return metadata


ReplyText = Annotated[str, Field(max_length=MAX_CHARACTERS), AfterValidator(_not_blank)]
Examples = Annotated[list[ReplyText], Field(max_length=MAX_EXAMPLES, fail_fast=True)]
Metadata = Annotated[dict[str, JsonValue], BeforeValidator(_small)]


class NewReply(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"text": "We are shut on 1 May.", "examples": ["Open on May Day?"]}]
        },
    )

    text: ReplyText
    examples: Examples = []
    metadata: Metadata = Field(default={}, description="Devices can read this.")


class ReplyChange(BaseModel):
    """Fields that are left out stay as they are."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"text": "Hello!"}]})

    text: ReplyText | None = None
    examples: Examples | None = Field(default=None, description="Replaces those added live.")
    metadata: Metadata | None = Field(default=None, description="Replaces all of it.")
    removed: bool | None = Field(default=None, description="False restores a removed reply.")
    reset: bool = Field(
        default=False, description="First drop its live text, examples, metadata and corrections."
    )
    version: str | None = Field(
        default=None, description="As you read it. If the reply has changed since, you get 409."
    )

    def is_empty(self) -> bool:
        return not (self.reset or self._sets_content()) and self.removed is None

    def only_removes(self) -> bool:
        return bool(self.removed) and not self._sets_content()

    def _sets_content(self) -> bool:
        return any(part is not None for part in (self.text, self.examples, self.metadata))


class NamedChange(ReplyChange):
    model_config = ConfigDict(json_schema_extra={"examples": [{"id": "hours", "removed": True}]})

    id: str


class Changes(BaseModel):
    """All of these are made, in order, or none is."""

    model_config = ConfigDict(extra="forbid")

    add: list[Annotated[NewReply, at_most(_MAX_FIELDS)]] = Field(
        default=[], max_length=MAX_CHANGES, fail_fast=True
    )
    change: list[Annotated[NamedChange, at_most(_MAX_FIELDS)]] = Field(
        default=[], max_length=MAX_CHANGES, fail_fast=True
    )


class NewCorrection(ConversationRequest):
    """A conversation, and its right next reply: either a `text`, or the id of a `reply`."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"messages": [{"role": "user", "content": "Hi!"}], "text": "Hello!"}]
        },
    )

    text: ReplyText | None = None
    reply: str | None = None
    variables: Variables = Field(default_factory=dict)
    by_words: bool = Field(default=False, description="Only for messages that say the same.")
    placeholders: dict[ReplyText, bool] = Field(
        default={},
        max_length=MAX_CHOICES,
        description="By a value in the text: true makes it a placeholder, and false keeps it as "
        "text that any customer may be sent.",
    )
    conditions: dict[ReplyText, bool] = Field(
        default={},
        max_length=MAX_CHOICES,
        description="By a field of the look-up: true requires its value, which devices then get, "
        "and false lets it differ.",
    )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        turns = self.turns()
        if (self.text is None) == (self.reply is None):
            raise ValueError("give either text or reply")
        if not turns or turns[-1].role == "assistant":
            raise ValueError("messages must end with the user or a tool, before the wrong reply")
        if len(to_json([turns, self.variables])) > MAX_CORRECTED_BYTES:
            raise ValueError(f"a correction keeps at most {MAX_CORRECTED_BYTES} bytes of messages")
        return self

    def call(self) -> Call:
        return Call(tuple(self.turns()), dict(self.variables))
