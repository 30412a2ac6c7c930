"""Stage 4: fill a reply in for this request, or find that it cannot be offered here.

The search calls this on each reply as it comes up, so the next takes a dropped one's place.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rejoinder.lazy import cached_property
from rejoinder.release.cluster import StoredReply
from rejoinder.release.rules import NO_RULES
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.ground import Grounded, Grounds, RuledOut
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import CustomerMessage
from rejoinder.text.details import particulars_of
from rejoinder.text.drafts import Draft
from rejoinder.text.records import as_text


class Filled(NamedTuple):
    reply: StoredReply
    grounded: Grounded


class Filler:
    def __init__(self, index: Index, request: Request, message: CustomerMessage) -> None:
        self._index = index
        self._request = request
        self._message = message
        self._language = message.language
        self._is_opening = not message.replies_to
        # Later in a conversation, the same words may have answered any question.
        self.is_known_opening = self._is_opening and message.is_answered
        self.grounds = Grounds(index.schema, message.turns, request.variables)
        self.draft = Draft(request.draft)
        self.is_filtered = bool(request.filter)
        self.edited = index.overlay.changed
        self.grounded: dict[str, Grounded] = {}  # by filled text
        self.ruled_out: list[tuple[StoredReply, RuledOut]] = []

    def __call__(self, stored: StoredReply) -> StoredReply | None:
        """The reply as it would be sent. A removed one passes, as it is still a rival."""
        if not (filled := self.ground(stored, self.grounds)):
            return None
        self.grounded[filled.reply.text] = filled.grounded
        return filled.reply

    def if_begun(self, stored: StoredReply) -> StoredReply | None:
        """The same, but only where the agent has typed its start."""
        reply = self(stored)
        return reply if reply and self.draft.completed_by(reply.text) else None

    def ground(self, stored: StoredReply, grounds: Grounds) -> Filled | None:
        """The reply with its live edits and its values, or None if it cannot be sent here."""
        index = self._index
        reply = index.overlay.apply(stored) or stored
        if not self._is_wanted(reply):
            return None
        # An approved answer has no rules of its own, but the logs may have taught some for it.
        is_untaught = reply.rules is NO_RULES or reply.rules.has_only_particulars()
        taught = index.schema.rules.get(reply.id) if is_untaught else None
        # Listing the answers reads all their rows, and it matters only after a look-up.
        is_answer = grounds.has_results and reply.id in index.answer_ids
        for rules in taught or [reply.rules]:
            found = grounds.ground(reply.text, rules, not taught, is_answer)
            if isinstance(found, Grounded):
                break
        if isinstance(found, RuledOut):
            self.ruled_out.append((reply, found))
            return None
        if found.text is not reply.text:
            reply = reply._replace(text=found.text)
        return Filled(reply, found)

    def passes(self, metadata: Mapping[str, Any]) -> bool:
        """Whether a reply passes the request's filter. A key that it lacks is no obstacle."""
        for key, wanted in self._request.filter.items():
            if key in metadata and _texts(metadata[key]).isdisjoint(_texts(wanted)):
                return False
        return True

    def _is_wanted(self, reply: StoredReply) -> bool:
        if reply.id in self._request.exclude:
            return False
        if self._language and self._is_foreign(reply):
            return False
        if reply.rules.is_follow_up and self._is_opening:
            return False
        if self.is_filtered and not self.passes(reply.metadata):
            return False
        for kind, allowed in reply.rules.particulars.items():
            named = self._particulars.get(kind)
            if named is not None and named.isdisjoint(allowed):
                return False
        return True

    @cached_property
    def _particulars(self) -> dict[str, set[str]]:
        return particulars_of(self._message.whole.text, self._index.messages.conditions.place_names)

    def _is_foreign(self, reply: StoredReply) -> bool:
        """An approved answer has the languages of its questions, and any other that of its text."""
        known = self._index.messages
        own = known.conditions.by_id.get(reply.id)
        languages = (own and own.languages) or known.languages.of_reply(reply.text)
        return self._language not in languages


def _texts(values: object) -> set[str]:
    return set(map(as_text, values if isinstance(values, list | tuple) else [values]))
