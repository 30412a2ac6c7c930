"""Keeps the process's memory close to what it really holds."""

import ctypes
import platform

_M_MMAP_THRESHOLD = -3


def return_large_blocks_promptly() -> None:
    """By default glibc keeps freed clusters for reuse, in a separate heap for each thread."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 256 * 1024)
