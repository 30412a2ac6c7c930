"""Conversations as the papers' networks read them: token ids, each turn behind a marker."""

from collections.abc import Sequence

import torch
from torch import Tensor

from rejoinder.papers.router import MARKER
from rejoinder.text.normalising import normalise
from rejoinder_build.corpus import Conversation
from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.training.ragged import Ragged

SENTENCE_TOKENS = 32
_WIDEST_TABLE = 200

Dialogue = tuple[int, ...]  # rows of the distinct turns


def narrow_table(lexicon: Lexicon) -> Tensor:
    table, axes = lexicon.table(_WIDEST_TABLE)
    return table[:, : len(axes)]


def marked_table(lexicon: Lexicon) -> Tensor:
    table = narrow_table(lexicon)
    marker = (-1.0) ** torch.arange(table.shape[1])  # as long as a word's row, and unlike any
    return torch.cat([table, marker[None]])


class Dialogues:
    """The distinct conversations of two turns or more, and their distinct turns."""

    def __init__(self, lexicon: Lexicon, conversations: Sequence[Conversation]) -> None:
        self.rows: dict[str, int] = {}
        distinct = dict.fromkeys(
            tuple(self.rows.setdefault(normalise(t.text), len(self.rows)) for t in each.turns)
            for each in conversations
            if len(each.turns) > 1
        )
        self.all: list[Dialogue] = list(distinct)
        self.tokens = [[MARKER, *lexicon.tokenize(text)] for text in self.rows]
        self.sentences = sentences_of(self.tokens or [[MARKER]])

    def __len__(self) -> int:
        return len(self.all)

    def calls(self) -> list[tuple[Dialogue, int]]:
        """Every turn but a dialogue's first, after the turns that led to it."""
        return [(each[:place], each[place]) for each in self.all for place in range(1, len(each))]

    def joined(self, turns: Dialogue) -> list[int]:
        return [token for turn in turns for token in self.tokens[turn]]

    def with_rivals(self, right: Tensor, count: int, pool: Tensor | None = None) -> Tensor:
        """Each right turn, then `count` others, drawn from `pool` or else from every reply."""
        if pool is None:
            pool = torch.tensor([turn for each in self.all for turn in each[1:]])
        rivals = pool[torch.randint(len(pool), (len(right), count))]
        turns = len(self.rows)
        others = (right[:, None] + torch.randint(1, max(turns, 2), rivals.shape)) % turns
        return torch.cat([right[:, None], rivals.where(rivals != right[:, None], others)], dim=1)


def sentences_of(marked: Sequence[list[int]]) -> Ragged:
    return Ragged.of([tokens[: 1 + SENTENCE_TOKENS] for tokens in marked])
