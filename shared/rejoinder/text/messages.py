"""From any SDK's chat messages to turns, in the same way for requests and for logs."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from rejoinder.text.message_parts import (
    ARGUMENTS,
    CALL_ID,
    OUTPUT,
    TOOL_NAME,
    Json,
    classify,
    first_of,
    kind_of,
)
from rejoinder.text.tool_outputs import (
    as_json,
    is_flagged,
    is_mcp_result,
    output_of,
    without_sole_key,
)

Role = Literal["user", "assistant", "tool"]


class Turn(NamedTuple):
    role: Role
    text: str  # of a tool: its result, as JSON or plain text
    # The rest is of a tool's result.
    tool: str = ""
    arguments: str = ""  # of the call that it answers, as JSON
    failed: bool = False  # the SDK's own flag


Turns = Sequence[Turn]


class Call(NamedTuple):
    """A conversation up to a point at which a reply is wanted."""

    turns: tuple[Turn, ...]
    variables: Mapping[str, Any] = {}

    @classmethod
    def asking(cls, question: str) -> "Call":
        return cls((Turn("user", question),))


# None for those whose messages are no part of the conversation.
ROLES: dict[str, Role | None] = {
    **dict.fromkeys(("user", "customer", "human"), "user"),
    **dict.fromkeys(("assistant", "agent", "model", "ai"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    **dict.fromkeys(("system", "developer"), None),
}
# Gemini's Interactions name the speaker in a step's type.
_STEPS = {"user_input": "user", "model_output": "assistant", "system_input": "system"}
SPEAKER_KEYS = ("role", "from", "speaker", "sender", "author")
CONTENT_KEYS = ("parts", "content", "value", "text", "message", "body")

# An assistant's message that has one of these needs no content.
_UNSAID_KEYS = frozenset(("tool_calls", "function_call", "refusal", "audio", "reasoning_content"))
_ENDING_KEYS = ("status", "state", "stop_reason", "finish_reason", "stopReason", "finishReason")
_CUT_SHORT = frozenset(
    ("incomplete", "in_progress", "streaming", "length", "max_tokens", "content_filter")
)
_DETAIL_KEYS = ("response_metadata", "providerMetadata", "providerOptions")
_REMARK_KEYS = frozenset(("phase", "channel", *_ENDING_KEYS, *_DETAIL_KEYS))
_LONGEST_SUBJECT = 150  # characters that are read


class ShapeError(ValueError):
    """`field` is the key at fault. The message repeats none of the conversation's text."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(problem)
        self.field = field


class UnknownTypeError(ShapeError):
    """The message is well formed, but of a type that no known SDK has."""


def opened(message: object) -> tuple[str, Json]:
    """Who speaks, and the message as an object with content."""
    if not isinstance(message, dict):
        raise ShapeError("role", "a message must be an object")
    speaker = first_of(message, SPEAKER_KEYS)
    kind = message.get("type")
    if isinstance(speaker, str):
        return speaker, message
    match message:
        # LangChain's two ways of saving a message, and Gemini's message with the default role.
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(fields)}:
            name = name.removesuffix("Chunk").removesuffix("Message").lower()
            return str(fields.get("role", name)), fields
        case {"type": str(name), "data": {"content": _} as fields}:
            return str(fields.get("role", name)), dict(fields)
        case {"parts": list()}:
            return "user", message
    if isinstance(kind, str):
        if kind in _STEPS:
            # A step may have no content, and one that ended in an error is no reply.
            return _STEPS[kind], {"content": []} | ({} if message.get("error") else message)
        if (name := kind.removesuffix("MessageChunk").lower()) in ROLES:
            return name, message
        # An item of OpenAI's Responses API is a part that stands by itself.
        if (item := kind_of(kind[:80])) == "result":
            return "tool", message
        if item in ("call", "use", "unsaid"):
            return "assistant", {"content": [message]}
        if kind != "message":
            raise UnknownTypeError("type", f"a message of the unknown type {kind[:40]!r}")
    elif is_mcp_result(message):
        return "tool", {"content": message}
    raise ShapeError("role", 'a message needs "role" and "content", or "from" and "value"')


def why_no_reply(said: Json) -> str | None:
    """Why an assistant's text is no reply: it is a model's remark on its work, or cut short."""
    if _REMARK_KEYS.isdisjoint(said):
        return None
    details = first_of(said, _DETAIL_KEYS)
    for fields in (said, details, details.get("openai") if isinstance(details, dict) else None):
        if isinstance(fields, dict):
            if first_of(fields, ("phase", "channel")) in ("commentary", "analysis"):
                return "commentary"
            endings = filter(None, map(fields.get, _ENDING_KEYS))
            if any(isinstance(each, str) and each.lower() in _CUT_SHORT for each in endings):
                return "incomplete messages"
    return None


class MessageReader:
    """Reads one conversation, in order, as a result must be matched with its call."""

    def __init__(self) -> None:
        self._by_id: dict[str, tuple[str, str]] = {}
        # Gemini's and OpenAI's older results name only the tool, and ShareGPT's not even that.
        self._by_name: dict[str, deque[tuple[str, str]]] = {}

    def read(self, role: Role, message: Json) -> list[Turn]:
        """An assistant's bare tool call is no turn. A user's picture is one, with no text."""
        turns = self._turns(role, message)
        subject = message.get("subject")
        if isinstance(subject, str) and subject.strip() and turns and turns[0].role == "user":
            header = " ".join(subject[:_LONGEST_SUBJECT].split())
            turns[0] = Turn("user", f"Subject: {header}\n\n{turns[0].text}")
        if self._by_name and turns and turns[-1].role == "user":
            self._by_name.clear()  # A call that is still open will never be answered.
        return turns

    def read_plain(self, message: object) -> Turn | None:
        """A quicker `read`, for the usual message: a speaker and some text, with no call open."""
        if type(message) is not dict or len(message) != 2 or self._by_name:
            return None
        role = message.get("role")
        text = message.get("content")
        is_plain = role in ("user", "assistant") and isinstance(text, str) and text
        return Turn(role, text) if is_plain else None  # type: ignore[arg-type]

    def _turns(self, role: Role, message: Json) -> list[Turn]:
        content = first_of(message, CONTENT_KEYS)
        if role == "tool":
            parts = content if isinstance(content, list) else ()
            if not (parts and isinstance(parts[0], dict) and _is_about_a_call(parts[0])):
                return [self._result(message)]
        elif "tool_calls" in message or "function_call" in message:
            self._note_calls(message)
        is_said = role == "user" or not why_no_reply(message)
        if isinstance(content, str):
            return [Turn(role, content)] if role == "user" or (content and is_said) else []
        if isinstance(content, list):
            return [turn for turn in self._parts(role, content) if is_said or turn.role == "tool"]
        if content is not None:
            raise ShapeError("content", "a message's content must be text, a list of parts or null")
        has_no_place = message.keys().isdisjoint(CONTENT_KEYS) and _UNSAID_KEYS.isdisjoint(message)
        if role == "user" or (has_no_place and len(message) > 1):
            raise ShapeError("content", 'a message needs "role" and "content"')
        return []

    def note_call(self, call: Json) -> None:
        inner = first_of(call, ("function", "custom"))
        name, arguments = _tool_of(inner if isinstance(inner, dict) else call)
        if isinstance(key := first_of(call, CALL_ID), str):
            self._by_id[key] = name, arguments
        self._by_name.setdefault(name, deque()).append((name, arguments))

    def _note_calls(self, message: Json) -> None:
        calls = message.get("tool_calls") or [message.get("function_call")]
        for call in calls if isinstance(calls, list) else ():
            if isinstance(call, dict):
                self.note_call(call)

    def _parts(self, role: Role, parts: list[Any]) -> list[Turn]:
        turns: list[Turn] = []
        said: list[Json] = []
        kinds: set[str | None] = set()
        for part in parts:
            if not isinstance(part, dict | str):
                raise ShapeError("content", "each part of a message must be an object")
            kind, fields = ("text", {"text": part}) if isinstance(part, str) else classify(part)
            kinds.add(kind)
            if kind == "text" and (role == "user" or not why_no_reply(fields)):
                said.append(fields)
            elif kind == "call":
                self.note_call(fields)
            elif kind == "result" or (kind == "use" and _has_ended(fields)):
                # An assistant speaks before and after its tools. A user speaks after results.
                if role == "assistant" and (text := _joined(said)):
                    turns.append(Turn(role, text))
                    said.clear()
                turns.append(self._result(fields))
        if text := _joined(said):
            return [*turns, Turn(role, text)]
        if turns or role != "user":
            return turns
        if None in kinds and "media" not in kinds:
            raise UnknownTypeError("content", "a message none of whose parts is of a known type")
        return [] if kinds and kinds <= {"unsaid", "call", "use"} else [Turn("user", "")]

    def _result(self, result: Json) -> Turn:
        name, arguments = _tool_of(result)
        key = first_of(result, CALL_ID)
        call = self._by_id.pop(key, None) if isinstance(key, str) else None
        waiting = self._by_name.get(call[0] if call else name or next(reversed(self._by_name), ""))
        if waiting:
            oldest = waiting.popleft()
            call = call or oldest
        called, given = call or ("", "")
        value = first_of(result, OUTPUT + CONTENT_KEYS)
        failed = is_flagged(result)
        if isinstance(response := result.get("response"), dict):  # Gemini's
            value = without_sole_key(response)
            failed = bool(response.get("error"))
        elif "structuredContent" in result or "structured_content" in result:
            value = result
        output = output_of(value)
        tool = name or called
        return Turn("tool", output.text, tool, arguments or given, failed or output.failed)


def _tool_of(fields: Json) -> tuple[str, str]:
    name = first_of(fields, TOOL_NAME)
    return name if isinstance(name, str) else "", as_json(first_of(fields, ARGUMENTS))


def _is_about_a_call(part: Json) -> bool:
    """Whether a part wraps a result, and is not a tool's own record that has some `type`."""
    kind, fields = classify(part)
    names_call = first_of(fields, (*CALL_ID, *TOOL_NAME, "approvalId")) is not None
    has_output = kind == "result" and not fields.keys().isdisjoint(OUTPUT)
    return names_call and (has_output or part.get("type") == "tool-approval-response")


def _has_ended(use: Json) -> bool:
    return not use.get("preliminary") and (first_of(use, OUTPUT) is not None or is_flagged(use))


def _joined(parts: list[Json]) -> str:
    """Each part has a line of its own, unless a citation or a stream has cut a sentence up."""
    is_cited = any(first_of(part, ("citations", "annotations")) for part in parts)
    pieces: list[str] = []
    for text in filter(None, map(_text_of, parts)):
        if pieces and not (is_cited or pieces[-1][-1].isspace() or text[0] in " \n.,;:!?"):
            pieces.append("\n")
        pieces.append(text)
    return "".join(pieces)


def _text_of(part: Json) -> str:
    match part:
        case {"text": str(text)} | {"text": {"text": str(text)} | {"value": str(text)}}:
            return text
        case {"content": list(cited)}:  # Bedrock's
            texts = (each.get("text") for each in cited if isinstance(each, dict))
            return "".join(text for text in texts if isinstance(text, str))
    if part.get("text") is not None:
        raise ShapeError("content", "a part's text must be text")
    return ""
