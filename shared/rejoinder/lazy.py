"""Attributes and values that are worked out on their first use."""

import functools
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, overload

T = TypeVar("T")


class cached_property(functools.cached_property[T]):  # noqa: TID251
    """A cached property that takes no lock, like that of Python 3.12 and later.

    In 3.11 all instances share one lock, so every call would wait for a long, paused one.
    """

    @overload
    def __get__(self, instance: None, owner: type[Any] | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type[Any] | None = None) -> T: ...
    def __get__(self, instance: object, owner: type[Any] | None = None) -> Any:
        if instance is None:
            return self
        return instance.__dict__.setdefault(str(self.attrname), self.func(instance))


class Deferred(Generic[T]):
    """A call that is made on first need, and once. `functools.cache` is slow to set up."""

    def __init__(self, function: Callable[..., T], *arguments: object) -> None:
        self._call = functools.partial(function, *arguments)
        self._result: T | None = None

    def __call__(self) -> T:
        if self._result is None:
            self._result = self._call()
        return self._result
