"""Run each as `python -m benchmarks.NAME DATA`. docs/benchmarks.md has the methods."""

import sys
from pathlib import Path

# The benchmarks start their servers and edges with the tests' harness.
sys.path.append(str(Path(__file__).parent.parent / "tests"))
