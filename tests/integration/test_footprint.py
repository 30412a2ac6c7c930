"""What an edge loads and leaves unloaded, and the conversion of format 1's encoders."""

import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from harness import ROOT, rejoinder
from rejoinder.loading import Models, load_index
from rejoinder.release.folder import ReleaseFolder
from rejoinder_build.pipeline import BuildConfig, build
from rejoinder_build.readers import read_corpus

IMPORT_LOG = {"PYTHONPROFILEIMPORTTIME": "1"}


def packages_in(log):
    lines = [line for line in log.splitlines() if line.startswith("import time:")]
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


def test_an_edge_with_a_default_release_imports_only_what_it_needs(stack, example_release):
    server = stack.serving(example_release)
    edge = stack.edge(server, env=IMPORT_LOG)
    assert edge.texts("Where is my parcel?")
    loaded = packages_in(edge.log())
    assert "numpy" in loaded
    assert not loaded & {"onnx", "onnxruntime", "tokenizers", "httpx", "rich", "rejoinder_build"}
    assert not loaded & {"fastapi", "prometheus_client", "sqlite3", "uvloop"}


def test_the_help_imports_nothing_heavy():
    loaded = packages_in(rejoinder("--help", env=IMPORT_LOG).stderr)
    assert "rejoinder_build" in loaded
    assert not loaded & {"torch", "numpy", "fastapi", "redis"}


def test_a_build_moves_the_encoders_of_format_1_to_the_kernels(tmp_path):
    with tarfile.open(ROOT / "tests/fixtures/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    corpus = read_corpus([ROOT / "examples/validation.jsonl"])
    manifest, _ = build(
        BuildConfig(corpus, keep_all=True, model=tmp_path / "release"), tmp_path / "new"
    )
    assert manifest.answers.encoder.kind == manifest.conversations.encoder.kind == "compiled"
    folders = ReleaseFolder(tmp_path / "release"), ReleaseFolder(tmp_path / "new")
    old, new = (Models(folder.manifest(), folder.read) for folder in folders)
    for text in ("Where is my parcel?", "hi", "Can I pay in two parts, or by bank transfer?"):
        assert old.question(text) @ new.question(text) > 0.999
        assert np.array_equal(old.conversation.reply(text), new.conversation.reply(text))


def test_one_edges_download_holds_up_no_other(example_release):
    folder = ReleaseFolder(example_release)
    manifest, both = folder.manifest(), threading.Barrier(2)

    def read(blob):
        if blob in (manifest.answers.encoder.model, manifest.conversations.encoder.model):
            both.wait(20)
        return folder.read(blob)

    with ThreadPoolExecutor(2) as pool:
        loads = [pool.submit(load_index, manifest, read) for _ in range(2)]
        assert all(load.result().has_faq for load in loads)
