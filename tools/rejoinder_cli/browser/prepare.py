"""Makes the runtime's Python quicker to start and smaller. It runs under Pyodide.

Only that Python can write its own bytecode, and only the pinned Babel can read its own data.
"""

import pickle
import py_compile
import sys
from importlib import import_module
from pathlib import Path

# Where prepare.mjs mounts them.
LIBRARY = Path("/work/library")
PACKAGES = Path("/work/packages")

# The edge, and what it imports in the middle of a call.
_IMPORTED = [
    "rejoinder.browser.edge",
    "babel.dates",
    "babel.numbers",
    "html",
    "numpy.ma",
    "sqlite3",
]
# Nine tenths of Babel's data are names of things, and other tables that no date or amount needs.
_UNUSED_TABLES = [
    *("languages", "scripts", "territories", "variants", "time_zones", "meta_zones"),
    *("currency_names", "currency_names_plural", "date_fields", "interval_formats"),
    *("unit_patterns", "unit_display_names", "compound_unit_patterns", "list_patterns"),
    *("compact_decimal_formats", "compact_currency_formats"),
]


def compile_imported_modules() -> None:
    """Other modules stay as source, which is smaller, since they are hardly ever imported."""
    for module in list(sys.modules.values()):
        file = getattr(module, "__file__", None) or ""
        _, is_in_library, inside = file.partition(".zip/")
        source = LIBRARY / inside if is_in_library else Path(file)
        is_this_script = source.parent == PACKAGES.parent
        if source.suffix == ".py" and source.exists() and not is_this_script:
            py_compile.compile(
                str(source),
                cfile=f"{source}c",
                doraise=True,
                optimize=2,
                invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
            )
            source.unlink()


def trim_locales(folder: Path) -> None:
    for regional in folder.glob("*_*.dat"):  # a release names a language, and never a region
        regional.unlink()
    for file in folder.glob("*.dat"):
        tables = pickle.loads(file.read_bytes())
        for name in _UNUSED_TABLES:
            tables[name] = {}
        file.write_bytes(pickle.dumps(tables))


if __name__ == "__main__":
    sys.path.append(str(PACKAGES))
    for name in _IMPORTED:
        import_module(name)
    trim_locales(PACKAGES / "babel" / "locale-data")
    compile_imported_modules()
