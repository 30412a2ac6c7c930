"""Makes a trained encoder lean more on its bag of words, as far as held-out dialogues say.

The heads that correct the bag are less right on new dialogues than on those that they learnt from,
and far less so where the corpus is small and noisy.
"""

import copy
from collections.abc import Sequence
from itertools import chain, product

import torch

from rejoinder_build.corpus import Conversation
from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.training.loop import DEVICE
from rejoinder_build.training.networks import ConversationNetwork
from rejoinder_build.training.ragged import Ragged

# The factors by which the context head and the reply head are scaled. None that is tried is above
# the typical, since held-out dialogues often have copies in training, which flatters the heads.
_TYPICAL_FACTORS = 0.7, 1.0
_TRIED_FACTORS = list(product((0.35, 0.5, 0.7), (0.35, 0.65, 1.0)))
_LEAST_CALLS = 300  # with fewer held out, the typical factors are kept
_MOST_DIALOGUES = 250
_MOST_TURNS = 24
_RIVALS = 9


@torch.no_grad()
def with_heads_shrunk(
    network: ConversationNetwork, lexicon: Lexicon, held_out: Sequence[Conversation]
) -> ConversationNetwork:
    rows: dict[str, int] = {}
    dialogues = []
    for conversation in held_out[:_MOST_DIALOGUES]:
        turns = conversation.turns[:_MOST_TURNS]
        if len(turns) > 1:
            dialogues.append([rows.setdefault(turn.text, len(rows)) for turn in turns])
    targets = list(chain.from_iterable(dialogue[1:] for dialogue in dialogues))
    if len(targets) < _LEAST_CALLS:
        return _scaled(network, *_TYPICAL_FACTORS)
    tokens = Ragged.of([lexicon.tokenize(text) for text in rows])
    vectors, bags = network.eval().turn(tokens.to(DEVICE))
    before = Ragged.of([dialogue[:-1] for dialogue in dialogues]).to(DEVICE)
    following = torch.tensor(targets, device=DEVICE)

    def recall(candidate: ConversationNetwork) -> float:
        """The chance that the next turn beats nine others that are drawn at random."""
        scores = candidate.contexts(vectors, bags, before) @ candidate.replies(vectors, bags).T
        beaten = (scores <= scores.gather(1, following[:, None])).float().mean(1)
        return float(beaten.pow(_RIVALS).mean())

    return max((_scaled(network, *factors) for factors in _TRIED_FACTORS), key=recall)


def _scaled(network: ConversationNetwork, context: float, reply: float) -> ConversationNetwork:
    # The turn encoder is shared, not copied: it is large, and stays as it is.
    scaled = copy.deepcopy(network, {id(network.turn): network.turn})
    for head, factor in ((scaled.context_head, context), (scaled.reply_head, reply)):
        for parameter in head.parameters():
            parameter.mul_(factor)
    return scaled
