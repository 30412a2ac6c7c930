"""Compiles shared/rejoinder/kernels when the project is installed."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

KERNELS = Path(__file__).parent / "shared/rejoinder/kernels"
# Floats are never fused or reordered, so that every build gives the same results.
FLAGS = "-O3 -shared -fPIC -s -ffp-contract=off -fno-math-errno -fno-trapping-math"
X86_BUILDS = {
    "plain": "-msse4.2",
    "avx2": "-mavx2",
    "avx512": "-mavx512f -mavx512bw -mavx512vl -mavx512vnni",
}
COMPILER = os.environ.get("CC") or shutil.which("cc")


class Kernels(BuildHookInterface):
    def dependencies(self):
        """A machine with no C compiler borrows one, for as long as the install takes."""
        return [] if COMPILER else ["ziglang==0.17.1"]

    def initialize(self, version, build_data):
        self._scratch = tempfile.TemporaryDirectory()
        folder = KERNELS if version == "editable" else Path(self._scratch.name)
        zig = [sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline"]
        compiler = shlex.split(COMPILER) if COMPILER else zig
        is_x86 = platform.machine().lower() in ("x86_64", "amd64")
        for name, flags in (X86_BUILDS if is_x86 else {"plain": ""}).items():
            library = folder / f"{name}.so"
            arguments = [*FLAGS.split(), *flags.split(), *sorted(KERNELS.glob("*.c"))]
            subprocess.run([*compiler, *arguments, "-lm", "-o", library], check=True)
            if version != "editable":
                build_data["force_include"][str(library)] = f"rejoinder/kernels/{library.name}"
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version, build_data, artifact_path):
        self._scratch.cleanup()
