"""Tunes glibc's allocator, whose defaults suit neither an edge nor a build."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def return_large_blocks_promptly() -> None:
    """Otherwise freed clusters and models are kept for reuse, in a heap for each thread."""
    _set(_M_MMAP_THRESHOLD, 256 * 2**10)
    _set(_M_ARENA_MAX, 1)


def keep_freed_blocks() -> None:
    """Otherwise every training step hands back its tensors, and pays to fault them in again."""
    _set(_M_MMAP_THRESHOLD, 32 * 2**20)
    _set(_M_TRIM_THRESHOLD, 512 * 2**20)


def _set(option: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(option, value)
