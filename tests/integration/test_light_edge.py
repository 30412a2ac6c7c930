"""An edge that can import only what `rejoinder[edge]` installs."""

import os
import runpy
import sys
from importlib.metadata import packages_distributions

import pytest
from packaging.utils import canonicalize_name

from harness import ROOT, eventually
from rejoinder.errors import InputError
from rejoinder.text.word_pieces import splitter_of
from stored_formats import offline_edge, unpacked

closure = runpy.run_path(ROOT / "deploy/pin.py")["closure"]
QUESTION = "Where is my parcel?"


def installed_with(extras, folder):
    """The environment of a process from which every other package is hidden."""
    wanted = closure(f"rejoinder[{extras}]")
    hidden = []
    for module, distributions in packages_distributions().items():
        is_wanted = wanted & set(map(canonicalize_name, distributions))
        if not is_wanted and module not in sys.stdlib_module_names:
            hidden.append(module)
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(
        f"import sys\nfor name in {hidden}: sys.modules.setdefault(name, None)"
    )
    paths = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
    return {"PYTHONPATH": os.pathsep.join(paths)}


def test_the_edge_installs_none_of_the_large_packages_that_it_can_do_without():
    large = {"onnx", "onnxruntime", "tokenizers", "huggingface-hub", "uvloop", "zstandard"}
    assert not large & closure("rejoinder[edge]")


@pytest.mark.slow
def test_a_release_that_needs_onnx_names_the_extra_and_the_last_one_serves_on(
    stack, example_release, tmp_path
):
    server = stack.serving(example_release)
    light = stack.edge(server, env=installed_with("edge", tmp_path / "light"))
    full = stack.edge(server, env=installed_with("edge,onnx", tmp_path / "full"))
    before = light.respond(QUESTION)
    assert before["replies"]

    server.publish(unpacked("format-1", tmp_path) / "release")
    full.follow(server)
    eventually(lambda: "pip install '.[onnx]'" in light.problem())
    assert light.respond(QUESTION) == before


@pytest.mark.parametrize("name", ["format-2", "format-3"])
def test_later_formats_need_no_extra(stack, tmp_path, monkeypatch, name):
    monkeypatch.setenv("PYTHONPATH", installed_with("edge", tmp_path / "light")["PYTHONPATH"])
    edge = offline_edge(stack, unpacked(name, tmp_path))
    assert edge.respond(QUESTION)["release"]


def test_a_tokenizer_that_needs_the_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(InputError, match=r"pip install '\.\[tokenizers\]'"):
        splitter_of(b'{"model": {"type": "BPE"}}')
