"""The bodies of the edge's and the server's HTTP APIs, with their limits."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)
from pydantic_core import to_json

from rejoinder.manifest import Manifest

MAX_BODY_BYTES = 2**20
MAX_MESSAGES = 1000
MAX_CHARACTERS = 32_000
MAX_CANDIDATES = 1000
MAX_TOP_K = 100
MAX_EXAMPLES = 200
MAX_PAGE = 50_000
MAX_METADATA_BYTES = 4096
MAX_METADATA_DEPTH = 8

SPEAKERS = ("user", "assistant")


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _depth(value: JsonValue) -> int:
    inner = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(_depth, inner), default=0) if isinstance(inner, list) else 0


def _small(metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if _depth(metadata) > MAX_METADATA_DEPTH:
        raise ValueError(f"must nest at most {MAX_METADATA_DEPTH} deep")
    if len(to_json(metadata)) > MAX_METADATA_BYTES:
        raise ValueError(f"must be at most {MAX_METADATA_BYTES} bytes as JSON")
    return metadata


Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
ReplyText = Annotated[str, Field(max_length=MAX_CHARACTERS), AfterValidator(_not_blank)]
Metadata = Annotated[dict[str, JsonValue], AfterValidator(_small)]


class Part(BaseModel):
    """A part of a message. Parts other than text are ignored."""

    type: str = "text"
    text: Text = ""


class Message(BaseModel):
    """A message in the OpenAI chat shape. Only the user's and the assistant's are read."""

    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: Text | list[Part] | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_unread_content(cls, message: Any) -> Any:
        # A long system prompt or an odd tool result is no reason to refuse a request.
        if isinstance(message, dict) and "role" in message and message["role"] not in SPEAKERS:
            return {"role": message["role"]}
        return message

    @model_validator(mode="after")
    def _user_has_content(self) -> Self:
        if self.role == "user" and self.content is None:
            raise ValueError("a user message needs content")
        return self

    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.text)
        return self.content or ""


class ConversationRequest(BaseModel):
    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES)

    def turns(self) -> list[tuple[str, str]]:
        """(role, text) of each spoken turn. An assistant's bare tool call is not one."""
        return [(m.role, m.text()) for m in self.messages if m.content or m.role == "user"]


_EXAMPLE: list[JsonValue] = [{"role": "user", "content": "My parcel still hasn't arrived."}]


class RespondRequest(ConversationRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"messages": _EXAMPLE, "top_k": 3}]})

    top_k: int = Field(default=3, ge=1, le=MAX_TOP_K, description="The most replies to return.")
    min_confidence: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="Null takes the release's own threshold; 0 turns it off.",
    )


class RankRequest(ConversationRequest):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"messages": _EXAMPLE, "candidates": ["Let me track it.", "Goodbye!"]}]
        }
    )

    candidates: list[Text] = Field(min_length=1, max_length=MAX_CANDIDATES)


class Reply(BaseModel):
    id: str
    text: str
    confidence: float = Field(
        description="The share of held-out messages whose best reply fitted no better than this."
    )
    metadata: dict[str, JsonValue]


class Stats(BaseModel):
    fetches: int = Field(description="HTTP requests for clusters that this call caused.")
    bytes_fetched: int
    scored: int = Field(description="Reply vectors that were compared with the conversation.")
    clusters: list[int] = Field(description="The clusters that this call needed.")
    cache_hits: int = Field(description="How many of them were in RAM or on disk.")
    waited: bool = Field(description="Whether the call waited for the network.")


class RespondResponse(BaseModel):
    status: Literal["ok", "no_match"]
    release: str
    degraded: bool = Field(description="A needed cluster was out of reach, and others stood in.")
    replies: list[Reply]
    stats: Stats


class RankResponse(BaseModel):
    scores: list[float] = Field(description="A cosine for each candidate, in the given order.")


class CacheReport(BaseModel):
    """Where each cluster of the current release is."""

    release: str
    clusters: list[Literal["ram", "disk", "server"]]
    ram_bytes: int
    disk_bytes: int


class NewReply(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"text": "We are shut on 1 May.", "examples": ["Open on May Day?"]}]
        },
    )

    text: ReplyText
    examples: list[ReplyText] = Field(default=[], max_length=MAX_EXAMPLES)
    metadata: Metadata = Field(default={}, description="Devices can read this.")


class ReplyChange(BaseModel):
    """Fields that are left out stay as they are."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"text": "Hello!"}]})

    text: ReplyText | None = None
    removed: bool | None = Field(default=None, description="False restores a removed reply.")


class StoredReply(BaseModel):
    id: str
    text: str
    metadata: dict[str, JsonValue] = {}
    examples: list[str] = Field(default=[], description="Those that were given in a live addition.")
    file: str | None = Field(default=None, description="Null for a reply that was added live.")
    line: int | None = None
    source_text: str | None = Field(default=None, description="The text before it was reworded.")
    removed: bool = False

    def is_addition(self) -> bool:
        """Whether it needs vectors that the build did not make."""
        return self.file is None or bool(self.examples)


class ReplyPage(BaseModel):
    total: int
    replies: list[StoredReply]


class Published(BaseModel):
    release: str
    orphaned: list[StoredReply] = Field(description="Edits whose reply has gone from the source.")


class Backup(BaseModel):
    manifest: Manifest
    edits: dict[str, StoredReply]
