"""The modules in `embed/` as one file, so that a page or a Node program needs no other."""

import re
from functools import cache
from importlib.resources import files

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


@cache
def bundle() -> str:
    """Each module takes the place of its first import, so no two may declare the same name."""
    seen: set[str] = set()

    def source(name: str) -> str:
        return files(__package__).joinpath("embed", name).read_text("utf-8")

    def inline(found: re.Match[str]) -> str:
        name = found[1]
        if name in seen:
            return ""
        seen.add(name)
        without_exports = _EXPORT.sub("", source(name))
        return _IMPORT.sub(inline, without_exports) + "\n"

    return _IMPORT.sub(inline, source("rejoinder.js"))
