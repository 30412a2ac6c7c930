"""Which column holds what: by the owner's options first, then by its usual names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import NamedTuple

from rejoinder.errors import InputError
from rejoinder.text.normalising import normalise
from rejoinder_build.corpus import FileLine
from rejoinder_build.readers.usual_names import (
    ABOUT_VISIBILITY,
    CONTAINERS,
    FLAG_KINDS,
    MARK_KINDS,
    NOT_THE_MESSAGE,
    PREFIXED_KINDS,
    USUAL_KEYS,
)

CHAT_KINDS = ("conversation", "speaker", "text")
_ANSWER_KINDS = ("question", "answer", "id")

# Words such as `date` and `type` also stand in the title rows above a header.
_HEADER_KEYS = frozenset().union(
    *(keys for kind in (*CHAT_KINDS, *_ANSWER_KINDS, "inbound") for keys in USUAL_KEYS[kind])
)
_WORD = re.compile(r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|[^\W_\d]++")
_PATH = re.compile(r"\w[./:>]\s?\w|]\.")
_LONGEST_HEADER = 200


class StatusColumn(NamedTuple):
    """A column that can say that a message was not sent, or a macro is not in use."""

    position: int
    name: str
    kind: str
    is_sure: bool  # by its name. Such a column must be understood.


@dataclass(frozen=True, slots=True)
class Columns:
    """The owner's names for columns and speakers, for files that lack the usual ones."""

    question: str | None = None
    answer: str | None = None
    id: str | None = None
    conversation: str | None = None
    speaker: str | None = None
    text: str | None = None
    time: str | None = None
    private: str | None = None
    public: str | None = None
    customer: str | None = None
    metadata: tuple[str, ...] = ()
    assistant: tuple[str, ...] = ()


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """One spelling for `Ticket ID`, `ticket_id`, `ticket.id` and `TicketId:`."""
    return re.sub(r"[ _.-]", "", normalise(name)).rstrip(":*?")


@lru_cache(maxsize=4096)
def _tails(name: str) -> dict[str, list[str]]:
    """The keys that a header ends in, each with the words before it."""
    words = [word.lower() for word in _WORD.findall(name[:_LONGEST_HEADER])]
    return {"".join(words[count:]): words[:count] for count in range(1, len(words))}


@lru_cache(maxsize=4096)
def own_keys(name: str) -> frozenset[str]:
    """Its keys without the list that an export took it from: `public`, of `comments.0.public`."""
    return frozenset(
        key
        for key, before in _tails(name).items()
        if before[-1] in CONTAINERS and NOT_THE_MESSAGE.isdisjoint(before)
    )


def _usual_positions(kind: str, header: Sequence[str], free: list[int]) -> Iterator[list[int]]:
    """The likeliest first. Beside `comments.created_at`, a plain `created_at` is the ticket's."""
    prefixed = free if kind in PREFIXED_KINDS else []
    for rivals in USUAL_KEYS[kind]:
        yield [at for at in prefixed if _PATH.search(header[at]) and rivals & own_keys(header[at])]
        yield [at for at in free if name_key(header[at]) in rivals]
    for rivals in USUAL_KEYS[kind]:
        yield [at for at in prefixed if rivals & own_keys(header[at])]


@lru_cache(maxsize=4096)
def _usual_mark(name: str) -> tuple[str, bool] | None:
    loose = {key for key, before in _tails(name).items() if NOT_THE_MESSAGE.isdisjoint(before)}
    for keys, kinds in (
        ({name_key(name)}, MARK_KINDS),
        (own_keys(name), MARK_KINDS),
        (loose, FLAG_KINDS),
    ):
        for kind in kinds:
            if any(rivals & keys for rivals in USUAL_KEYS[kind]):
                return kind, keys is not loose
    words = [word.lower() for word in _WORD.findall(name[:_LONGEST_HEADER])]
    is_of_another = NOT_THE_MESSAGE.intersection(words[:-1]) - {"customer", "agent"}
    if ABOUT_VISIBILITY.search("_".join(words)) and not is_of_another and len(words) < 6:
        return "visibility", True
    return None


class Names:
    """Looks up names for one build, and remembers which of the owner's it has come across."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self._chosen: dict[str, str] = {
            kind: name for kind, name in asdict(columns).items() if name and isinstance(name, str)
        }
        self._unmatched = {(f"--{kind}-column", name) for kind, name in self._chosen.items()}
        self._unmatched |= {("--metadata-column", name) for name in columns.metadata}
        self._unmatched |= {("--assistant", name) for name in columns.assistant}
        self._seen: set[str] = set()

    def count_known(self, cells: Sequence[str]) -> int:
        """How much a row looks like a header."""
        known = _HEADER_KEYS.union(map(name_key, self._chosen.values()))
        names = [cell[:_LONGEST_HEADER] for cell in cells]
        paths = (own_keys(name) for name in names if " " not in name and _PATH.search(name))
        return len(known & set(map(name_key, names)).union(*paths))

    def column(self, kind: str, header: Sequence[str], source: FileLine) -> int | None:
        """The position of the column of this kind, if the header has one."""
        keys = [name_key(name) for name in header]
        self._seen.update(keys)
        chosen = {other: name_key(name) for other, name in self._chosen.items()}
        if chosen.get(kind) in keys:
            self._unmatched.discard((f"--{kind}-column", self._chosen[kind]))
            found = [at for at, key in enumerate(keys) if key == chosen[kind]]
        else:
            # An option for answer tables takes no column away from chat exports, and vice versa.
            layout = next((kinds for kinds in (CHAT_KINDS, _ANSWER_KINDS) if kind in kinds), ())
            given = {chosen.get(other) for other in layout}
            free = [at for at, key in enumerate(keys) if key not in given]
            found = next(filter(None, _usual_positions(kind, header, free)), [])
        if len(found) > 1 and hasattr(self.columns, kind):
            rivals = " and ".join(repr(header[position]) for position in found)
            raise InputError(
                f"{source}: {rivals} could each be the {kind} column; "
                f"rename one, or choose with --{kind}-column"
            )
        return found[0] if found else None

    def has(self, kind: str, header: Sequence[str]) -> bool:
        is_chosen = kind in self._chosen and name_key(self._chosen[kind]) in map(name_key, header)
        return is_chosen or any(_usual_positions(kind, header, list(range(len(header)))))

    def is_chosen(self, name: str) -> bool:
        """Whether an option gives this column a use, other than as metadata."""
        return name_key(name) in map(name_key, self._chosen.values())

    def marks(self, header: Sequence[str]) -> list[StatusColumn]:
        """Every column that is one. Any of them can be the only one that marks a note."""
        chosen = {name_key(name): kind for kind, name in self._chosen.items()}
        marks = []
        for position, name in enumerate(header):
            if (kind := chosen.get(name_key(name))) in MARK_KINDS:
                self._unmatched.discard((f"--{kind}-column", self._chosen[kind]))
                marks.append(StatusColumn(position, name, kind, is_sure=True))
            elif not kind and (usual := _usual_mark(name)):
                marks.append(StatusColumn(position, name, *usual))
        return marks

    def metadata_columns(self, header: Sequence[str]) -> dict[str, int]:
        keys = [name_key(name) for name in header]
        found = [name for name in self.columns.metadata if name_key(name) in keys]
        self._unmatched -= {("--metadata-column", name) for name in found}
        return {name: keys.index(name_key(name)) for name in found}

    def is_named_assistant(self, speaker: str) -> bool:
        # Not `name_key`: the customer `an_na` must not pass for the agent `Anna`.
        found = [name for name in self.columns.assistant if normalise(name) == normalise(speaker)]
        self._unmatched -= {("--assistant", name) for name in found}
        return bool(found)

    def require_all_matched(self) -> None:
        for option, name in sorted(self._unmatched):
            if option != "--assistant" and name_key(name) in self._seen:
                raise InputError(
                    f"{option} {name!r} has no use in the kind of file that has this column; "
                    "leave the option out"
                )
        if self._unmatched:
            options = ", ".join(f"{option} {name!r}" for option, name in sorted(self._unmatched))
            raise InputError(f"nothing in the files matches {options}")
