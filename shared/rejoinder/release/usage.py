"""How often each reply was shown, sent, and changed before it was sent."""

from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError

from rejoinder.errors import InputError
from rejoinder.release.folder import ReleaseFolder

COUNT_LIMIT = 2**53  # Redis's scripts count in doubles, which are exact below this
Count = Annotated[int, Field(ge=0, lt=COUNT_LIMIT)]


class Usage(NamedTuple):
    shown: Count = 0
    sent: Count = 0
    edited: Count = 0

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
