"""Installs torch's CPU build on a Linux machine without a GPU. Run it before installing Rejoinder.

There, pip's default torch brings gigabytes of CUDA libraries, and cannot be imported without them.
Set TORCH_INDEX_URL to take whichever build another index has.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CONSTRAINTS = Path(__file__).with_name("constraints.txt")


def pinned_torch() -> str:
    lines = CONSTRAINTS.read_text().splitlines()
    return next(line for line in lines if line.startswith("torch=="))


def has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    return subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True).returncode == 0


def install(*arguments: str, hide_errors: bool = False) -> bool:
    # Without its dependencies, so that nothing but torch comes from another index.
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", *arguments]
    errors = subprocess.DEVNULL if hide_errors else None
    return subprocess.run(command, stderr=errors).returncode == 0


def install_with_uv() -> bool:
    """uv knows where PyTorch publishes its CPU builds."""
    uv = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable]
    command = [*uv, "--no-deps", "--torch-backend", "cpu", pinned_torch()]
    return install("uv") and subprocess.run(command).returncode == 0


def install_torch() -> bool:
    if index := os.environ.get("TORCH_INDEX_URL"):
        return install(pinned_torch(), "--index-url", index)
    if sys.platform != "linux" or has_gpu():
        return True
    # pip's own settings come first, since they may name a mirror that has the build.
    return install(f"{pinned_torch()}+cpu", hide_errors=True) or install_with_uv()


if __name__ == "__main__":
    if not install_torch():
        sys.exit(
            f"error: could not install {pinned_torch()}. Set TORCH_INDEX_URL to a mirror of "
            "PyTorch's CPU index, or to your usual index if its CUDA build will do."
        )
