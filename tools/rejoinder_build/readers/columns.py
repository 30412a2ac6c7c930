"""Which column holds what: by the owner's options first, then by its usual names."""

import re
from collections.abc import Sequence, Set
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
    usual_keys,
)

CHAT_KINDS = ("conversation", "speaker", "text")
_ANSWER_KINDS = ("question", "answer", "id")

# The names that show a row to be the header. Others, such as `date`, also stand in title rows.
_HEADER_KEYS = usual_keys(*CHAT_KINDS, *_ANSWER_KINDS, "inbound")
_WORD = re.compile(r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|[^\W_\d]++")
_PATH = re.compile(r"\w[./:>]\s?\w|]\.")  # as in `comments.body` or `comments[0].body`
_LONGEST_HEADER = 200
_MOST_WORDS_OF_A_MARK = 5  # A longer header is not taken for a mark of visibility.


class StatusColumn(NamedTuple):
    """A column that can say that a message was not sent, or a macro is not in use."""

    position: int
    name: str
    kind: str
    # Whether its name leaves no doubt of its kind. An unknown value in it then stops the build.
    is_sure: bool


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


def _header_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[:_LONGEST_HEADER])]


@lru_cache(maxsize=4096)
def _tails(name: str) -> dict[str, list[str]]:
    """The keys that a header ends in, each with the words before it."""
    words = _header_words(name)
    return {"".join(words[count:]): words[:count] for count in range(1, len(words))}


@lru_cache(maxsize=4096)
def own_keys(name: str) -> frozenset[str]:
    """A header's keys without the name of its list: `comments.0.public` gives `public`."""
    keys = set()
    for key, before in _tails(name).items():
        if before[-1] in CONTAINERS and NOT_THE_MESSAGE.isdisjoint(before):
            keys.add(key)
    return frozenset(keys)


def all_keys(name: str) -> set[str]:
    """A header's keys, with and without the name of its list."""
    return {name_key(name), *own_keys(name)}


def _usual_positions(kind: str, header: Sequence[str], free: Sequence[int]) -> list[int]:
    """The free columns that have the most preferred of this kind's usual names."""
    prefixed = free if kind in PREFIXED_KINDS else []
    paths = [at for at in prefixed if _PATH.search(header[at])]
    for rivals in USUAL_KEYS[kind]:
        # A path goes first. Beside `comments.created_at`, a plain `created_at` is the ticket's.
        if found := [at for at in paths if rivals & own_keys(header[at])]:
            return found
        if found := [at for at in free if name_key(header[at]) in rivals]:
            return found
    for rivals in USUAL_KEYS[kind]:
        if found := [at for at in prefixed if rivals & own_keys(header[at])]:
            return found
    return []


@lru_cache(maxsize=4096)
def _usual_mark(name: str) -> tuple[str, bool] | None:
    """The kind of status column that has this header, and whether the header leaves no doubt."""
    kind = _kind_with(MARK_KINDS, {name_key(name)}) or _kind_with(MARK_KINDS, own_keys(name))
    if kind:
        return kind, True
    # After any other prefix, a flag's name may or may not be about the message.
    endings = {key for key, before in _tails(name).items() if NOT_THE_MESSAGE.isdisjoint(before)}
    if kind := _kind_with(FLAG_KINDS, endings):
        return kind, False
    words = _header_words(name)
    # `customer_visible` is about the message, but `attachment_visibility` is not.
    is_of_another = NOT_THE_MESSAGE.intersection(words[:-1]) - {"customer", "agent"}
    if is_of_another or len(words) > _MOST_WORDS_OF_A_MARK:
        return None
    return ("visibility", True) if ABOUT_VISIBILITY.search("_".join(words)) else None


def _kind_with(kinds: Sequence[str], keys: Set[str]) -> str | None:
    """The first of the kinds that has one of these keys among its usual names."""
    for kind in kinds:
        if not usual_keys(kind).isdisjoint(keys):
            return kind
    return None


class Names:
    """Finds columns and speakers by name for one build, and notes which options have matched.

    An option applies to the files that have its column, and the other files keep their usual names.
    """

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self._chosen: dict[str, str] = {}  # the header that an option gives, by kind
        for kind, name in asdict(columns).items():
            if name and isinstance(name, str):
                self._chosen[kind] = name
        self._chosen_keys = {kind: name_key(name) for kind, name in self._chosen.items()}
        self._unmatched = {(f"--{kind}-column", name) for kind, name in self._chosen.items()}
        self._unmatched |= {("--metadata-column", name) for name in columns.metadata}
        self._unmatched |= {("--assistant", name) for name in columns.assistant}
        self._seen_keys: set[str] = set()

    def count_known(self, cells: Sequence[str]) -> int:
        """How many known column names a row has, which shows whether it is a header."""
        keys = set()
        for cell in cells:
            name = cell[:_LONGEST_HEADER]
            keys.add(name_key(name))
            if " " not in name and _PATH.search(name):
                keys.update(own_keys(name))
        known = _HEADER_KEYS.union(self._chosen_keys.values())
        return len(keys & known)

    def column(self, kind: str, header: Sequence[str], source: FileLine) -> int | None:
        """The position of the column of this kind, if the header has one."""
        keys = [name_key(name) for name in header]
        self._seen_keys.update(keys)
        if self._chosen_keys.get(kind) in keys:
            self._note_match(kind)
            found = [at for at, key in enumerate(keys) if key == self._chosen_keys[kind]]
        else:
            found = _usual_positions(kind, header, self._free_positions(kind, keys))
        has_option = hasattr(self.columns, kind)
        if len(found) > 1 and has_option:
            rivals = " and ".join(repr(header[position]) for position in found)
            raise InputError(
                f"{source}: {rivals} could each be the {kind} column; "
                f"rename one, or choose with --{kind}-column"
            )
        return found[0] if found else None

    def has(self, kind: str, header: Sequence[str]) -> bool:
        """Whether the header has such a column. Unlike `column`, this allows rivals."""
        if kind in self._chosen_keys and self._chosen_keys[kind] in map(name_key, header):
            return True
        return bool(_usual_positions(kind, header, range(len(header))))

    def is_chosen(self, name: str) -> bool:
        """Whether an option gives this column a use, other than as metadata."""
        return name_key(name) in self._chosen_keys.values()

    def marks(self, header: Sequence[str]) -> list[StatusColumn]:
        """All of the header's status columns, since any one of them alone may mark a note."""
        kinds = {key: kind for kind, key in self._chosen_keys.items()}
        marks = []
        for position, name in enumerate(header):
            kind = kinds.get(name_key(name))
            if kind in MARK_KINDS:
                self._note_match(kind)
                marks.append(StatusColumn(position, name, kind, is_sure=True))
            elif not kind and (usual := _usual_mark(name)):
                usual_kind, is_sure = usual
                marks.append(StatusColumn(position, name, usual_kind, is_sure))
        return marks

    def metadata_columns(self, header: Sequence[str]) -> dict[str, int]:
        """The position of each column that `--metadata-column` names.

        Devices can read metadata, so no column becomes metadata by a usual name.
        """
        keys = [name_key(name) for name in header]
        found = [name for name in self.columns.metadata if name_key(name) in keys]
        self._unmatched -= {("--metadata-column", name) for name in found}
        return {name: keys.index(name_key(name)) for name in found}

    def is_named_assistant(self, speaker: str) -> bool:
        # `name_key` would let the customer `an_na` pass for the agent `Anna`.
        found = [name for name in self.columns.assistant if normalise(name) == normalise(speaker)]
        self._unmatched -= {("--assistant", name) for name in found}
        return bool(found)

    def require_all_matched(self) -> None:
        """Refuses an option that had no effect on any file."""
        for option, name in sorted(self._unmatched):
            if option != "--assistant" and name_key(name) in self._seen_keys:
                raise InputError(
                    f"{option} {name!r} has no use in the kind of file that has this column; "
                    "leave the option out"
                )
        if self._unmatched:
            options = ", ".join(f"{option} {name!r}" for option, name in sorted(self._unmatched))
            raise InputError(f"nothing in the files matches {options}")

    def _note_match(self, kind: str) -> None:
        self._unmatched.discard((f"--{kind}-column", self._chosen[kind]))

    def _free_positions(self, kind: str, keys: list[str]) -> list[int]:
        """The columns that no option has given another use in the same kind of table.

        An option for tables of answers takes no column away from chat exports, and vice versa.
        """
        given: set[str | None] = set()
        for layout in (CHAT_KINDS, _ANSWER_KINDS):
            if kind in layout:
                given = {self._chosen_keys.get(other) for other in layout}
        return [at for at, key in enumerate(keys) if key not in given]
