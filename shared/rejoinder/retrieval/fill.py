"""Stage 6: fill a reply in for this request, or find that it cannot be offered here.

The search calls this on each reply as it comes up, so the next takes a dropped one's place.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from rejoinder.release.cluster import Reply
from rejoinder.release.rules import NO_RULES
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.ground import Grounded, Grounds, RuledOut
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import Message
from rejoinder.text.normalising import normalise
from rejoinder.text.objections import Objection, objection_in, rejected_stems, stems_of
from rejoinder.text.records import as_text
from rejoinder.text.spans import letters_of, words_of
from rejoinder.text.stance import is_negated

_DRAFT_START = 200  # characters: the rest is read only for a reply that starts with these


class Filler:
    def __init__(self, index: Index, request: Request, message: Message) -> None:
        self._index, self._request = index, request
        self._schema = index.conversations.schema if index.conversations else None
        self.grounds = Grounds(index.schema, request.turns, request.variables)
        self.draft = _typed(request.draft[:_DRAFT_START]) if request.draft else ""
        self.is_filtered = bool(request.filter)
        self.grounded: dict[str, Grounded] = {}  # by filled text
        self.ruled_out: list[tuple[Reply, RuledOut]] = []
        # The ids of replies that may well be the right ones, but were removed or just sent.
        self.withdrawn: set[str] = set()
        self.declined: set[str] = set()  # those that the customer has just said no to
        said = (turn.text for turn in reversed(request.turns) if turn.role == "assistant")
        self._just_said = next(said, None)
        self._said_letters = letters_of(self._just_said or "")
        self._users_words = message.text if self._schema and request.turns[-1][0] == "user" else ""
        self._rejected = rejected_stems(self._users_words)

    def __call__(self, stored: Reply) -> Reply | None:
        """A logged reply as it would be sent."""
        edited = self._index.overlay.apply(stored)
        reply = edited or stored
        if not self.admits(reply):
            return None
        if reply.rules.is_follow_up and self._just_said is None:
            return None
        filled = self.fill(reply)
        if edited and self._schema is None:  # format 1 knows of no repeats or objections
            return filled
        if filled and (edited is None or self._is_repeat(filled)):
            self.withdrawn.add(reply.id)
        elif filled and self._is_declined(filled):
            self.declined.add(reply.id)
        else:
            return filled
        return None

    def bars_its_wordings(self, reply: Reply) -> bool:
        """Whether a dropped reply's paraphrases would be just as wrong."""
        return reply.id in self.withdrawn or reply.id in self.declined

    def admits(self, reply: Reply) -> bool:
        return not self.is_filtered or self.passes(reply.metadata)

    def passes(self, metadata: Mapping[str, Any]) -> bool:
        return all(
            key not in metadata or not _texts(metadata[key]).isdisjoint(_texts(wanted))
            for key, wanted in self._request.filter.items()
        )

    def fill(self, reply: Reply) -> Reply | None:
        """Any reply with its values, also one that was found by an example question."""
        if reply.id in self._request.exclude:
            return None
        taught = self._index.schema.rules.get(reply.id) if reply.rules is NO_RULES else None
        for rules in taught or [reply.rules]:
            found = self.grounds.ground(reply.text, rules, needs_records=not taught)
            if isinstance(found, Grounded):
                break
        if isinstance(found, RuledOut):
            self.ruled_out.append((reply, found))
            return None
        if self.draft:
            text = f"{normalise(found.text)} "
            if not (text.startswith(self.draft) and text.startswith(_typed(self._request.draft))):
                return None
        self.grounded[found.text] = found
        return reply if found.text is reply.text else reply._replace(text=found.text)

    def _is_repeat(self, reply: Reply) -> bool:
        if self._schema is None or reply.rules.repeats or self._just_said is None:
            return False
        may_be = letters_of(reply.text) == self._said_letters
        return may_be and words_of(reply.text) == words_of(self._just_said)

    def _is_declined(self, reply: Reply) -> bool:
        if self._rejected:
            text = normalise(reply.text)
            if not (stems_of(text).isdisjoint(self._rejected) or is_negated(text)):
                return True
        return bool(reply.rules.never_after) and self._objection in reply.rules.never_after

    @cached_property
    def _objection(self) -> Objection | None:
        # An opening message has no turn to object to, but can still turn something down.
        may_object = self._just_said is not None or self._rejected
        return objection_in(self._users_words) if may_object else None


def _typed(draft: str) -> str:
    """A space at the end counts: "Thank " is not the start of "Thanks"."""
    text = normalise(draft)
    return f"{text} " if text and draft[-1].isspace() else text


def _texts(values: object) -> set[str]:
    return set(map(as_text, values if isinstance(values, list | tuple) else [values]))
