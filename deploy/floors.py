"""Prints the lowest version of each dependency that pyproject.toml allows, as pip constraints."""

import re
import tomllib
from itertools import chain
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    for line in chain(project["dependencies"], *project["optional-dependencies"].values()):
        if floor := re.match(r"([\w.-]+)[^>]*>=([\w.]+)", line):
            print(f"{floor[1]}=={floor[2]}")
