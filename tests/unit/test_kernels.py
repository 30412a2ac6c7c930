"""The C kernels: against numpy, against each other's builds, and against misshapen releases."""

import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from harness import ROOT
from rejoinder import kernels
from rejoinder.errors import ReleaseError
from rejoinder.models.compiled_encoder import VECTOR, CompiledEncoder, CompiledQuestionEncoder
from rejoinder.models.identifier import Identifier
from rejoinder.models.weights import Weights
from rejoinder.release.cluster import Cluster, StoredReply
from rejoinder.release.packing import unpack
from rejoinder.release.vector_coding import decode_vectors, encode_vectors
from rejoinder.retrieval.scan import Scan
from rejoinder.vectors import Query, quantise
from rejoinder_build.training.coded_table import CodedTable
from rejoinder_build.training.export import export_conversation
from rejoinder_build.training.networks import ConversationNetwork, TurnEncoder
from rejoinder_build.training.question_network import QuestionNetwork, export_question

seeds = st.integers(0, 2**32 - 1)
VOCABULARY = 3000


def around_topics(seed, count, width):
    """Unit vectors that, like real ones, lean one way and come in families."""
    chance = np.random.default_rng(seed)
    topics = chance.normal(size=(20, width)) + chance.normal(size=width)
    vectors = topics[chance.integers(20, size=count)] + chance.normal(size=(count, width))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def clusters_of(vectors, parts):
    return [
        Cluster.of([StoredReply(str(row), str(row), {}) for row in rows], quantise(vectors[rows]))
        for rows in np.array_split(np.arange(len(vectors)), parts)
    ]


def best(clusters, query, estimate, count=None):
    matches = Scan(clusters, [Query(query)], estimate).best(count or 10**6)
    return [(int(match.reply.id), match.cosine) for match in matches]


def random_identifier(seed, inputs, units, outputs):
    chance, shapes = (
        np.random.default_rng(seed),
        [(inputs, units), units, (units, outputs), outputs],
    )
    weights = [chance.normal(0, 0.2, shape).astype(np.float32) for shape in shapes]
    return Identifier(*weights), weights


@pytest.fixture(scope="module")
def weights():
    torch.manual_seed(0)
    turn = TurnEncoder(
        CodedTable.of(torch.randn(VOCABULARY, VECTOR)), torch.randn(VOCABULARY), 0, 0
    )
    return Weights(unpack(export_conversation(ConversationNetwork(turn).eval())))


@pytest.fixture(scope="module")
def question_weights():
    torch.manual_seed(0)
    table = CodedTable(torch.randint(256, (VOCABULARY, 20)), torch.randn(256, 3))
    network = QuestionNetwork(table, torch.randn(VOCABULARY), torch.randn(50, 60), 0)
    return Weights(unpack(export_question(network.eval())))


@given(seeds, st.integers(0, 300), st.integers(1, 200), st.integers(1, 4))
def test_an_estimate_comes_to_every_row_once_with_its_exact_cosine(seed, rows, width, parts):
    query, *_ = vectors = around_topics(seed, rows + 1, width)
    clusters = clusters_of(vectors[1:], parts)
    assert sorted(best(clusters, query, estimate=True)) == sorted(
        best(clusters, query, estimate=False)
    )


@pytest.mark.parametrize("width", [100, 192])
def test_an_estimate_scores_few_rows_and_seldom_misses_the_best(width):
    queries, vectors = np.split(around_topics(0, 6300, width), [300])
    clusters = clusters_of(vectors, 2)
    agreed = [best(clusters, q, True, 1) == best(clusters, q, False, 1) for q in queries]
    assert np.mean(agreed) >= 0.98
    for query in queries[:20]:
        ceilings, exact = (Scan(clusters, [Query(query)], estimate) for estimate in (True, False))
        assert np.mean(ceilings.scores >= exact.top()) < 0.1


@given(seeds, st.integers(1, 300), st.integers(1, 70), st.integers(1, 30))
def test_the_identifier_is_close_to_its_floats(seed, inputs, units, outputs):
    identifier, (w1, b1, w2, b2) = random_identifier(seed, inputs, units, outputs)
    context = around_topics(seed, 1, inputs)[0]
    expected = 1 / (1 + np.exp(-(np.maximum(context @ w1 + b1, 0) @ w2 + b2)))
    reloaded = Identifier.from_blob(identifier.to_blob())
    assert reloaded.probabilities(context) == pytest.approx(expected, abs=0.01)


def test_a_vector_does_not_depend_on_what_the_encoder_read_before(weights):
    used, turns = CompiledEncoder(weights), [[5, 1029, 5], [2053, 0], [1024, 5]]  # one memo slot
    for ids in turns:
        assert np.array_equal(used.reply(ids), CompiledEncoder(weights).reply(ids))


@pytest.fixture(scope="module")
def built_without_cc(tmp_path_factory):
    """The kernels' folder of a wheel that was made as in the images, with no compiler at hand."""
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", folder]
    subprocess.run(command, cwd=ROOT, env={**os.environ, "PATH": "", "CC": ""}, check=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder)
    return folder / "rejoinder/kernels"


def runnable_builds():
    needs, has = {"avx2": "avx2", "avx512": "avx512_vnni"}, torch.cpu.get_capabilities()
    return ["plain", *(build for build, feature in needs.items() if has.get(feature))]


@pytest.mark.slow
def test_every_compiler_finds_the_best_build(built_without_cc):
    best = runnable_builds()[-1]
    assert (
        kernels.BUILD == kernels.load(built_without_cc / "plain.so").best_build().decode() == best
    )


@pytest.mark.slow
def test_every_build_gives_the_same_bits(weights, question_weights, built_without_cc, monkeypatch):
    def results(path):
        library = kernels.load(path)
        for name in kernels._SIGNATURES:
            monkeypatch.setattr(kernels.quick, name, getattr(library, name))
            monkeypatch.setattr(kernels.slow, name, getattr(library, name))
        encoder = CompiledEncoder(weights)
        context = encoder.step(encoder.advance(encoder.start, [7, 8]), range(48)).context
        clusters = clusters_of(around_topics(0, 999, VECTOR), 2)
        return [
            CompiledQuestionEncoder(question_weights)(range(48)).tolist(),
            random_identifier(0, VECTOR, 50, 9)[0].probabilities(context).tolist(),
            Scan(clusters, [Query(context)], estimate=True).scores.tolist(),
            best(clusters, encoder.reply([1, 2, 3]), True, 20),
            decode_vectors(encode_vectors(quantise(around_topics(0, 999, 70)))).tolist(),
        ]

    expected = results(kernels.FOLDER / "plain.so")
    for folder in (kernels.FOLDER, built_without_cc):
        for build in runnable_builds():
            assert results(folder / f"{build}.so") == expected


def test_an_encoder_with_any_array_missing_or_misshapen_is_refused(weights, question_weights):
    for encoder, whole in (CompiledEncoder, weights), (CompiledQuestionEncoder, question_weights):
        for name, array in whole.items():
            others = {key: value for key, value in whole.items() if key != name}
            wrong = array[:-1], array[..., :-1], array[None], array.astype(np.float64)
            for damaged in (others, *(others | {name: each} for each in wrong)):
                with pytest.raises(ReleaseError):
                    encoder(Weights(damaged))


def test_nothing_that_does_not_fit_reaches_a_kernel(weights, question_weights):
    vectors, narrow = around_topics(0, 3, 8), np.ones(7, np.float32)
    clusters, (identifier, layers) = clusters_of(vectors, 1), random_identifier(0, 8, 4, 2)
    for misfit in (
        lambda: CompiledEncoder(weights).reply([VOCABULARY]),
        lambda: CompiledQuestionEncoder(question_weights)([VOCABULARY]),
        lambda: Cluster(quantise(vectors), b'"one line"\n'),
        lambda: Cluster(quantise(vectors), b"1\n2\n3\n", np.zeros(2)),
        lambda: best(clusters, narrow, estimate=True),
        lambda: best(clusters, narrow, estimate=False),
        lambda: identifier.probabilities(narrow),
        lambda: Identifier(layers[0], narrow, *layers[2:]),
        lambda: Identifier(*layers[:2], layers[2][1:], layers[3]),
    ):
        with pytest.raises(ReleaseError):
            misfit()
