"""Makes a trained encoder lean more on its bag of words, as far as held-out dialogues say.

The heads that correct the bag are less right on new dialogues than on those that they learnt from,
and far less so where the corpus is small and noisy.
"""

import copy
from collections.abc import Sequence
from itertools import product

import torch
from torch import Tensor

from rejoinder_build.corpus import Conversation
from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.training.loop import DEVICE
from rejoinder_build.training.networks import ConversationNetwork
from rejoinder_build.training.ragged import Ragged

_TYPICAL = 0.7, 1.0  # of the context head and the reply head, where too little is held out
# None is above the typical: held-out dialogues often have copies in training, which flatter heads.
_CHOICES = [*product((0.35, 0.5, 0.7), (0.35, 0.65, 1.0))]
_LEAST_CALLS = 300
_MOST_DIALOGUES, _MOST_TURNS = 250, 24


@torch.no_grad()
def with_heads_shrunk(
    network: ConversationNetwork, lexicon: Lexicon, held_out: Sequence[Conversation]
) -> ConversationNetwork:
    said = [each.turns[:_MOST_TURNS] for each in held_out[:_MOST_DIALOGUES] if each.turns[1:]]
    if sum(len(turns) - 1 for turns in said) < _LEAST_CALLS:
        return _scaled(network, *_TYPICAL)
    rows: dict[str, int] = {}
    ids = [[rows.setdefault(turn.text, len(rows)) for turn in turns] for turns in said]
    vectors, bags = network.eval().turn(Ragged.of([*map(lexicon.tokenize, rows)]).to(DEVICE))
    before = Ragged.of([each[:-1] for each in ids]).to(DEVICE)
    following = torch.tensor([row for each in ids for row in each[1:]], device=DEVICE)

    def recall(candidate: ConversationNetwork) -> float:
        """The chance that the next turn beats nine others that are drawn at random."""
        scores: Tensor = (
            candidate.contexts(vectors, bags, before) @ candidate.replies(vectors, bags).T
        )
        beaten = (scores <= scores.gather(1, following[:, None])).float().mean(1)
        return float(beaten.pow(9).mean())

    return max((_scaled(network, *factors) for factors in _CHOICES), key=recall)


def _scaled(network: ConversationNetwork, context: float, reply: float) -> ConversationNetwork:
    # The turn encoder is shared, not copied: it is large, and stays as it is.
    scaled = copy.deepcopy(network, {id(network.turn): network.turn})
    for head, factor in ((scaled.context_head, context), (scaled.reply_head, reply)):
        for parameter in head.parameters():
            parameter.mul_(factor)
    return scaled
