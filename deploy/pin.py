"""Pin the images to this environment: python deploy/pin.py > deploy/constraints.txt"""

import tomllib
from importlib.metadata import requires, version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


def needs(name: str, extra: str) -> list[Requirement]:
    if name == "rejoinder":  # an editable install's metadata may be older than pyproject.toml
        lines = PROJECT["optional-dependencies"][extra] if extra else PROJECT["dependencies"]
    else:
        lines = requires(name) or []
    listed = map(Requirement, lines)
    return [need for need in listed if not need.marker or need.marker.evaluate({"extra": extra})]


def closure(root: str) -> set[str]:
    """The name of every package that a requirement brings in."""
    seen: set[tuple[str, str]] = set()
    pending = [Requirement(root)]
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                pending += needs(name, extra)
    return {name for name, _ in seen}


if __name__ == "__main__":
    print("# What the images install. Written by deploy/pin.py: see docs/deployment.md.")
    for name in sorted(closure("rejoinder[edge,server,build]") - {"rejoinder"}):
        # Without its +cpu, torch's pin admits every build of that version.
        print(f"{name}=={Version(version(name)).public}")
