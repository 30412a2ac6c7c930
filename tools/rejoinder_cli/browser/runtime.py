"""The runtime: Pyodide, the packages and this edge, as web/embed/runtime.js loads them."""

import gzip
import hashlib
import io
import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import rejoinder
from rejoinder import zstd
from rejoinder.sync.settings import user_cache
from rejoinder_cli.browser import ingredients
from rejoinder_cli.browser.ingredients import HERE

LIST = "runtime.json"
FOLDER = "runtime"

_EDGE = Path(rejoinder.__file__).parent
_LEFT_OUT_OF_THE_EDGE = "__pycache__", "*.so", "web"
_ZSTD_LEVEL = 17
_UNUSED_PACKAGES = [
    *("bin", "*.dist-info", "**/tests", "**/*.pyi", "**/*.[ach]", "**/*.pxd"),
    *("numpy/_core/include", "numpy/_core/*_tests.*", "numpy/f2py", "numpy/testing"),
    *("numpy/fft", "numpy/polynomial", "numpy/random", "pydantic/v1", "babel/messages"),
]
_UNUSED_LIBRARY = [
    *("_pyrepl", "dbm", "multiprocessing", "unittest", "wsgiref", "xml", "xmlrpc"),
    *("_pydatetime.py", "_pydecimal.py", "_pyio.py", "doctest.py", "pdb.py", "pydoc.py"),
    *("argparse.py", "optparse.py", "configparser.py", "pickletools.py", "tarfile.py"),
    *("ftplib.py", "imaplib.py", "poplib.py", "smtplib.py", "mailbox.py", "socketserver.py"),
    *("email/[a-z]*", "email/_[a-z]*"),
    *("http/[cs]*.py", "urllib/request.py", "logging/[ch]*.py", "asyncio/windows_*.py"),
    *("encodings/cp[125-9]*.py", "encodings/iso*.py", "encodings/mac*.py", "encodings/koi*.py"),
]
_PYODIDE_NOTICE = """Pyodide is under the Mozilla Public License 2.0. Its source is at
https://github.com/pyodide/pyodide. It contains CPython, under the PSF License Agreement.
"""


def built_runtime() -> Path:
    """A folder with the list and its files. It is built once for each state of the sources."""
    folder = user_cache() / "browser" / _digest_of_sources()
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            _build(Path(scratch, "built"), Path(scratch))
            with suppress(OSError):  # another process was quicker
                Path(scratch, "built").rename(folder)
    return folder


def _digest_of_sources() -> str:
    digest = hashlib.sha256()
    for root in (_EDGE, HERE):
        for name, path in _files_in(root):
            if not any(_is_left_out(part) for part in name.split("/")):
                digest.update(name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]


def _is_left_out(name: str) -> bool:
    return any(Path(name).match(pattern) for pattern in _LEFT_OUT_OF_THE_EDGE)


def _build(out: Path, scratch: Path) -> None:
    node = ingredients.find_program("node")
    pyodide = ingredients.install_pyodide(scratch)
    library = scratch / "library"
    packages = scratch / "packages"
    compiler = scratch / "compiler"

    shutil.unpack_archive(pyodide / "python_stdlib.zip", library)
    ingredients.install_packages(packages)
    licences = _licences(packages)
    ignored = shutil.ignore_patterns(*_LEFT_OUT_OF_THE_EDGE)
    shutil.copytree(_EDGE, packages / "rejoinder", ignore=ignored)
    compiler.mkdir()
    ingredients.compile_kernels(
        _EDGE / "kernels", packages / "rejoinder/kernels/plain.so", compiler
    )
    _delete(library, _UNUSED_LIBRARY)
    _delete(packages, _UNUSED_PACKAGES)
    (scratch / "library.zip").write_bytes(_as_zip(library))
    for name in ("prepare.mjs", "prepare.py"):
        shutil.copy(HERE / name, scratch)
    ingredients.run("start the edge under Pyodide", node, "prepare.mjs", folder=scratch)

    (out / FOLDER).mkdir(parents=True)
    (out / FOLDER / "LICENSES.txt").write_bytes(licences)
    # Compressed here, so that the size does not depend on the web server's settings. A browser
    # can undo only gzip, but Python has started by the time that the packages are needed.
    contents = {
        "worker": gzip.compress(_worker_script(pyodide), mtime=0),
        "interpreter": gzip.compress((pyodide / "pyodide.asm.wasm").read_bytes(), mtime=0),
        "library": gzip.compress(_as_zip(library), mtime=0),
        "packages": zstd.compress(_as_archive(packages), level=_ZSTD_LEVEL),
    }
    listed = {name: _write_named_by_hash(out, name, data) for name, data in contents.items()}
    (out / LIST).write_text(json.dumps(listed, indent=2))


def _write_named_by_hash(out: Path, name: str, data: bytes) -> dict[str, object]:
    sha256 = hashlib.sha256(data).hexdigest()
    # Some servers would have the browser unpack a .gz file before its hash is checked.
    path = f"{FOLDER}/{name}-{sha256[:12]}.bin"
    (out / path).write_bytes(data)
    return {"path": path, "size": len(data), "sha256": sha256}


def _worker_script(pyodide: Path) -> bytes:
    # The lock file lists no packages, so that Pyodide never fetches one.
    lock = json.loads((pyodide / "pyodide-lock.json").read_bytes()) | {"packages": {}}
    scripts = [
        (pyodide / "pyodide.asm.mjs").read_bytes(),
        (pyodide / "pyodide.js").read_bytes(),
        f"const pyodideLock = {json.dumps(lock)};".encode(),
        (_EDGE / "browser" / "worker.js").read_bytes(),
    ]
    return b"\n".join(scripts)


def _as_zip(folder: Path) -> bytes:
    """The zip does not compress its files, since gzip does better on the whole."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, path in _files_in(folder):
            zipped.writestr(zipfile.ZipInfo(name), path.read_bytes())
    return archive.getvalue()


def _as_archive(folder: Path) -> bytes:
    """An index's length, the index of names and sizes as JSON, and then the files' bytes.

    `installPackages` in worker.js reads this form without Python, and without copying.
    """
    files = {name: path.read_bytes() for name, path in _files_in(folder)}
    sizes = json.dumps([[name, len(data)] for name, data in files.items()]).encode()
    return b"".join([len(sizes).to_bytes(4, "little"), sizes, *files.values()])


def _licences(packages: Path) -> bytes:
    texts = [_PYODIDE_NOTICE.encode()]
    for name, path in _files_in(packages):
        if ".dist-info/licenses/" in name or "LICENSE" in path.name:
            texts += [f"----- {name} -----\n".encode(), path.read_bytes()]
    return b"\n".join(texts)


def _files_in(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            yield path.relative_to(folder).as_posix(), path


def _delete(folder: Path, patterns: list[str]) -> None:
    for pattern in patterns:
        for path in list(folder.glob(pattern)):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
