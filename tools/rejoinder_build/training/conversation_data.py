"""What the conversation encoder is shown: dialogues as rows of distinct turns, some made up."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rejoinder.text.normalising import normalise
from rejoinder_build.replies.dialogues import Dialogue
from rejoinder_build.replies.rows import ReplyRow
from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.training.off_topic import off_topic
from rejoinder_build.training.rewordings import reworded

NO_REPLY = 0  # the row of a turn that stands for "nothing fits"

_WINDOW = 24  # longer dialogues are cut into pieces of this many turns
# A corpus with fewer distinct turns than this covers a few topics, in a few wordings.
_NARROW = 10_000
_STRAYS = 4000  # made-up messages that are off topic
_QUESTION_COPIES = 6  # each question of an approved answer is also a stray, about this many times
_MOST_QUESTION_STRAYS = 2000
_REWORDED_SHARE = 0.5
_TOPIC_CHANGE_EVERY = 3  # of the dialogues that are led off topic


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
        self.windows: list[Window] = []
        for turns in dict.fromkeys(map(self._turns, dialogues)):
            # Windows overlap by a turn, since the first turn of each is never predicted.
            for start in range(0, len(turns) - 1, _WINDOW - 1):
                self.windows.append(turns[start : start + _WINDOW])
        # The versions of a reply share a row, which gets the prior of the first.
        self.priors = {self._row(template.text): template.prior for template in templates[::-1]}
        self.sent: Counter[int] = Counter()
        for window in self.windows:
            self.sent.update(turn.target for turn in window[1:] if turn.role == "assistant")
        self.is_narrow = len(self.texts) < _NARROW
        # In a scripted corpus, most replies are templates.
        self.is_scripted = sum(self.sent[row] for row in self.priors) > self.sent.total() / 2
        self.tokens = [lexicon.tokenize(text) for text in self.texts]

        # Such a corpus would force any message into one of its topics, unless it is shown others.
        strays = self._strays(lexicon, questions) if self.is_narrow or self.is_scripted else []
        self.strays = self._append(strays)
        self._rewordings = self._add_rewordings(lexicon) if self.is_narrow else {}

    def batch(self, numbers: Sequence[int], strayed: float, openings: int) -> list[Window]:
        """These windows, and made-up ones that go off topic or change the topic.

        The share `strayed` of the windows are led off topic, and `openings` more start off topic.
        """
        windows = [self._varied(self.windows[number]) for number in numbers]
        if not self.strays:
            return windows
        led_astray = windows[: math.ceil(strayed * len(windows))]
        starts = [window[: random.choice(_reply_ends(window))] for window in led_astray]
        no_reply = TrainingTurn(NO_REPLY, NO_REPLY, "assistant")
        for start in starts + [()] * openings:
            stray = random.choice(self.strays)
            windows.append((*start, TrainingTurn(stray, stray, "user"), no_reply))
        for window in led_astray[::_TOPIC_CHANGE_EVERY]:
            first_exchange = window[:2]
            windows.append(random.choice(starts) + first_exchange)
        return windows

    def _add_rewordings(self, lexicon: Lexicon) -> dict[tuple[int, int], range]:
        """The rows of each message's rewordings, by the reply before it and its own row."""
        pairs: dict[tuple[int, int], None] = {}
        for window in self.windows:
            pairs |= dict.fromkeys(pair for _, pair in _messages_in(window))
        said = []
        for before, row in pairs:
            question = [] if before == NO_REPLY else self.tokens[before]
            said.append((question, self.tokens[row]))
        rows = [self._append(copies) for copies in reworded(said, lexicon)]
        return dict(zip(pairs, rows, strict=True))

    def _varied(self, window: Window) -> Window:
        if not self._rewordings:
            return window
        turns = list(window)
        for place, pair in _messages_in(window):
            if random.random() < _REWORDED_SHARE:
                turns[place] = turns[place]._replace(read=random.choice(self._rewordings[pair]))
        return tuple(turns)

    def _turns(self, dialogue: Dialogue) -> Window:
        turns = []
        for place, turn in enumerate(dialogue.turns):
            read = self._row(turn.text)
            target = self._row(dialogue.sent[place].text) if place in dialogue.sent else read
            turns.append(TrainingTurn(read, target, turn.role))
        return tuple(turns)

    def _row(self, text: str) -> int:
        return self.texts.setdefault(normalise(text) or ".", len(self.texts))

    def _strays(self, lexicon: Lexicon, questions: Sequence[str]) -> list[list[int]]:
        asked = [lexicon.tokenize(text) for text in questions if normalise(text) not in self.texts]
        count = min(_QUESTION_COPIES * len(asked), _MOST_QUESTION_STRAYS)
        made_up = off_topic(self.tokens, lexicon.everyday_tokens(), _STRAYS)
        return made_up + (random.choices(asked, k=count) if asked else [])

    def _append(self, texts: list[list[int]]) -> range:
        self.tokens += texts
        return range(len(self.tokens) - len(texts), len(self.tokens))


def _messages_in(window: Window) -> Iterator[tuple[int, tuple[int, int]]]:
    """The place of each of the user's turns, with the rows of the reply before it and of itself."""
    before = NO_REPLY
    for place, turn in enumerate(window):
        if turn.role == "user":
            yield place, (before, turn.read)
        before = turn.read if turn.role == "assistant" else NO_REPLY


def _reply_ends(window: Window) -> list[int]:
    """The places where a new message could come: at the start, and after each reply."""
    return [0] + [end for end, turn in enumerate(window, 1) if turn.role == "assistant"]
