"""Which column holds what: by the owner's options first, then by its usual names."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache

from rejoinder.errors import InputError
from rejoinder.text.normalising import normalise
from rejoinder_build.corpus import Source

CHAT_KINDS = ("conversation", "speaker", "text")
_ANSWER_KINDS = ("question", "answer", "id")

# In the spelling that `name_key` gives. Names before a bar are preferred to those after it, and
# two names with no bar between them are rivals, of which a file may have only one.
_TEXT_NAMES = "text message messages content body utterance messagetext messagebody"
_USUAL_NAMES = {
    "question": f"question | questions q query prompt input example examples 问题 {_TEXT_NAMES}",
    "answer": "answer | answers a reply replies response responses output completion 答案 回答 "
    "| macrotext cannedresponse savedreply",
    "id": "id | answerid replyid responseid faqid",
    "approve": "approve",
    "conversation": "conversation | conversationid convid dialogid dialogueid chatid threadid "
    "ticketid sessionid | dialog dialogue chat thread ticket session ticketnumber caseid",
    "speaker": "speaker | role | authorrole | senderrole | authortype | sendertype | usertype "
    "| userrole | updaterrole | conversationpartauthortype | sender author from who "
    "| authorname | sendername | authorid | senderid",
    "text": f"text | {_TEXT_NAMES} | commentbody partbody conversationpartbody messagecontent "
    "| plainbody bodytext fulltext | htmlbody | comment",
    "time": "commentcreatedat | messagecreatedat | conversationpartcreatedat | sentat | timestamp "
    "| createdat | datetime | created | createdtime | createddate | datecreated | time | date",
    "date": "date",
    "customer": "customerid | requesterid | contactid | clientid | visitorid | enduserid "
    "| customeremail | requesteremail | contactemail | customer | requester | customername "
    "| requestername | contactname",
    "author": "authorid | senderid | userid | authoremail | senderemail | useremail | authorname "
    "| sendername | username | user",
    "inbound": "inbound | isinbound | incoming | iscustomer | direction",
    "outbound": "outbound | outgoing | fromme | isfromme | isagent | isstaff",
    "public": "public | ispublic | commentpublic | publiccomment",
    "private": "private | isprivate | internal | isinternal | privatenote | internalnote | isnote",
    "part type": "parttype | conversationparttype",
    "message type": "messagetype | commenttype | visibility | type | kind",
    "message id": "tweetid | messageid | commentid | id",
    "reply to": "inresponsetotweetid | inreplytostatusid | inreplytotweetid | inreplytoid "
    "| inreplyto | replytoid | replytomessageid | replyto | parentid",
}
_USUAL_KEYS = {
    kind: [frozenset(rivals.split()) for rivals in names.split("|")]
    for kind, names in _USUAL_NAMES.items()
}
# Words such as `date` and `type` also stand in the title rows above a header.
_HEADER_KEYS = frozenset().union(
    *(keys for kind in (*CHAT_KINDS, *_ANSWER_KINDS, "inbound") for keys in _USUAL_KEYS[kind])
)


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
        return len(known.intersection(name_key(cell[:200]) for cell in cells))

    def column(self, kind: str, header: Sequence[str], source: Source) -> int | None:
        """The position of the column of this kind, if the header has one."""
        keys = [name_key(name) for name in header]
        self._seen.update(keys)
        chosen = {other: name_key(name) for other, name in self._chosen.items()}
        if chosen.get(kind) in keys:
            self._unmatched.discard((f"--{kind}-column", self._chosen[kind]))
            wanted = {chosen[kind]}
        else:
            # An option for answer tables takes no column away from chat exports, and vice versa.
            layout = next((kinds for kinds in (CHAT_KINDS, _ANSWER_KINDS) if kind in kinds), ())
            free = set(keys) - {chosen.get(other) for other in layout}
            wanted = next(filter(None, (free & rivals for rivals in _USUAL_KEYS[kind])), set())
        found = [position for position, key in enumerate(keys) if key in wanted]
        if len(found) > 1 and hasattr(self.columns, kind):
            rivals = " and ".join(repr(header[position]) for position in found)
            raise InputError(
                f"{source}: {rivals} could each be the {kind} column; "
                f"rename one, or choose with --{kind}-column"
            )
        return found[0] if found else None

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
