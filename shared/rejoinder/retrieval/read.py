"""Stage 1: what the user's message says, and whether it can be read at all."""

from typing import NamedTuple

from rejoinder.errors import InputError
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.tracker import Turns
from rejoinder.text.normalising import closing_question, normalise, words


class Message(NamedTuple):
    text: str  # normalised
    is_legible: bool
    is_answered: bool  # the corpus has this very message, with a reply

    def readings(self, is_long: bool) -> list[str]:
        """The message, and after it a long one's closing question."""
        closing = closing_question(self.text) if is_long else self.text
        return [self.text] if closing == self.text else [self.text, closing]


def read(index: Index, turns: Turns) -> Message:
    if not turns:
        raise InputError("messages has no user or assistant message")
    text, known = normalise(turns[-1][1]), index.input_filter
    said, share = words(text), index.manifest.thresholds.legible_share
    is_answered = known.is_answered(said)
    is_legible = is_answered or known.is_legible(said, index.overlay.trigrams, share)
    return Message(text, is_legible, is_answered)
