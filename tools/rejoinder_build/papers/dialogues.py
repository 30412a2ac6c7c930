"""Conversations as the papers' networks read them: token ids, each turn behind a marker."""

from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor

from rejoinder.papers.router import MARKER
from rejoinder.text.normalising import normalise
from rejoinder_build.corpus import Conversation
from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.training.ragged import Ragged

SENTENCE_TOKENS = 32
_WIDEST_TABLE = 200

TurnRows = tuple[int, ...]  # a dialogue, as the rows of its turns among the distinct ones


def narrow_table(lexicon: Lexicon) -> Tensor:
    """The base model's embeddings stand in for the papers' GloVe and word2vec, by default."""
    return lexicon.table(_WIDEST_TABLE)


def marked_table(lexicon: Lexicon) -> Tensor:
    table = narrow_table(lexicon)
    marker = (-1.0) ** torch.arange(table.shape[1])  # as long as a word's row, and unlike any
    return torch.cat([table, marker[None]])


class Dialogues:
    """The distinct conversations of two turns or more, and their distinct turns."""

    def __init__(self, lexicon: Lexicon, conversations: Sequence[Conversation]) -> None:
        self.rows: dict[str, int] = {}
        dialogues = [self._rows_of(each) for each in conversations if len(each.turns) > 1]
        self.all = list(dict.fromkeys(dialogues))
        self.tokens = [[MARKER, *lexicon.tokenize(text)] for text in self.rows]
        self.sentences = sentences_of(self.tokens or [[MARKER]])

    def __len__(self) -> int:
        return len(self.all)

    def calls(self) -> list[tuple[TurnRows, int]]:
        """Every turn but a dialogue's first, after the turns that led to it."""
        calls = []
        for dialogue in self.all:
            calls += [(dialogue[:place], dialogue[place]) for place in range(1, len(dialogue))]
        return calls

    def joined(self, turns: TurnRows) -> list[int]:
        return list(chain.from_iterable(self.tokens[turn] for turn in turns))

    def with_rivals(self, right: Tensor, count: int, pool: Tensor | None = None) -> Tensor:
        """Each right turn, then `count` others, drawn from `pool` or else from every reply."""
        if pool is None:
            pool = torch.tensor(list(chain.from_iterable(each[1:] for each in self.all)))
        right = right[:, None]
        rivals = pool[torch.randint(len(pool), (len(right), count))]
        # A rival that happens to be the right turn is replaced by any other.
        turns = len(self.rows)
        others = (right + torch.randint(1, max(turns, 2), rivals.shape)) % turns
        return torch.cat([right, rivals.where(rivals != right, others)], dim=1)

    def _rows_of(self, conversation: Conversation) -> TurnRows:
        texts = [normalise(turn.text) for turn in conversation.turns]
        return tuple(self.rows.setdefault(text, len(self.rows)) for text in texts)


def sentences_of(marked: Sequence[list[int]]) -> Ragged:
    return Ragged.of([tokens[: 1 + SENTENCE_TOKENS] for tokens in marked])
