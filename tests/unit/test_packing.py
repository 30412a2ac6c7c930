"""Blobs of arrays, against the libraries that earlier versions read and wrote them with."""

import numpy as np
import pytest
import safetensors.numpy
import zstandard

from rejoinder.release.packing import pack, unpack
from rejoinder.zstd import ZstdError

ARRAYS = {
    "table": np.random.default_rng(0).integers(-127, 127, (3000, 192), np.int8),
    "none": np.empty((0, 4), np.float32),
    "flags": np.array([True, False]),
    "halves": np.arange(6, dtype=np.float16).reshape(2, 3),
}


def test_earlier_versions_read_todays_blobs_and_the_reverse():
    np.testing.assert_equal(safetensors.numpy.load(zstandard.decompress(pack(**ARRAYS))), ARRAYS)
    np.testing.assert_equal(unpack(zstandard.compress(safetensors.numpy.save(ARRAYS))), ARRAYS)


def test_a_blob_that_is_cut_short_is_refused():
    with pytest.raises(ZstdError):
        unpack(pack(**ARRAYS)[:-10])
    with pytest.raises(ValueError, match="cut short"):
        unpack(zstandard.compress(safetensors.numpy.save(ARRAYS)[:-1]))
