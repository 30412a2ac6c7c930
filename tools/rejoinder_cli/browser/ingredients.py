"""Gets what the runtime is made of. pip and npm check each package against its pinned hash."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from rejoinder.errors import RejoinderError

HERE = Path(__file__).parent

_PYODIDE_WHEELS = [
    "--platform=pyemscripten_2026_0_wasm32",
    "--python-version=3.14",
    "--ignore-requires-python",  # or pip would compare it with the Python that runs pip
]
# As in hatch_build.py, floats are never fused or reordered, so the results are the native ones.
_COMPILING = (
    "cc -c -O3 -fPIC -fvisibility=default -target wasm32-wasi -msimd128 "
    "-ffp-contract=off -fno-math-errno -fno-trapping-math"
)
# Pyodide supplies the C library when it loads the kernels.
_LINKING = (
    "wasm-ld --experimental-pic -shared --export-dynamic --strip-all "
    "--unresolved-symbols=import-dynamic"
)


_ERROR_CHARACTERS_SHOWN = 2000


def find_program(name: str) -> str:
    path = shutil.which(name)
    if not path:
        raise RejoinderError(f"this needs {name}: install Node.js 18 or later")
    return path


def run(purpose: str, *command: str | Path, folder: Path) -> None:
    # The user's constraints are for their own Python, and would clash with the pins.
    env = os.environ | {"PIP_CONSTRAINT": os.devnull}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, errors="replace")
    if done.returncode:
        last_errors = done.stderr.strip()[-_ERROR_CHARACTERS_SHOWN:]
        raise RejoinderError(f"could not {purpose}:\n{last_errors}")


def install_pyodide(folder: Path) -> Path:
    for name in ("package.json", "package-lock.json"):
        shutil.copy(HERE / name, folder)
    options = "--ignore-scripts", "--no-audit", "--no-fund"
    run("fetch Pyodide", find_program("npm"), "ci", *options, folder=folder)
    return folder / "node_modules" / "pyodide"


def install_packages(target: Path) -> None:
    _pip_install(HERE / "packages.txt", target, *_PYODIDE_WHEELS)


def compile_kernels(sources: Path, library: Path, scratch: Path) -> None:
    if not _has_pinned_compiler():
        # `python -m` finds a package in the folder that it runs in.
        _pip_install(HERE / "compiler.txt", scratch)
    zig = sys.executable, "-m", "ziglang"
    objects = []
    for source in sorted(sources.glob("*.c")):
        compiled = scratch / f"{source.stem}.o"
        run("compile a kernel", *zig, *_COMPILING.split(), source, "-o", compiled, folder=scratch)
        objects.append(compiled)
    run("link the kernels", *zig, *_LINKING.split(), *objects, "-o", library, folder=scratch)


def _has_pinned_compiler() -> bool:
    with suppress(PackageNotFoundError):
        return f"ziglang=={version('ziglang')} " in (HERE / "compiler.txt").read_text()
    return False


def _pip_install(pins: Path, target: Path, *options: str) -> None:
    pip = sys.executable, "-m", "pip", "install", "--require-hashes", "--requirement", pins
    wheels_only = "--only-binary", ":all:", "--no-deps", "--no-compile", "--target", target
    run(f"fetch what {pins.name} pins", *pip, *wheels_only, *options, folder=target.parent)
