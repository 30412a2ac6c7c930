from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    """`rejoinder edge --help` explains each of these, and holds their defaults."""

    server: str
    cache_dir: Path
    ram_bytes: int
    disk_bytes: int
    deadline_seconds: float
    poll_seconds: float
    exhaustive: bool
    prefetch: bool
    cors_origins: Sequence[str]
    read_token: str | None = field(repr=False)
    api_key: str | None = field(repr=False)
