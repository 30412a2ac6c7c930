"""Stage 6: fill a reply in for this request, or find that it cannot be offered here.

The search calls this on each reply as it comes up, so the next takes a dropped one's place.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from rejoinder.release.cluster import Reply
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import Message
from rejoinder.retrieval.transcript import Transcript
from rejoinder.text.normalising import normalise
from rejoinder.text.objections import Objection, objection_in, rejected_stems, stems_of
from rejoinder.text.placeholders import fill_in
from rejoinder.text.spans import letters_of, words_of
from rejoinder.text.stance import is_negated
from rejoinder.text.tool_results import as_text

_DRAFT_START = 200  # characters: the rest is read only for a reply that starts with these


class Filler:
    def __init__(self, index: Index, request: Request, message: Message) -> None:
        self._index, self._request = index, request
        self._schema = index.conversations.schema if index.conversations else None
        self.draft = _typed(request.draft[:_DRAFT_START]) if request.draft else ""
        self.is_filtered = bool(request.filter)
        self.missing: dict[str, list[str]] = {}  # by filled text
        # The ids of replies that may well be the right ones, but were removed or just sent.
        self.withdrawn: set[str] = set()
        self.declined: set[str] = set()  # those that the customer has just said no to
        said = (text for role, text, *_ in reversed(request.turns) if role == "assistant")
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
        for facts in reply.rules.requires:
            if not any(map(self.transcript.holds, facts)):
                return None
        if "{" in reply.text:
            text, missing = fill_in(reply.text, lambda name: self._value(name, reply))
            if missing and reply.rules.is_learnt:
                return None
            reply, self.missing[text] = reply._replace(text=text), missing
        if self.draft:
            text = f"{normalise(reply.text)} "
            if not (text.startswith(self.draft) and text.startswith(_typed(self._request.draft))):
                return None
        return reply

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

    def _value(self, name: str, reply: Reply) -> str | None:
        bindings = reply.rules.bindings
        if self._schema and not bindings:
            bindings = self._schema.bindings.get(reply.id, bindings)
        # A variable is taken as it is, unless it stands in for a field that has a format.
        origins = bindings.get(name, ())
        if name in self.transcript.variables and all(origin.key != name for origin in origins):
            return self.transcript.variables[name]
        return self.transcript.value(origins)

    @cached_property
    def transcript(self) -> Transcript:
        if self._schema is None:
            return Transcript(self._request.variables)
        transcript = Transcript(self._request.variables, self._schema.ordinary_words)
        for role, text, *_ in self._request.turns:
            transcript.add(role, text)
        return transcript


def _typed(draft: str) -> str:
    """A space at the end counts: "Thank " is not the start of "Thanks"."""
    text = normalise(draft)
    return f"{text} " if text and draft[-1].isspace() else text


def _texts(values: object) -> set[str]:
    return set(map(as_text, values if isinstance(values, list | tuple) else [values]))
