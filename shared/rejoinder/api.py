"""The bodies of the edge's HTTP API, with their limits."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ModelWrapValidatorHandler,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rejoinder.text.messages import turns_of

MAX_BODY_BYTES = 2**20
MAX_MESSAGES = 1000
MAX_CHARACTERS = 32_000
MAX_CANDIDATES = 1000
MAX_TOP_K = 100

MAX_VARIABLES = 200
MAX_EXCLUDED = 1000
MAX_FILTER_KEYS = 20
MAX_FILTER_VALUES = 100

SPEAKERS = ("user", "assistant")
TOOLS = ("tool", "function")


Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
Name = Annotated[str, Field(max_length=200)]
Value = Annotated[str, Field(max_length=2000)] | bool | int | float
Reason = Literal["poor_match", "silenced", "illegible"]


class Part(BaseModel):
    """A part of a message. Text and tool results are read, and other parts are ignored."""

    type: str = "text"
    text: Text = ""
    content: Any = Field(default=None, description="Of a `tool_result` part.")


class Message(BaseModel):
    """A message in the OpenAI or Anthropic shape. `system` and `developer` ones are ignored."""

    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: Text | list[Part] | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _check_only_speakers(cls, message: Any, check: ModelWrapValidatorHandler[Self]) -> Self:
        # A long system prompt or an odd tool result is no reason to refuse a request.
        if not isinstance(message, dict) or message.get("role", "user") in SPEAKERS:
            return check(message)
        checked = check({"role": message["role"]})
        if checked.role in TOOLS:
            [(_, checked.content)] = turns_of("tool", message.get("content"))
        return checked

    @model_validator(mode="after")
    def _user_has_content(self) -> Self:
        if self.role == "user" and self.content is None:
            raise ValueError("a user message needs content")
        return self

    def turns(self) -> list[tuple[str, str]]:
        """An assistant's bare tool call is no turn. A user's picture is one, with no text."""
        content = [*map(vars, self.content)] if isinstance(self.content, list) else self.content
        match self.role:
            case "user":
                return [*turns_of("user", content)] or [("user", "")]
            case "assistant":
                return [*turns_of("assistant", content)]
            case "tool" | "function":
                return [*turns_of("tool", content)]
        return []


class ConversationRequest(BaseModel):
    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES)

    def turns(self) -> list[tuple[str, str]]:
        """The role and the text of each."""
        return [turn for message in self.messages for turn in message.turns()]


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
    variables: dict[Name, Value | None] = Field(
        default={},
        max_length=MAX_VARIABLES,
        description="Values for placeholders. They win over values from tool results.",
    )
    draft: Text = Field(default="", description="Offer only replies that start with this.")
    filter: dict[Name, Value | Annotated[list[Value], Field(max_length=MAX_FILTER_VALUES)]] = Field(
        default={},
        max_length=MAX_FILTER_KEYS,
        description="A reply passes if its metadata has one of a key's values, or lacks the key.",
    )
    exclude: list[Name] = Field(
        default=[], max_length=MAX_EXCLUDED, description="The ids of replies to leave out."
    )

    @field_validator("variables", "draft", "filter", "exclude", mode="before")
    @classmethod
    def _null_is_left_out(cls, value: Any, info: ValidationInfo) -> Any:
        return cls.model_fields[str(info.field_name)].default if value is None else value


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
    missing: list[str] = Field(default=[], description="Its placeholders that have no value.")


class Stats(BaseModel):
    fetches: int = Field(description="HTTP requests for clusters that this call caused.")
    bytes_fetched: int
    scored: int = Field(description="Reply vectors that were compared with the conversation.")
    clusters: list[int] = Field(description="The clusters that this call needed.")
    cache_hits: int = Field(description="How many of them were in RAM or on disk.")
    waited: bool = Field(description="Whether the call waited for the network.")


class RespondResponse(BaseModel):
    status: Literal["ok", "no_match"]
    reason: Reason | None = Field(default=None, description="Why there is no match.")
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
