"""`python -m benchmarks DATA` measures every published figure. See docs/benchmarks.md."""

import sys
from pathlib import Path

# The benchmarks start their servers and edges with the tests' harness.
sys.path.append(str(Path(__file__).parent.parent / "tests"))
