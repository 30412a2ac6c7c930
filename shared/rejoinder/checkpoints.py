"""Places in a long call where whoever runs it may pause it, or end it by raising."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

at_checkpoint: ContextVar[Callable[[], None] | None] = ContextVar("at_checkpoint", default=None)


def with_checkpoints(items: Iterable[T]) -> Iterator[T]:
    """Yields the items, with a checkpoint before each.

    Use it in any loop whose length the request decides. The thread may be paused at a checkpoint,
    so it must hold no lock there.
    """
    check = at_checkpoint.get()
    for item in items:
        if check:
            check()
        yield item
