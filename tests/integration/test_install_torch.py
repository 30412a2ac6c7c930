"""deploy/install_torch.py, with the real pip and empty wheels in local folders."""

import importlib.util
import os
import sys
import zipfile

import pytest

from harness import ROOT


@pytest.fixture
def script(tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("script", ROOT / "deploy/install_torch.py")
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    for name in [*os.environ]:
        if name.startswith(("PIP_", "TORCH_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "installed"))
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "usual").as_uri())
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "linux")
    script.pinned_torch = lambda: "torch==2.0"
    add_wheel(tmp_path / "usual", "2.0")
    return script


def add_wheel(index, version, name="torch", main=""):
    folder = index / name
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "")
        wheel.writestr(f"{name}/__main__.py", main)
    links = [f'<a href="{file.as_uri()}">{file.name}</a>' for file in folder.glob("*.whl")]
    (folder / "index.html").write_text("\n".join(["<!DOCTYPE html>", *links]))


def installed(tmp_path):
    return [info.stem for info in tmp_path.glob("installed/*.dist-info")]


def test_the_cpu_build_comes_from_a_mirror_that_has_it(script, tmp_path):
    add_wheel(tmp_path / "usual", "2.0+cpu")
    assert script.install_torch()
    assert installed(tmp_path) == ["torch-2.0+cpu"]


def test_otherwise_uv_is_asked_for_it(script, tmp_path, monkeypatch, capfd):
    add_wheel(tmp_path / "usual", "1.0", "uv", main="import sys; print(*sys.argv)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"))
    assert script.install_torch()
    assert "--no-deps --torch-backend cpu torch==2.0" in capfd.readouterr().out


def test_the_cuda_build_is_taken_only_when_it_is_asked_for(script, tmp_path, monkeypatch):
    assert not script.install_torch()
    assert installed(tmp_path) == []

    monkeypatch.setenv("TORCH_INDEX_URL", (tmp_path / "usual").as_uri())
    assert script.install_torch()
    assert installed(tmp_path) == ["torch-2.0"]


@pytest.mark.parametrize(("status", "expected"), [(0, []), (9, ["torch-2.0+cpu"])])
def test_only_a_working_gpu_leaves_the_choice_to_pip(script, tmp_path, status, expected):
    add_wheel(tmp_path / "usual", "2.0+cpu")
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nexit {status}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert script.install_torch()
    assert installed(tmp_path) == expected
