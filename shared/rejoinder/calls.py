"""What a program can ask of an edge, whether over HTTP or in its own process."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal, Self

from pydantic_core import to_jsonable_python

from rejoinder.api import Message, RankResponse, RespondResponse
from rejoinder.errors import InputError, ServiceError

# A whole conversation in the OpenAI or Anthropic shape, or one message from the user.
Messages = str | Sequence[Message | Mapping[str, Any]]
Operation = Literal["respond", "rank", "feedback"]


class Calls(ABC):
    def respond(
        self,
        messages: Messages,
        top_k: int = 3,
        min_confidence: float | None = None,
        *,
        variables: Mapping[str, object] | None = None,
        draft: str | None = None,
        filter: Mapping[str, object] | None = None,
        exclude: Iterable[str] | None = None,
    ) -> RespondResponse:
        """Suggest the next reply. docs/api.md explains each field."""
        body = _json_body(
            messages=_conversation(messages),
            top_k=top_k,
            min_confidence=min_confidence,
            variables=variables,
            draft=draft,
            filter=filter,
            exclude=exclude,
        )
        return RespondResponse.model_validate(self._call("respond", body))

    def rank(self, messages: Messages, candidates: Sequence[str]) -> list[float]:
        """Score your own candidates as the next reply."""
        body = _json_body(messages=_conversation(messages), candidates=candidates)
        return RankResponse.model_validate(self._call("rank", body)).scores

    def feedback(self, shown: Iterable[str], sent: str | None = None, edited: bool = False) -> None:
        """Report the ids of the replies that were shown, and of the one that was sent."""
        self._call("feedback", _json_body(shown=shown, sent=sent, edited=edited))

    @abstractmethod
    def clear_cache(self) -> None:
        """Forget fetched clusters. What the edge needs to start stays."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _call(self, operation: Operation, body: bytes) -> Any: ...


class AsyncCalls(ABC):
    """The methods of `Calls`, as coroutines."""

    async def respond(
        self,
        messages: Messages,
        top_k: int = 3,
        min_confidence: float | None = None,
        *,
        variables: Mapping[str, object] | None = None,
        draft: str | None = None,
        filter: Mapping[str, object] | None = None,
        exclude: Iterable[str] | None = None,
    ) -> RespondResponse:
        body = _json_body(
            messages=_conversation(messages),
            top_k=top_k,
            min_confidence=min_confidence,
            variables=variables,
            draft=draft,
            filter=filter,
            exclude=exclude,
        )
        return RespondResponse.model_validate(await self._call("respond", body))

    async def rank(self, messages: Messages, candidates: Sequence[str]) -> list[float]:
        body = _json_body(messages=_conversation(messages), candidates=candidates)
        return RankResponse.model_validate(await self._call("rank", body)).scores

    async def feedback(
        self, shown: Iterable[str], sent: str | None = None, edited: bool = False
    ) -> None:
        await self._call("feedback", _json_body(shown=shown, sent=sent, edited=edited))

    @abstractmethod
    async def clear_cache(self) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @abstractmethod
    async def _call(self, operation: Operation, body: bytes) -> Any: ...


def _conversation(messages: Messages) -> object:
    return [{"role": "user", "content": messages}] if isinstance(messages, str) else messages


def _json_body(**fields: object) -> bytes:
    """A call is made into JSON even in process, so that it means the same there as over HTTP.

    A date or a Decimal becomes text, a set a list, and a numpy number a plain one.
    """
    pairs = []
    for name, value in fields.items():
        if value is None:
            continue
        try:
            pairs.append(f'"{name}":{_ENCODER.encode(value)}')
        except (TypeError, ValueError, RecursionError):
            # The encoder's own message is left out, as it may quote the conversation.
            status = InputError.status
            problem = f"{name}: has a value that JSON cannot hold (HTTP {status})"
            raise ServiceError(status, problem) from None
    return _as_utf8("{" + ",".join(pairs) + "}")


def _as_utf8(text: str) -> bytes:
    """Half of a surrogate pair is dropped, as the service drops it."""
    try:
        return text.encode()
    except UnicodeEncodeError:
        code_units = text.encode("utf-16", "surrogatepass")
        return code_units.decode("utf-16", "ignore").encode()


def _as_builtin(value: Any) -> object:
    """Converts what pydantic does not know, such as numpy's numbers and arrays."""
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(str(value))  # or a float32's 0.1 would gain digits
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "dtype") and value.dtype == bool and not value.shape:
        return bool(value)
    return list(value)


_ENCODER = json.JSONEncoder(
    ensure_ascii=False,
    allow_nan=False,
    separators=(",", ":"),
    default=partial(to_jsonable_python, fallback=_as_builtin),
)
