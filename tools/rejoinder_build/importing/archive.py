"""The folder that an import fills, which only its owner can read.

Records are only ever appended to the file of conversations, and they are all that a later run needs
to go on. The macros are replaced on each run. A folder takes only the account that it began with.
"""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from rejoinder.errors import InputError, needing
from rejoinder.text.message_parts import Json
from rejoinder_build.readers.desks.folder import CONVERSATIONS, IMPORTED_FROM, MACROS, is_import

_PRIVATE_FOLDER = 0o700
_PRIVATE_FILE = 0o600


class Archive(ExitStack):
    """Nothing is created before `begin`, so a wrong token or address leaves no trace."""

    def __init__(self, folder: Path, desk: str, address: str) -> None:
        super().__init__()
        self._folder = folder
        self._path = folder / CONVERSATIONS
        self._heading = {IMPORTED_FROM: desk, "address": address}
        self._require_same_account()

    def begin(self, macros: list[Any]) -> None:
        self._folder.mkdir(mode=_PRIVATE_FOLDER, parents=True, exist_ok=True)
        if not any(self._folder.iterdir()):
            self._folder.chmod(_PRIVATE_FOLDER)
        self._lock()
        self._require_same_account()  # Another import may have begun since the first check.
        if not self._path.exists():
            self._replace(CONVERSATIONS, _line(self._heading))
        self._replace(MACROS, json.dumps(macros, indent=1).encode())
        self._file = self.enter_context(self._path.open("ab", buffering=0))

    def records(self) -> Iterator[Json]:
        """The saved records, all of which must be read before any is added.

        A last line that a crash cut short is removed from the file.
        """
        whole_bytes = 0
        with self._path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    break
                whole_bytes += len(line)
                yield self._parsed(line, number)
        self._file.truncate(whole_bytes)

    def add(self, record: Json) -> None:
        size = self._path.stat().st_size
        try:
            _write(self._file, _line(record))
        except BaseException:  # a full disk, or Ctrl-C
            self._file.truncate(size)
            raise

    def _require_same_account(self) -> None:
        """Refuses a folder whose files were not written by an import of this same account."""
        if self._folder.is_file():
            raise InputError(f"{self._folder} is a file; give --out a folder")
        if not is_import(self._folder):
            for name in (CONVERSATIONS, MACROS):
                if (self._folder / name).exists():
                    raise InputError(
                        f"{self._folder} has a {name} already; give --out a new folder"
                    )
            return
        with self._path.open("rb") as file:
            heading = self._parsed(file.readline(), 1)
        if heading != self._heading:
            raise InputError(
                f"{self._folder} holds the import of {heading.get('address')}; "
                "check the address, or give --out a new folder"
            )

    def _lock(self) -> None:
        with needing("runtime"):
            from filelock import FileLock, Timeout
        try:
            self.enter_context(FileLock(self._folder / ".lock", timeout=0, mode=_PRIVATE_FILE))
        except Timeout:
            raise InputError(f"another import into {self._folder} is running") from None

    def _replace(self, name: str, content: bytes) -> None:
        """Writes a file whole or not at all."""
        draft = self._folder / f".{name}.part"
        draft.unlink(missing_ok=True)
        with open(draft, "xb", opener=partial(os.open, mode=_PRIVATE_FILE)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._folder / name)

    def _parsed(self, line: bytes, number: int) -> Json:
        try:
            return dict(json.loads(line))
        except (ValueError, TypeError):
            raise InputError(
                f"{self._path}, line {number} is damaged; delete it and the lines after it, and "
                "they are fetched again"
            ) from None


def _line(record: Json) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def _write(file: BinaryIO, data: bytes) -> None:
    """A file with no buffer may take only a part at a time."""
    while data:
        data = data[file.write(data) :]
