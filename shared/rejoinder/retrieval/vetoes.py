"""The approved answers that a message rules out, however close their questions are to it."""

from functools import cached_property

from rejoinder.release.cluster import Reply
from rejoinder.release.conditions import NONE
from rejoinder.release.input_filter import InputFilter
from rejoinder.retrieval.read import Message
from rejoinder.text.details import Details, details_of
from rejoinder.text.normalising import normalise, words
from rejoinder.text.splitting import is_question
from rejoinder.text.stance import (
    asks_after_failure,
    is_negated,
    points_back,
    rejects,
    reports_failure,
    stance_of,
)

_REPEATED_SHARE = 0.8  # of an answer's words: an agent may add a greeting, or fill in a name
_LONGEST_REPLY = 4000


class Vetoes:
    """Most messages and most answers raise no doubt, so nothing is worked out before it is due."""

    def __init__(self, known: InputFilter, message: Message) -> None:
        self._known, self._message = known, message
        self._details: dict[str, Details] = {}
        self.is_negated = is_negated(message.text)

    def rule_out(self, reply: Reply, reading: str) -> bool:
        """`reading` is the message, or the part of it that is being matched."""
        conditions = self._known.conditions.get(reply.id, NONE)
        if conditions.has_details() and not conditions.fit(self._details_of(reading)):
            return True
        if self._message.is_answered:
            return False
        if conditions.is_for_courtesy and self.is_negated and "negates" not in conditions.stances:
            return True
        return bool(self._message.replies_to) and self._has_failed(reply)

    def names(self, reply: Reply, reading: str) -> bool:
        """Of an answer that is not ruled out: whether the reading has its very details."""
        conditions = self._known.conditions.get(reply.id, NONE)
        kinds = self._details_of(reading).kinds
        return bool(conditions.required or conditions.excluded or conditions.values.keys() & kinds)

    def is_rejected(self, reply: Reply, reading: str) -> bool:
        """Whether a reading turns down the answer that fits it best."""
        if not self.is_negated or self._message.is_answered or not rejects(reading):
            return False
        conditions = self._known.conditions.get(reply.id, NONE)
        return not is_question(reading) and not conditions.suit(stance_of(reading))

    def _details_of(self, reading: str) -> Details:
        if reading not in self._details:
            message, places = self._message, self._known.places
            details = details_of(reading, places)
            if reading != message.text:  # "I have a K200. How do I reset it?"
                details = details.after(self._details_of(message.text))
            elif message.follows:
                details = details.after(details_of(message.follows, places))
            self._details[reading] = details
        return self._details[reading]

    def _has_failed(self, reply: Reply) -> bool:
        if not self._failed_advice:
            return False
        own = set(words(normalise(reply.text)))
        return len(own & self._failed_advice) >= _REPEATED_SHARE * len(own) > 0

    @cached_property
    def _failed_advice(self) -> set[str]:
        """The words of the assistant's last turn, if the message says that it was no use."""
        text = self._message.text
        if is_question(text):
            has_failed = asks_after_failure(text)
        else:
            has_failed = points_back(text) or reports_failure(text)
        if not has_failed:
            return set()
        return set(words(normalise(self._message.replies_to[:_LONGEST_REPLY])))
