"""The folder that `rejoinder embed` writes."""

import re
import shutil
from importlib.resources import files
from pathlib import Path

from rejoinder.web.bundle import bundle
from rejoinder_cli.browser.runtime import FOLDER, LIST, built_runtime

_WEB = Path(str(files("rejoinder.web")))
_PLAYGROUND = Path(str(files("rejoinder_edge") / "playground"))
_DESKS = Path(str(files("rejoinder_edge") / "desks"))


def write_site(out: Path) -> None:
    """Other files in the folder stay, and a web server may go on serving it meanwhile."""
    out.mkdir(parents=True, exist_ok=True)
    _write_runtime(out)
    _write_module(out)
    _write_playground(out / "playground")
    _write_chatwoot(out)


def _write_runtime(out: Path) -> None:
    runtime = built_runtime()
    shutil.copytree(runtime / FOLDER, out / FOLDER, dirs_exist_ok=True)
    shutil.copy(runtime / LIST, out)
    for file in (out / FOLDER).glob("*-????????????.bin"):  # an earlier version's files go
        if not (runtime / FOLDER / file.name).exists():
            file.unlink()


def _write_module(out: Path) -> None:
    (out / "rejoinder.js").write_text(bundle(), "utf-8")
    for types in (_WEB / "embed").glob("*.d.ts"):
        shutil.copy(types, out)


def _write_playground(out: Path) -> None:
    not_for_pages = shutil.ignore_patterns("*.html", "*.ts", "*.json")
    for folder in (_WEB / "common", _WEB / "embed", _PLAYGROUND):
        target = out / "assets" / folder.name
        shutil.copytree(folder, target, ignore=not_for_pages, dirs_exist_ok=True)
    shutil.copy(_PLAYGROUND / "in-browser.html", out / "index.html")


def _write_chatwoot(out: Path) -> None:
    (out / "desks").mkdir(exist_ok=True)
    for name in ("chatwoot.js", "desk.js", "desk.css"):
        shutil.copy(_DESKS / name, out / "desks")
    page = (_DESKS / "chatwoot.html").read_text("utf-8").replace("../assets/desks/", "desks/")
    # No edge is there to fill in the origins, so the page reads them from its address.
    (out / "chatwoot.html").write_text(re.sub('<meta name="origins".*\n', "", page), "utf-8")
