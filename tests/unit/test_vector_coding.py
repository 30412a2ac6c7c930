"""Coded vectors come back bit for bit, in fewer bytes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.errors import ReleaseError
from rejoinder.release.cluster import Cluster
from rejoinder.release.packing import unpack
from rejoinder.release.vector_coding import decode_vectors, encode_vectors


def correlated(seed, rows, width, spread):
    chance = np.random.default_rng(seed)
    causes = chance.normal(size=(rows, 4)) @ chance.normal(size=(4, width))
    vectors = spread * (
        causes + 0.1 * chance.normal(size=(rows, width)) + chance.normal(size=width)
    )
    return vectors.clip(-128, 127).astype(np.int8)


# A spread of 0 makes every column constant, and one of 300 makes the sums wrap around.
@given(st.integers(0, 2**32), st.integers(0, 700), st.integers(1, 70), st.sampled_from([0, 5, 300]))
def test_any_vectors_come_back_as_they_were(seed, rows, width, spread):
    vectors = correlated(seed, rows, width, spread)
    assert np.array_equal(decode_vectors(encode_vectors(vectors)), vectors)


def test_a_coded_cluster_is_smaller_and_a_plain_one_is_as_format_1_has_it():
    cluster = Cluster(correlated(0, 3000, 192, 5), b'"hi"\n' * 3000)
    plain, coded = cluster.to_blob(), cluster.to_blob(coded=True)
    assert len(coded) < 0.6 * len(plain)
    assert np.array_equal(Cluster.from_blob(coded).vectors, cluster.vectors)
    assert unpack(plain).keys() == {"vectors", "records", "kinds"}


def test_misshapen_coded_vectors_never_reach_the_kernel():
    whole, other = (encode_vectors(correlated(0, 101, width, 5)) for width in (8, 7))
    for name in whole:
        with pytest.raises(ReleaseError):
            decode_vectors(whole | {name: other[name]})
