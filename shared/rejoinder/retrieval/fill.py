"""Stage 4: fill a reply in for this request, or find that it cannot be offered here.

The search calls this on each reply as it comes up, so the next takes a dropped one's place.
"""

from collections.abc import Mapping, Sequence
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
        """As it would be sent. A removed reply passes, since it is still a rival to the others."""
        if not (filled := self.ground(stored, self.grounds)):
            return None
        self.grounded[filled.reply.text] = filled.grounded
        return filled.reply

    def if_begun(self, stored: StoredReply) -> StoredReply | None:
        """The same, but only where the agent has typed its start."""
        reply = self(stored)
        return reply if reply and self.draft.completed_by(reply.text) else None

    def ground(self, stored: StoredReply, grounds: Grounds) -> Filled | None:
        index = self._index
        reply = index.overlay.apply(stored) or stored
        if reply.id in self._request.exclude or (self._language and self._is_foreign(reply)):
            return None
        if reply.rules.is_follow_up and self._is_opening:
            return None
        if self.is_filtered and not self.passes(reply.metadata):
            return None
        if reply.rules.particulars and self._differs_from(reply.rules.particulars):
            return None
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
        return Filled(reply if found.text is reply.text else reply._replace(text=found.text), found)

    def passes(self, metadata: Mapping[str, Any]) -> bool:
        return all(
            key not in metadata or not _texts(metadata[key]).isdisjoint(_texts(wanted))
            for key, wanted in self._request.filter.items()
        )

    def _differs_from(self, particulars: Mapping[str, Sequence[str]]) -> bool:
        named = self._particulars
        return any(
            kind in named and named[kind].isdisjoint(own) for kind, own in particulars.items()
        )

    @cached_property
    def _particulars(self) -> dict[str, set[str]]:
        return particulars_of(self._message.whole.text, self._index.messages.conditions.place_names)

    def _is_foreign(self, reply: StoredReply) -> bool:
        known = self._index.messages
        own = known.conditions.by_id.get(reply.id)
        languages = (own and own.languages) or known.languages.of_reply(reply.text)
        return self._language not in languages


def _texts(values: object) -> set[str]:
    return set(map(as_text, values if isinstance(values, list | tuple) else [values]))
