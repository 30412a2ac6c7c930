"""How often each reply was shown, sent, and changed before it was sent."""

from pathlib import Path
from typing import NamedTuple

from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from rejoinder.errors import InputError
from rejoinder.release.folder import ReleaseFolder


class Usage(NamedTuple):
    shown: NonNegativeInt = 0
    sent: NonNegativeInt = 0
    edited: NonNegativeInt = 0

    def plus(self, other: "Usage") -> "Usage":
        return Usage(self.shown + other.shown, self.sent + other.sent, self.edited + other.edited)


Counts = dict[str, Usage]  # by reply id
COUNTS = TypeAdapter(Counts)


def read_usage(backup: Path) -> Counts:
    """The counts in a folder that `rejoinder pull` wrote."""
    file = ReleaseFolder(backup).usage
    try:
        return COUNTS.validate_json(file.read_bytes())
    except OSError as error:
        raise InputError(f"{backup} has no usage counts: make it with `rejoinder pull`") from error
    except ValidationError as error:
        raise InputError(f"{file} is damaged") from error
