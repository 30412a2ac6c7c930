"""Tunes glibc's allocator, whose defaults suit neither an edge nor a build."""

import ctypes
import platform

# The parameters of mallopt(3), as malloc.h numbers them.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8


def return_large_blocks_promptly() -> None:
    """Stops an edge from keeping freed clusters and models for reuse, in a heap for each thread."""
    _call("mallopt", _M_MMAP_THRESHOLD, 256 * 2**10)
    _call("mallopt", _M_ARENA_MAX, 1)


def keep_freed_blocks() -> None:
    """Stops each training step from handing back its tensors, only to fault them in again."""
    _call("mallopt", _M_MMAP_THRESHOLD, 32 * 2**20)
    _call("mallopt", _M_TRIM_THRESHOLD, 512 * 2**20)


def return_freed_memory() -> None:
    """Hands free pages back now. It changes no setting, so it is safe in someone else's program."""
    _call("malloc_trim", 0)


def _call(function: str, *arguments: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        getattr(ctypes.CDLL(None), function)(*arguments)
