"""From chat messages to turns, in the same way for requests and for logs."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pydantic_core import PydanticSerializationError, to_json

Role = Literal["user", "assistant", "tool"]


class Turn(NamedTuple):
    role: Role
    text: str  # of a tool: its result, as JSON or plain text
    # The rest is of a tool's result.
    tool: str = ""
    arguments: str = ""  # of the call that it answers, as JSON
    failed: bool = False  # the SDK's own flag


Turns = Sequence[Turn]

# Other parts can have a `text` too, such as a model's reasoning, which nobody was sent.
_TEXT_PARTS = ("text", "input_text", "output_text")
_PARTS_SEEN = 100


def turns_of(role: Role, content: object, tool: str = "") -> Iterator[Turn]:
    """A message's turns. Anthropic's shape has tool results inside a user's message."""
    if role == "tool":
        yield Turn("tool", _tool_result(content), tool)
        return
    parts = content if isinstance(content, list) else [content]
    for part in parts:
        if isinstance(part, dict) and part.get("type") == "tool_result":
            yield Turn("tool", _tool_result(part.get("content")), failed=bool(part.get("is_error")))
    if text := _plain_text(parts):
        yield Turn(role, text)


def _plain_text(parts: list[object]) -> str:
    texts = (
        part.get("text")
        if isinstance(part, dict) and part.get("type", "text") in _TEXT_PARTS
        else part
        for part in parts
    )
    return "\n".join(text for text in texts if text and isinstance(text, str))


def _tool_result(content: object) -> str:
    """As text: a result that came as an object is written as JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and any(map(_is_text_part, content[:_PARTS_SEEN])):
        return _plain_text(content)
    try:
        return to_json(content, serialize_unknown=True).decode()
    except PydanticSerializationError:  # half a surrogate pair, or endless nesting
        return ""


def _is_text_part(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") in _TEXT_PARTS and "text" in part
