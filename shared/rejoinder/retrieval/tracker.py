"""Replays a conversation's turns, and the fetch decisions that went with them."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from rejoinder.models.encoders import ConversationEncoder, Step
from rejoinder.models.identifier import Held, Identifier, hold
from rejoinder.vectors import Floats, Query

Turns = Sequence[tuple[str, str]]  # role and text
# What the encoder reads for each turn from a given one on. No later turn may affect it.
Render = Callable[[Turns, int], Iterable[str]]

_MEMO_ENTRIES = 512


class Position(NamedTuple):
    """Where a conversation stands after some turns."""

    step: Step
    held: Held
    probabilities: Floats


class Tracker:
    """A pure function of the turns. The memo only spares reading a conversation's start again."""

    def __init__(
        self, encoder: ConversationEncoder, identifier: Identifier | None, margin: float
    ) -> None:
        self._encoder = encoder
        self.identifier = identifier
        self._margin = margin
        nothing = np.empty(0, np.float32)
        self._start = Position(Step(encoder.start, nothing, Query(nothing), 0), (), nothing)
        self._memo: LRUCache[int, Position] = LRUCache(_MEMO_ENTRIES)
        self._lock = threading.Lock()

    def follow(self, turns: Turns, render: Render | None = None) -> Position:
        keys = _prefix_keys(turns)
        known, position = self._longest_known(keys)
        state = position.step.state
        texts = render(turns, known) if render else [text for _, text in turns[known:]]
        for place, text in enumerate(texts, known):
            is_call = turns[place][0] != "assistant"  # an app asks for a reply after any other
            if not is_call and place + 1 < len(turns):
                state = self._encoder.advance(state, text)
                continue
            position = Position(self._encoder.step(state, text), *position[1:])
            state = position.step.state
            if is_call:
                position = self._decide(position)
        with self._lock:
            self._memo[keys[-1]] = position
        return self._decide(position) if turns[-1][0] == "assistant" else position

    def _longest_known(self, keys: list[int]) -> tuple[int, Position]:
        with self._lock:
            for count in range(len(keys), 0, -1):
                if keys[count - 1] in self._memo:
                    return count, self._memo[keys[count - 1]]
        return 0, self._start

    def _decide(self, position: Position) -> Position:
        if self.identifier is None:
            return position
        probabilities = self.identifier.probabilities(position.step.context)
        held = hold(position.held, probabilities, self._margin)
        return Position(position.step, held, probabilities)


def _prefix_keys(turns: Turns) -> list[int]:
    """64-bit hashes under the process's secret, so that the memo holds no text."""
    key = 0
    # Python hashes a string's bytes, which a shorter string of wider characters can share.
    return [key := hash((key, role, text, len(text))) for role, text in turns]
