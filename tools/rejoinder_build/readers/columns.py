"""Which column holds what: by the owner's options first, then by its usual names."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from rejoinder.errors import InputError
from rejoinder.text.normalising import normalise
from rejoinder_build.corpus import Source

CHAT_KINDS = ("conversation", "speaker", "text")
_ANSWER_KINDS = ("question", "answer", "id")

# In the spelling that `name_key` gives.
_TEXT_NAMES = "text message messages content body utterance messagetext messagebody"
_USUAL_NAMES = {
    "question": f"question questions q query prompt input example examples 问题 {_TEXT_NAMES}",
    "answer": "answer answers a reply replies response responses output completion 答案 回答",
    "id": "id answerid replyid responseid faqid",
    "conversation": "conversation conversationid convid dialog dialogid dialogue dialogueid "
    "chat chatid thread threadid ticket ticketid session sessionid",
    "speaker": "speaker role sender author from who sendertype authortype",
    "text": _TEXT_NAMES,
}
_USUAL_KEYS = {kind: frozenset(names.split()) for kind, names in _USUAL_NAMES.items()}
# Exports often have several of each of these, which agree. The first that a file has is taken.
_PREFERRED_NAMES = {
    "customer": "customerid requesterid contactid clientid visitorid enduserid customeremail "
    "requesteremail contactemail customer requester customername requestername contactname",
    "author": "userid authorid senderid authoremail senderemail useremail user username",
    "approve": "approve",
}


@dataclass(frozen=True, slots=True)
class Columns:
    """The owner's names for columns and speakers, for files that lack the usual ones."""

    question: str | None = None
    answer: str | None = None
    id: str | None = None
    conversation: str | None = None
    speaker: str | None = None
    text: str | None = None
    customer: str | None = None
    metadata: tuple[str, ...] = ()
    assistant: tuple[str, ...] = ()


def name_key(name: str) -> str:
    """One spelling for `Ticket ID`, `ticket_id` and `TicketId:`."""
    return re.sub(r"[ _-]|[:*]+$", "", normalise(name))


class Names:
    """Looks up names for one build, and remembers which of the owner's it has come across."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._chosen: dict[str, str] = {
            kind: name for kind, name in asdict(columns).items() if name and isinstance(name, str)
        }
        self._unmatched = {(f"--{kind}-column", name) for kind, name in self._chosen.items()}
        self._unmatched |= {("--metadata-column", name) for name in columns.metadata}
        self._unmatched |= {("--assistant", name) for name in columns.assistant}

    def count_known(self, cells: Sequence[str]) -> int:
        """How much a row looks like a header."""
        known = set(map(name_key, self._chosen.values())).union(*_USUAL_KEYS.values())
        return len(known.intersection(map(name_key, cells)))

    def column(self, kind: str, header: Sequence[str], source: Source) -> int | None:
        """The position of the column of this kind, if the header has one."""
        keys = [name_key(name) for name in header]
        chosen = {other: name_key(name) for other, name in self._chosen.items()}
        if chosen.get(kind) in keys:
            self._unmatched.discard((f"--{kind}-column", self._chosen[kind]))
            wanted = {chosen[kind]}
        elif kind in _PREFERRED_NAMES:
            return next((keys.index(k) for k in _PREFERRED_NAMES[kind].split() if k in keys), None)
        else:
            # An option for answer tables takes no column away from chat exports, and vice versa.
            layout = CHAT_KINDS if kind in CHAT_KINDS else _ANSWER_KINDS
            taken = {chosen.get(other) for other in layout}
            free = _USUAL_KEYS[kind].intersection(keys) - taken
            wanted = {kind} if kind in free else set(free)
        found = [position for position, key in enumerate(keys) if key in wanted]
        if len(found) > 1:
            rivals = " and ".join(repr(header[position]) for position in found)
            raise InputError(
                f"{source}: {rivals} could each be the {kind} column; "
                f"rename one, or choose with --{kind}-column"
            )
        return found[0] if found else None

    def metadata_columns(self, header: Sequence[str]) -> dict[str, int]:
        keys = [name_key(name) for name in header]
        found = [name for name in self._columns.metadata if name_key(name) in keys]
        self._unmatched -= {("--metadata-column", name) for name in found}
        return {name: keys.index(name_key(name)) for name in found}

    def is_named_assistant(self, speaker: str) -> bool:
        # Not `name_key`: the customer `an_na` must not pass for the agent `Anna`.
        found = [name for name in self._columns.assistant if normalise(name) == normalise(speaker)]
        self._unmatched -= {("--assistant", name) for name in found}
        return bool(found)

    def require_all_matched(self) -> None:
        if self._unmatched:
            options = ", ".join(f"{option} {name!r}" for option, name in sorted(self._unmatched))
            raise InputError(f"nothing in the files matches {options}")
