"""The bodies of the server's admin API, with their limits."""

from enum import StrEnum
from typing import Annotated, Any, Literal, Self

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
from rejoinder.release.blobs import Sha256, sha256_of
from rejoinder.release.manifest import Manifest
from rejoinder.release.usage import Usage
from rejoinder.sync_api import SomeCounts
from rejoinder.text.messages import Call, Role, Turn

MAX_CHANGES = 1000
MAX_EXAMPLES = 200
MAX_CORRECTIONS = 200  # of one reply
MAX_CORRECTED_BYTES = 100_000
MAX_CHANGED_CALLS = 200
MAX_CHOICES = 200
MAX_PAGE = 50_000
MAX_METADATA_BYTES = 4096
MAX_METADATA_DEPTH = 8


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _depth(value: JsonValue) -> int:
    inner = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(_depth, inner), default=0) if isinstance(inner, list) else 0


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
        parts = self.text, self.examples, self.metadata, self.removed
        return not self.reset and all(part is None for part in parts)

    def only_removes(self) -> bool:
        return bool(self.removed) and (self.text, self.examples, self.metadata) == (None,) * 3


class NamedChange(ReplyChange):
    model_config = ConfigDict(json_schema_extra={"examples": [{"id": "hours", "removed": True}]})

    id: str


class Changes(BaseModel):
    """All of these are made, in order, or none is."""

    model_config = ConfigDict(extra="forbid")

    add: list[Annotated[NewReply, at_most(20)]] = Field(
        default=[], max_length=MAX_CHANGES, fail_fast=True
    )
    change: list[Annotated[NamedChange, at_most(20)]] = Field(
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


class ReplyUsage(BaseModel):
    shown: int = 0
    sent: int = 0
    edited: int = Field(default=0, description="How often it was changed before it was sent.")

    @classmethod
    def of(cls, usage: Usage) -> Self:
        return cls(**usage._asdict())


class StoredReply(BaseModel):
    id: str
    text: str
    metadata: dict[str, JsonValue] = Field(default_factory=dict)
    examples: list[str] = Field(default_factory=list, description="Those that were added live.")
    file: str | None = Field(default=None, description="Null for a reply that was added live.")
    line: int | None = None
    source_text: str | None = Field(default=None, description="The text before it was reworded.")
    source_examples: list[str] = Field(default_factory=list, description="Those of the build.")
    corrections: int = Field(default=0, description="How many calls were corrected to it.")
    removed: bool = False
    edited: bool = Field(default=False, description="It has any live edit but a removal.")
    orphaned: bool = Field(default=False, description="It has gone from the source.")
    hides_source: bool = Field(default=False, description="The source changed under its edit.")
    version: str = Field(default="", description="Changes when the reply does.")
    usage: ReplyUsage = Field(default_factory=ReplyUsage)

    def versioned(self) -> Self:
        content = to_json([self.text, self.metadata, self.examples, self.removed])
        self.version = sha256_of(content)[:12]
        return self


class Order(StrEnum):
    SOURCE = "source"
    SHOWN = "shown"
    SENT = "sent"
    EDITED = "edited"
    NEVER_SENT = "never_sent"


class ReplyPage(BaseModel):
    total: int
    replies: list[StoredReply]


class Said(BaseModel):
    role: Role
    content: str

    @classmethod
    def of(cls, turn: Turn) -> Self:
        return cls(role=turn.role, content=turn.text)


class First(BaseModel):
    id: str
    text: str


class ChangedCall(BaseModel):
    messages: list[Said]
    before: First | None = Field(description="Its first suggestion now.")
    after: First | None

    def is_reworded(self) -> bool:
        return bool(self.before and self.after and self.before.id == self.after.id)


class Effect(BaseModel):
    replayed: int = Field(default=0, description="How many calls were tried.")
    total: int = Field(default=0, description="How many of them would change.")
    changed: list[ChangedCall] = Field(default=[], description=f"{MAX_CHANGED_CALLS} at most.")
    near: list[list[Said]] = Field(
        default=[], description="The calls most like the change among those that it does not reach."
    )


class ProposedPlaceholder(BaseModel):
    text: str
    name: str | None = Field(description="Null for a customer's detail that none can stand for.")
    is_used: bool


class ProposedCondition(BaseModel):
    field: str
    value: str
    is_required: bool
    is_private: bool = Field(description="Few customers had it, so it is required only if asked.")


class Proposals(BaseModel):
    placeholders: list[ProposedPlaceholder] = []
    conditions: list[ProposedCondition] = []


class Corrected(Effect, Proposals):
    reply: StoredReply
    replaces: StoredReply | None = Field(
        description="The reply whose place it takes at this point, whatever the customer's words."
    )


class StoredCorrection(BaseModel):
    messages: list[Said] = Field(description="The conversation that was corrected.")
    by_words: bool
    withheld_for: list[str] = Field(
        default=[], description="The customer's details in its reply, which keep it from devices."
    )
    at: float = Field(description="In seconds since 1970.")


class ReplyEvent(BaseModel):
    id: str
    did: list[str] = Field(description="Such as added, reworded, removed or corrected.")
    before: str | None = Field(description="Its text, if it had one.")
    after: str | None
    questions: list[str] = Field(
        default=[], description="What the customer wrote, in each correction made or dropped."
    )


class PastChange(BaseModel):
    id: str
    at: float = Field(description="In seconds since 1970.")
    total: int = Field(description="How many replies it changed.")
    replies: list[ReplyEvent] = Field(description="The first few.")
    state: Literal["standing", "undone", "overwritten"]


class Published(BaseModel):
    release: str
    orphaned: list[StoredReply] = Field(description="Edits whose reply has gone from the source.")
    hiding: list[StoredReply] = Field(default=[], description="Edits that hide a changed source.")
    retired: int = Field(default=0, description="Edits that the source has taken in.")
    repairs: list[str] = Field(default=[], description="Damage that could not be wholly undone.")


class ReleaseInfo(BaseModel):
    release: str
    build: str
    published_at: float | None
    replies: int
    base_model: str
    format_version: int

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return cls(
            release=manifest.release_id(),
            build=manifest.build_id(),
            published_at=manifest.published_at,
            replies=manifest.replies,
            base_model=manifest.base_model,
            format_version=manifest.format_version,
        )


class History(BaseModel):
    live: ReleaseInfo
    previous: ReleaseInfo | None
    edits: int = Field(description="Replies that differ from their source.")


class Difference(BaseModel):
    id: str
    before: str | None
    after: str | None


class Differences(BaseModel):
    total: int = 0
    replies: list[Difference] = []


class Comparison(BaseModel):
    before: int = Field(description="How many replies are offered, live additions included.")
    after: int
    added: Differences = Differences()
    dropped: Differences = Differences()
    changed: Differences = Field(default=Differences(), description="In text or metadata.")


class SavedUsage(BaseModel):
    counts: SomeCounts


class Backup(BaseModel):
    manifest: Manifest
    log: list[Sha256] | None = Field(default=None, description="The edit log's private blobs.")
    edits: dict[str, StoredReply]
