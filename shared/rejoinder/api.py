"""The bodies of the edge's HTTP API, with their limits."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

MAX_BODY_BYTES = 2**20
MAX_MESSAGES = 1000
MAX_CHARACTERS = 32_000
MAX_CANDIDATES = 1000
MAX_TOP_K = 100

SPEAKERS = ("user", "assistant")


Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]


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
