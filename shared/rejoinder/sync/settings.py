"""What an edge can be told. The command line imports this, so it imports nothing heavy."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from rejoinder.errors import InputError

DEFAULT_DEADLINE_SECONDS = 2
# With no deadline given, a call waits this long for a cluster that is on course to arrive by then.
# It can be no longer, since the JavaScript clients give up after five seconds.
EXTENDED_DEADLINE_SECONDS = 5
SHORTEST_DEADLINE_SECONDS = 0.05
SHORTEST_POLL_SECONDS = 0.01


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`rejoinder edge --help` explains each of these."""

    cache_dir: Path | None = None
    cache_mb: float = 64
    disk_mb: float = 512
    deadline_seconds: float | None = None
    poll_seconds: float = 30
    prefetch: bool = False
    exhaustive: bool = False
    read_token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for name, value, least in (
            ("cache_mb", self.cache_mb, 0),
            ("disk_mb", self.disk_mb, 0),
            ("deadline_seconds", self.deadline, SHORTEST_DEADLINE_SECONDS),
            ("poll_seconds", self.poll_seconds, SHORTEST_POLL_SECONDS),
        ):
            if not value >= least:  # written so that NaN fails too
                raise InputError(f"{name} must be at least {least}")

    @property
    def deadline(self) -> float:
        """How many seconds a call waits for clusters, in all."""
        return DEFAULT_DEADLINE_SECONDS if self.deadline_seconds is None else self.deadline_seconds

    @property
    def deadline_extension(self) -> float:
        """How much longer it waits for one that is arriving. A given deadline is never extended."""
        if self.deadline_seconds is None:
            return EXTENDED_DEADLINE_SECONDS - DEFAULT_DEADLINE_SECONDS
        return 0

    def folder_for(self, server: str) -> Path:
        """The cache folder. By default, each server has its own."""
        if self.cache_dir:
            return self.cache_dir.expanduser().absolute()
        return user_cache() / hashlib.sha256(server.rstrip("/").encode()).hexdigest()[:16]


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rejoinder"
