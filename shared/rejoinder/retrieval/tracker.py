"""Replays a conversation's turns, and the fetch decisions that went with them."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from rejoinder.checkpoints import with_checkpoints
from rejoinder.memo_keys import memo_key
from rejoinder.models.encoders import ConversationEncoder, Step
from rejoinder.models.identifier import Held, Identifier, hold
from rejoinder.models.next_sentence import HistorySummary
from rejoinder.text.messages import Turns
from rejoinder.vectors import Floats, Query

# What the encoder reads for each turn from a given one on. No later turn may affect it.
Render = Callable[[Turns, int], Iterable[str]]

_MEMO_ENTRIES = 256


class Position(NamedTuple):
    """Where a conversation stands after some turns."""

    step: Step
    held: Held
    probabilities: Floats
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
        nothing = np.empty(0, np.float32)
        self._start = Position(
            Step(encoder.start, nothing, Query(nothing), 0), (), nothing, history
        )
        # Oldest first. Using one needs no renewing, since a newer one then follows on from it.
        self._memo: OrderedDict[int, Position] = OrderedDict()
        self._lock = threading.Lock()

    def follow(self, turns: Turns, render: Render | None = None) -> Position:
        keys = _prefix_keys(turns)
        known, position = self._longest_known(keys)
        state = position.step.state
        texts = render(turns, known) if render else [turn.text for turn in turns[known:]]
        for place, text in enumerate(with_checkpoints(texts), known):
            if position.history:
                history = position.history.after(turns[place].role, text, self._encoder.reply)
                position = position._replace(history=history)
            is_call = turns[place][0] != "assistant"  # an app asks for a reply after any other
            if not is_call and place + 1 < len(turns):
                state = self._encoder.advance(state, text)
                continue
            step = self._encoder.step(state, text)
            state = step.state
            position = self._decide(step, position) if is_call else position._replace(step=step)
        with self._lock:
            self._memo[keys[-1]] = position
            self._memo.move_to_end(keys[-1])
            if len(self._memo) > _MEMO_ENTRIES:
                self._memo.popitem(last=False)
        return self._decide(position.step, position) if turns[-1][0] == "assistant" else position

    def _longest_known(self, keys: list[int]) -> tuple[int, Position]:
        for count in range(len(keys), 0, -1):
            if position := self._memo.get(keys[count - 1]):
                return count, position
        return 0, self._start

    def _decide(self, step: Step, before: Position) -> Position:
        if self.identifier is None:
            return before._replace(step=step)
        probabilities = self.identifier.probabilities(step.context)
        held = hold(before.held, probabilities, self._margin)
        return Position(step, held, probabilities, before.history)


def _prefix_keys(turns: Turns) -> list[int]:
    """64-bit hashes, so that the memo holds no text."""
    key = 0
    # Python hashes a string's bytes, which a shorter string of wider characters can share.
    return [key := memo_key((key, turn, len(turn.text))) for turn in turns]
