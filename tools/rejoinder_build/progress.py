"""Progress bars and notes, on standard error so that standard output stays parseable."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import rich.progress
from rich.console import Console

T = TypeVar("T")

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def track(items: Sequence[T], doing: str) -> Iterable[T]:
    """Iterates over the items under a progress bar, which `doing` labels."""
    if not items:
        return items
    return rich.progress.track(items, f"{doing:<28}", console=console, refresh_per_second=2)
