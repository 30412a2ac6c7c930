"""The bodies of the edge's HTTP API, with their limits."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ModelWrapValidatorHandler,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rejoinder.text.messages import Turn, turns_of

MAX_BODY_BYTES = 2**20
MAX_MESSAGES = 1000
MAX_CHARACTERS = 32_000
MAX_PARTS = 5000  # in all of a request's messages
MAX_CANDIDATES = 1000
MAX_TOP_K = 100

MAX_VARIABLES = 200
MAX_EXCLUDED = 1000
MAX_FILTER_KEYS = 20
MAX_FILTER_VALUES = 100

SPEAKERS = ("user", "assistant")
TOOLS = ("tool", "function")


def at_most(count: int) -> BeforeValidator:
    """pydantic looks at a dict's length only after it has listed an error for every entry."""

    def check(value: Any) -> Any:
        if isinstance(value, dict | list) and len(value) > count:
            raise ValueError(f"must have at most {count} entries")
        return value

    return BeforeValidator(check)


Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
Name = Annotated[str, Field(max_length=200)]
Value = Annotated[str, Field(max_length=2000)] | bool | int | float
Values = Annotated[list[Value], Field(max_length=MAX_FILTER_VALUES, fail_fast=True)]
Reason = Literal["poor_match", "silenced", "illegible"]


class Part(BaseModel):
    """A part of a message. Text and tool results are read, and other parts are ignored."""

    type: str = "text"
    text: Text = ""
    content: Any = Field(default=None, description="Of a `tool_result` part.")
    is_error: Any = Field(default=False, description="Whether that tool's call failed.")


class Message(BaseModel):
    """A message in the OpenAI or Anthropic shape. `system` and `developer` ones are ignored."""

    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: Text | Annotated[list[Part], Field(fail_fast=True)] | None = None
    name: Any = Field(default=None, description="Of the tool whose result this is.")

    @model_validator(mode="wrap")
    @classmethod
    def _check_speakers(cls, message: Any, check: ModelWrapValidatorHandler[Self]) -> Self:
        # A long system prompt or an odd tool result is no reason to refuse a request.
        if isinstance(message, dict) and message.get("role", "user") not in SPEAKERS:
            checked = check({"role": message["role"]})
            if checked.role in TOOLS:
                [result] = turns_of("tool", message.get("content"))
                checked.content, checked.name = result.text, message.get("name")
            return checked
        checked = check(message)
        if isinstance(content := checked.content, list):
            if sum(len(part.text) for part in content) > MAX_CHARACTERS:
                raise ValueError(f"its parts must have at most {MAX_CHARACTERS} characters in all")
        elif content is None and checked.role == "user":
            raise ValueError("a user message needs content")
        return checked

    def turns(self) -> list[Turn]:
        """An assistant's bare tool call is no turn. A user's picture is one, with no text."""
        content: object = self.content
        if isinstance(content, list):
            content = [*map(vars, content)]
        match self.role:
            case "user":
                return [*turns_of("user", content)] or [Turn("user", "")]
            case "assistant":
                return [*turns_of("assistant", content)]
            case "tool" | "function":
                return [*turns_of("tool", content, str(self.name or ""))]
        return []


class ConversationRequest(BaseModel):
    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES, fail_fast=True)

    @field_validator("messages", mode="before")
    @classmethod
    def _count_parts(cls, messages: Any) -> Any:
        parts = 0
        for message in messages[:MAX_MESSAGES] if isinstance(messages, list) else ():
            content = message.get("content") if isinstance(message, dict) else None
            if isinstance(content, list) and message.get("role") in SPEAKERS:
                parts += len(content)
        if parts > MAX_PARTS:
            raise ValueError(f"must have at most {MAX_PARTS} parts in all")
        return messages

    def turns(self) -> list[Turn]:
        return [turn for message in self.messages for turn in message.turns()]


_EXAMPLE: list[JsonValue] = [{"role": "user", "content": "My parcel still hasn't arrived."}]
_CANDIDATES: list[JsonValue] = ["Sorry that it is late. What is your order number?", "Goodbye!"]


class RespondRequest(ConversationRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"messages": _EXAMPLE, "top_k": 3}]})

    top_k: int = Field(default=3, ge=1, le=MAX_TOP_K, description="The most replies to return.")
    min_confidence: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="Null takes the release's own threshold; 0 turns it off.",
    )
    variables: Annotated[dict[Name, Value | None], at_most(MAX_VARIABLES)] = Field(
        default_factory=dict,
        json_schema_extra={"maxProperties": MAX_VARIABLES},
        description="Values for placeholders. They win over values from tool results.",
    )
    draft: Text = Field(default="", description="Offer only replies that start with this.")
    filter: Annotated[dict[Name, Value | Values], at_most(MAX_FILTER_KEYS)] = Field(
        default_factory=dict,
        json_schema_extra={"maxProperties": MAX_FILTER_KEYS},
        description="A reply passes if its metadata has one of a key's values, or lacks the key.",
    )
    exclude: list[Name] = Field(
        default_factory=list,
        max_length=MAX_EXCLUDED,
        fail_fast=True,
        description="The ids of replies to leave out.",
    )

    @field_validator("variables", "draft", "filter", "exclude", mode="before")
    @classmethod
    def _null_is_left_out(cls, value: Any, info: ValidationInfo) -> Any:
        if value is None:
            return cls.model_fields[str(info.field_name)].get_default(call_default_factory=True)
        return value


class RankRequest(ConversationRequest):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"messages": _EXAMPLE, "candidates": _CANDIDATES}]}
    )

    candidates: list[Text] = Field(min_length=1, max_length=MAX_CANDIDATES, fail_fast=True)


class FeedbackRequest(BaseModel):
    """What became of one call's replies. Any other field is dropped."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"shown": ["id-1", "id-2"], "sent": "id-1"}]}
    )

    shown: list[Name] = Field(
        default=[],
        max_length=MAX_TOP_K,
        fail_fast=True,
        description="The ids of the replies that were shown.",
    )
    sent: Name | None = Field(default=None, description="The id of the one that was sent, if any.")
    edited: bool = Field(default=False, description="Whether it was changed before it was sent.")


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
