"""Replays a conversation's turns through the encoder, and the fetch decisions that they led to."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from rejoinder.checkpoints import with_checkpoints
from rejoinder.memos import memo_key, memoised
from rejoinder.models.encoders import ConversationEncoder, Step
from rejoinder.models.identifier import Held, Identifier, hold
from rejoinder.models.next_sentence import HistorySummary
from rejoinder.text.messages import Role, Turns
from rejoinder.vectors import Floats, Query

# What the encoder reads for each turn from a given one on. No later turn may affect it.
Render = Callable[[Turns, int], Iterable[str]]

_REMEMBERED_POSITIONS = 256
_REMEMBERED_SENTENCES = 512


class Position(NamedTuple):
    """Where a conversation stands after some turns."""

    step: Step
    held: Held  # the clusters that it has taken on
    probabilities: Floats  # the identifier's
    history: HistorySummary | None = None  # where the release predicts sentences


class Tracker:
    """A pure function of the turns. The memo only spares reading a conversation's start again."""

    def __init__(
        self,
        encoder: ConversationEncoder,
        identifier: Identifier | None,
        margin: float,
        history: HistorySummary | None = None,
    ) -> None:
        self._encoder = encoder
        self.identifier = identifier
        self._margin = margin
        # The vector of an agent's sentence. Stock sentences recur, and so do a draft's.
        self.embed = memoised(_REMEMBERED_SENTENCES)(encoder.reply)
        nothing = np.empty(0, np.float32)
        first_step = Step(encoder.start, nothing, Query(nothing), nothing, 0)
        self._start = Position(first_step, (), nothing, history)
        # Oldest first. Using one needs no renewing, since a newer one then follows on from it.
        self._memo: OrderedDict[int, Position] = OrderedDict()
        self._lock = threading.Lock()

    def follow(self, turns: Turns, render: Render | None = None) -> Position:
        keys = _prefix_keys(turns)
        known, position = self._longest_known(keys)
        if known < len(turns):
            texts = render(turns, known) if render else [turn.text for turn in turns[known:]]
            for turn, text in with_checkpoints(zip(turns[known:], texts, strict=True)):
                position = self._after(position, turn.role, text)
            self._remember(keys[-1], position)
        # An app asks for a reply after every turn but the assistant's, so only those turns have
        # led to a fetch decision. This call needs one whoever spoke last.
        return self._routed(position) if turns[-1].role == "assistant" else position

    def _after(self, before: Position, role: Role, text: str) -> Position:
        step = self._encoder.step(before.step.state, text)
        history = before.history
        if history:
            history = history.after(role, text, lambda said: self._vector(said, text, step))
        position = Position(step, before.held, before.probabilities, history)
        return position if role == "assistant" else self._routed(position)

    def _vector(self, said: str, turn: str, step: Step) -> Floats:
        return step.reply if said == turn else self.embed(said)

    def _routed(self, position: Position) -> Position:
        if self.identifier is None:
            return position
        probabilities = self.identifier.probabilities(position.step.context)
        held = hold(position.held, probabilities, self._margin)
        return Position(position.step, held, probabilities, position.history)

    def _longest_known(self, keys: list[int]) -> tuple[int, Position]:
        for count in range(len(keys), 0, -1):
            if position := self._memo.get(keys[count - 1]):
                return count, position
        return 0, self._start

    def _remember(self, key: int, position: Position) -> None:
        with self._lock:
            self._memo[key] = position
            if len(self._memo) > _REMEMBERED_POSITIONS:
                self._memo.popitem(last=False)


def _prefix_keys(turns: Turns) -> list[int]:
    """A hash of the conversation up to each turn, so that the memo holds no text."""
    keys = []
    key = 0
    for turn in turns:
        # Python hashes a string's bytes, which a shorter string of wider characters can share.
        key = memo_key((key, turn, len(turn.text)))
        keys.append(key)
    return keys
