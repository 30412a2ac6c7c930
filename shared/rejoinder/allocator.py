"""Tunes glibc's allocator, whose defaults suit neither an edge nor a build."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def return_large_blocks_promptly() -> None:
    """Otherwise freed clusters and models are kept for reuse, in a heap for each thread."""
    _call("mallopt", _M_MMAP_THRESHOLD, 256 * 2**10)
    _call("mallopt", _M_ARENA_MAX, 1)


def keep_freed_blocks() -> None:
    """Otherwise every training step hands back its tensors, and pays to fault them in again."""
    _call("mallopt", _M_MMAP_THRESHOLD, 32 * 2**20)
    _call("mallopt", _M_TRIM_THRESHOLD, 512 * 2**20)


def return_freed_memory() -> None:
    """Once, and with no change of settings, so it may be done in someone else's program."""
    _call("malloc_trim", 0)


def _call(function: str, *arguments: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        getattr(ctypes.CDLL(None), function)(*arguments)
