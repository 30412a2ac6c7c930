"""The bodies of the edge's HTTP API, with their limits."""

from typing import Annotated, Any, Literal, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    SkipValidation,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from rejoinder.text.message_parts import first_of
from rejoinder.text.messages import CONTENT_KEYS, ROLES, MessageReader, ShapeError, Turn, opened
from rejoinder.text.placeholders import flattened
from rejoinder.text.topics import SilencedTopic

MAX_BODY_BYTES = 2**20
MAX_MESSAGES = 1000
MAX_CHARACTERS = 32_000
MAX_PARTS = 5000  # in all of a request's messages
MAX_CANDIDATES = 1000
MAX_TOP_K = 100
MAX_VARIABLES = 200  # counting nested ones
MAX_EXCLUDED = 1000
MAX_FILTER_KEYS = 20
MAX_FILTER_VALUES = 100
MAX_NAME_CHARACTERS = 200
MAX_VALUE_CHARACTERS = 2000


def at_most(count: int) -> BeforeValidator:
    """pydantic looks at a dict's length only after it has listed an error for every entry."""

    def check(value: Any) -> Any:
        if isinstance(value, dict | list) and len(value) > count:
            raise ValueError(f"must have at most {count} entries")
        return value

    return BeforeValidator(check)


def _flatten(variables: Any) -> Any:
    return flattened(variables, MAX_VARIABLES) if isinstance(variables, dict) else variables


Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
Name = Annotated[str, Field(max_length=MAX_NAME_CHARACTERS)]
Value = Annotated[str, Field(max_length=MAX_VALUE_CHARACTERS)] | bool | int | float
Values = Annotated[list[Value], Field(max_length=MAX_FILTER_VALUES, fail_fast=True)]
# Validators run from the last to the first, so names are counted before flattening and after it.
Variables = Annotated[
    dict[Name, Value | None],
    at_most(MAX_VARIABLES),
    BeforeValidator(_flatten, dict[Name, JsonValue]),
    at_most(MAX_VARIABLES),
]
Reason = Literal["poor_match", "silenced", "illegible", "automatic", "needs_look_up"]


class Part(BaseModel):
    """A part of a message: text, a tool's call or its result. Pictures and files are ignored."""

    model_config = ConfigDict(extra="allow")

    type: str = "text"
    text: Text = ""


class Message(BaseModel):
    """The plainest shape of a message. Those of the usual SDKs are taken as they are, too."""

    model_config = ConfigDict(extra="allow")

    role: str = Field(description=f"One of {', '.join(ROLES)}.")
    content: Text | list[Part] | JsonValue = None
    subject: Text | None = Field(default=None, description="A mail's subject.")


class _Messages(list[Any]):
    """The messages as they were sent, together with the turns that they were read as."""

    turns: list[Turn]


def _read_messages(given: list[Any]) -> _Messages:
    reader = MessageReader()
    turns = []
    part_count = 0
    for position, message in enumerate(given):
        plain = reader.read_plain(message)
        if plain and len(plain.text) <= MAX_CHARACTERS:
            turns.append(plain)
            continue
        try:
            more_turns, part_count = _read_any_shape(reader, message, part_count)
        except ShapeError as error:
            raise _invalid((position, error.field), error) from None
        turns += more_turns
    messages = _Messages(given)
    messages.turns = turns
    return messages


def _read_any_shape(reader: MessageReader, given: Any, part_count: int) -> tuple[list[Turn], int]:
    """One message's turns, and the request's count of parts with this message's added."""
    speaker, message = opened(given.model_dump() if isinstance(given, BaseModel) else given)
    if speaker not in ROLES:
        raise ShapeError("role", f"must be one of {', '.join(ROLES)}")
    role = ROLES[speaker]
    if role is None:  # a system message, which is ignored
        return [], part_count

    if role == "tool":
        # A result may be a list of any length, so only further results count as parts.
        own_parts = 0
        turns = reader.read(role, message)
        part_count += len(turns) - 1
        _limit_parts(part_count)
    else:
        content = first_of(message, CONTENT_KEYS)
        own_parts = len(content) if isinstance(content, list) else 0
        part_count += own_parts
        _limit_parts(part_count)
        turns = reader.read(role, message)

    characters = sum(len(turn.text) for turn in turns if turn.role != "tool")
    separators = max(0, own_parts - 1)  # the reader puts one between parts
    if characters > MAX_CHARACTERS + separators:
        raise ShapeError("content", f"must have at most {MAX_CHARACTERS} characters")
    return turns, part_count


def _limit_parts(count: int) -> None:
    if count > MAX_PARTS:
        raise ValueError(f"must have at most {MAX_PARTS} parts in all")


def _invalid(place: tuple[int, str], error: ValueError) -> ValidationError:
    return ValidationError.from_exception_data(
        "Message", [{"type": "value_error", "loc": place, "input": None, "ctx": {"error": error}}]
    )


class ConversationRequest(BaseModel):
    # `Message` only describes the API. `_read_messages` checks messages of every shape.
    messages: Annotated[
        list[SkipValidation[Message | dict[str, Any]]],
        Field(min_length=1, max_length=MAX_MESSAGES),
        AfterValidator(_read_messages),
    ]

    def turns(self) -> list[Turn]:
        return cast(_Messages, self.messages).turns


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
    variables: Variables = Field(
        default_factory=dict,
        json_schema_extra={"maxProperties": MAX_VARIABLES},
        description="Values for placeholders, dotted or nested. They win over tool results.",
    )
    draft: Text = Field(
        default="",
        description="All that the agent has typed. Replies go on from it. `/` searches macros.",
    )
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
    def _null_means_the_default(cls, value: Any, info: ValidationInfo) -> Any:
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
    id: str = Field(description="The id of the first stored reply in `text`.")
    ids: list[str] = Field(default=[], description="The ids of all the stored replies in `text`.")
    text: str = Field(description="The draft, and then what is suggested.")
    title: str = Field(default="", description="The title of a macro that `/` searched for.")
    confidence: float = Field(description="The chance that it is right.")
    metadata: dict[str, JsonValue]
    missing: list[str] = Field(default=[], description="Its placeholders that have no value.")
    claims_action: bool = Field(
        default=False, description="It says that something was done, and no result shows it."
    )


class LookUp(BaseModel):
    name: str = Field(description="The tool's name, as in the logs.")
    confidence: float = Field(description="The chance that it is the agent's next step.")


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
    topic: SilencedTopic | None = Field(default=None, description="The topic that silenced it.")
    look_up: LookUp | None = Field(default=None, description="The agent's likely next step.")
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
