"""The apps whose web pages may call an edge, and the file that lists them."""

import hashlib
import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from rejoinder.errors import InputError, needing

log = logging.getLogger(__name__)

# The prefix lets an edge refuse a withdrawn key, even where it would take a call with no key.
KEY_PREFIX = "rjapp_"
REREAD_SECONDS = 1.0


class App(BaseModel, frozen=True, extra="forbid"):
    name: str
    origins: tuple[str, ...]
    per_minute: int = Field(ge=1)
    key_sha256: str  # the key itself is shown once, and stored nowhere

    def allows(self, origin: str) -> bool:
        # A bracket is part of an IPv6 address, and no pattern.
        return any(fnmatchcase(origin, each.replace("[", "[[]")) for each in self.origins)


_APPS = TypeAdapter(list[App])


def new_key() -> str:
    return KEY_PREFIX + secrets.token_hex(20)


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def read_apps(file: Path) -> list[App]:
    try:
        return _APPS.validate_json(file.read_bytes())
    except FileNotFoundError:
        return []
    except ValidationError as error:
        raise InputError(f"{file} is no list of app keys: {error.errors()[0]['msg']}") from error


@contextmanager
def changing_apps(file: Path) -> Iterator[list[App]]:
    """Gives the list to change, and saves it. Other commands wait, or would save a stale list."""
    with needing("edge"):
        from filelock import FileLock

    with FileLock(file.with_name(f"{file.name}.lock")):
        apps = read_apps(file)
        yield apps
        # An edge may be reading the file, so it is replaced in one step.
        draft = file.with_name(f"{file.name}.new")
        draft.write_bytes(_APPS.dump_json(apps, indent=2) + b"\n")
        draft.replace(file)


class AppKeys:
    """The file as it is now, so that adding or withdrawing a key takes no restart."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._apps = read_apps(file)
        self._read_at = time.monotonic()

    def apps(self) -> list[App]:
        if time.monotonic() - self._read_at > REREAD_SECONDS:
            self._read_at = time.monotonic()
            try:
                self._apps = read_apps(self._file)
            except (InputError, OSError) as error:
                self._apps = []  # the change that broke the file may have been a withdrawal
                log.warning("every app key is refused: %s", error)
        return self._apps

    def find(self, key: str) -> App | None:
        """Hashes need no comparing in constant time, since a hash does not give away its key."""
        wanted = digest(key)
        for app in self.apps():
            if app.key_sha256 == wanted:
                return app
        return None
