"""What a program can ask of an edge, whether over HTTP or in its own process."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Self

from pydantic_core import to_jsonable_python

from rejoinder.api import Message, RankResponse, RespondResponse

# A whole conversation in the OpenAI or Anthropic shape, or one message from the user.
Messages = str | Sequence[Message | Mapping[str, Any]]
Operation = Literal["respond", "rank", "feedback"]
Body = dict[str, Any]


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
        body = _respond_body(messages, top_k, min_confidence, variables, draft, filter, exclude)
        return RespondResponse.model_validate(self._call("respond", body))

    def rank(self, messages: Messages, candidates: Sequence[str]) -> list[float]:
        """Score your own candidates as the next reply."""
        body = _body(messages=_conversation(messages), candidates=candidates)
        return RankResponse.model_validate(self._call("rank", body)).scores

    def feedback(self, shown: Iterable[str], sent: str | None = None, edited: bool = False) -> None:
        """Report the ids of the replies that were shown, and of the one that was sent."""
        self._call("feedback", _body(shown=shown, sent=sent, edited=edited))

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
    def _call(self, operation: Operation, body: Body) -> Any: ...


class AsyncCalls(ABC):
    """`Calls`, for asyncio."""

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
        body = _respond_body(messages, top_k, min_confidence, variables, draft, filter, exclude)
        return RespondResponse.model_validate(await self._call("respond", body))

    async def rank(self, messages: Messages, candidates: Sequence[str]) -> list[float]:
        body = _body(messages=_conversation(messages), candidates=candidates)
        return RankResponse.model_validate(await self._call("rank", body)).scores

    async def feedback(
        self, shown: Iterable[str], sent: str | None = None, edited: bool = False
    ) -> None:
        await self._call("feedback", _body(shown=shown, sent=sent, edited=edited))

    @abstractmethod
    async def clear_cache(self) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @abstractmethod
    async def _call(self, operation: Operation, body: Body) -> Any: ...


def _respond_body(messages: Messages, *options: object) -> Body:
    names = "top_k", "min_confidence", "variables", "draft", "filter", "exclude"
    return _body(messages=_conversation(messages), **dict(zip(names, options, strict=True)))


def _conversation(messages: Messages) -> object:
    return [{"role": "user", "content": messages}] if isinstance(messages, str) else messages


def _body(**fields: object) -> Body:
    """As JSON would have it: a date or a Decimal becomes text, and a set becomes a list."""
    given = {name: value for name, value in fields.items() if value is not None}
    body: Body = to_jsonable_python(given, fallback=_plain)
    return body


def _plain(value: Any) -> object:
    return dict(value) if isinstance(value, Mapping) else list(value)
