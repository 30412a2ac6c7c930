"""What the conversation encoder is shown: dialogues as rows of distinct turns, some made up."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rejoinder.text.normalising import normalise
from rejoinder_build.replies.dialogues import Dialogue
from rejoinder_build.replies.selection import ReplyRow
from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.training.off_topic import off_topic
from rejoinder_build.training.rewordings import reworded

NO_REPLY = 0  # the row of a turn that stands for "nothing fits"

_WINDOW = 24  # longer dialogues are cut into pieces of this many turns
# A corpus with fewer distinct turns than this covers a few topics, in a few wordings.
_NARROW = 10_000
_STRAYS = 4000
_QUESTION_COPIES = 6
_REWORDED_SHARE = 0.5


class TrainingTurn(NamedTuple):
    read: int  # the row that the encoder reads
    target: int  # the row that it should have predicted: the turn's template, if it has one
    role: str


Window = tuple[TrainingTurn, ...]


class ConversationData:
    """Rows come in this order: `texts`, then off-topic messages, then rewordings."""

    def __init__(
        self,
        lexicon: Lexicon,
        dialogues: Sequence[Dialogue],
        templates: Sequence[ReplyRow],
        questions: Sequence[str],
    ) -> None:
        """`questions` are those of approved answers, for which no logged reply is wanted."""
        self.texts = {"": NO_REPLY}
        self.windows = [
            turns[start : start + _WINDOW]
            for turns in dict.fromkeys(map(self._turns, dialogues))
            for start in range(0, len(turns) - 1, _WINDOW - 1)
        ]
        self.priors = {self._row(template.text): template.prior for template in templates[::-1]}
        self.sent = Counter(t.target for w in self.windows for t in w[1:] if t.role == "assistant")
        self.is_narrow = len(self.texts) < _NARROW
        self.is_scripted = 2 * sum(self.sent[row] for row in self.priors) > self.sent.total()
        self.tokens = [lexicon.tokenize(text) for text in self.texts]

        # Such a corpus would force any message into one of its topics, unless it is shown others.
        strays = self._strays(lexicon, questions) if self.is_narrow or self.is_scripted else []
        self.strays = self._append(strays)
        pairs = {
            (before.read if before.role == "assistant" else NO_REPLY, turn.read): None
            for window in (self.windows if self.is_narrow else ())
            for before, turn in pairwise((window[0]._replace(role=""), *window))
            if turn.role == "user"
        }
        said = [(self.tokens[before] if before else [], self.tokens[row]) for before, row in pairs]
        self._rewordings = dict(zip(pairs, map(self._append, reworded(said, lexicon)), strict=True))

    def batch(self, numbers: Sequence[int], strayed: float, openings: int) -> list[Window]:
        """These windows. The share `strayed` of them are also led off topic, and into another.

        As many further dialogues as `openings` are off topic from the start.
        """
        windows = [self._varied(self.windows[number]) for number in numbers]
        if not self.strays:
            return windows
        some = windows[: math.ceil(strayed * len(windows))]
        starts = [window[: random.choice(_reply_ends(window))] for window in some]
        off_topic = [
            (
                *start,
                TrainingTurn(stray, stray, "user"),
                TrainingTurn(NO_REPLY, NO_REPLY, "assistant"),
            )
            for start in starts + [()] * openings
            for stray in [random.choice(self.strays)]
        ]
        switched = [(*random.choice(starts), *window[:2]) for window in some[::3]]
        return windows + off_topic + switched

    def _varied(self, window: Window) -> Window:
        turns, before = list(window), NO_REPLY
        for place, turn in enumerate(window if self._rewordings else ()):
            others = self._rewordings.get((before, turn.read)) if turn.role == "user" else None
            if others and random.random() < _REWORDED_SHARE:
                turns[place] = turn._replace(read=random.choice(others))
            before = turn.read if turn.role == "assistant" else NO_REPLY
        return tuple(turns)

    def _turns(self, dialogue: Dialogue) -> Window:
        sent = dialogue.sent
        return tuple(
            TrainingTurn(
                self._row(text), self._row(sent[place].text if place in sent else text), role
            )
            for place, (role, text, *_) in enumerate(dialogue.turns)
        )

    def _row(self, text: str) -> int:
        return self.texts.setdefault(normalise(text) or ".", len(self.texts))

    def _strays(self, lexicon: Lexicon, questions: Sequence[str]) -> list[list[int]]:
        asked = [lexicon.tokenize(text) for text in questions if normalise(text) not in self.texts]
        count = min(_QUESTION_COPIES * len(asked), _STRAYS // 2)
        made_up = off_topic(self.tokens, lexicon.everyday_tokens(), _STRAYS)
        return made_up + (random.choices(asked, k=count) if asked else [])

    def _append(self, texts: list[list[int]]) -> range:
        self.tokens += texts
        return range(len(self.tokens) - len(texts), len(self.tokens))


def _reply_ends(window: Window) -> list[int]:
    return [0, *(end for end, turn in enumerate(window, 1) if turn.role == "assistant")]
