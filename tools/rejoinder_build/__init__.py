"""Turns an owner's files into a release, and measures releases. Only this package has torch."""

import rejoinder  # noqa: F401  (it must load before onnxruntime does)
