"""Places in a long call where whoever runs it may pause it, or end it by raising."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

at_checkpoint: ContextVar[Callable[[], None] | None] = ContextVar("at_checkpoint", default=None)


def with_checkpoints(items: Iterable[T]) -> Iterator[T]:
    """For a loop whose length the request decides. Hold no lock around it."""
    check = at_checkpoint.get()
    for item in items:
        if check:
            check()
        yield item
