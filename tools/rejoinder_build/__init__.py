"""Turns an owner's files into a release, and measures releases. Only this package has torch."""

import os

import rejoinder  # noqa: F401  (it must load before onnxruntime does)

# torch's threads spin while they wait, which makes a build crawl on a busy machine.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
