"""Zstandard, which is in the standard library from Python 3.14 on."""

import sys

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError, ZstdFile, compress, decompress
else:
    from backports.zstd import ZstdError, ZstdFile, compress, decompress

__all__ = ["BEST_LEVEL", "FRAME_HEADER", "ZstdError", "ZstdFile", "compress", "decompress"]

BEST_LEVEL = 19  # for blobs that are worth the time it takes
FRAME_HEADER = b"\x28\xb5\x2f\xfd"
