"""`--reranker dhn`: trains the deep hybrid network, and weighs its score against the encoder's."""

import random
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder.models.encoders import ConversationEncoder
from rejoinder.papers.reranker import HybridReranker, token_grid
from rejoinder.vectors import Int8s, quantise
from rejoinder_build.corpus import Conversation
from rejoinder_build.papers.dialogues import Dialogues, narrow_table
from rejoinder_build.papers.hybrid_network import HybridNetwork
from rejoinder_build.papers.methods import Methods
from rejoinder_build.progress import track
from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.training.loop import DEVICE, shuffled_batches, train

_BATCH = 30  # contexts, each with the right reply and a wrong one: the paper's 60 pairs
_RATE = 3e-3
_EPOCHS = 1 if DEVICE.type == "cpu" else 4
_LEAST_STEPS = 100
_MOST_WEIGHED_CONVERSATIONS = 300
_RIVALS = 9


def train_reranker(
    lexicon: Lexicon, conversations: Sequence[Conversation], methods: Methods
) -> bytes:
    turns = methods.dhn_turns
    length = methods.dhn_length
    dialogues = Dialogues(lexicon, conversations)
    unmarked = [tokens[1:] for tokens in dialogues.tokens]
    grid = torch.from_numpy(token_grid([*unmarked, []], length))
    calls = dialogues.calls()
    # Turns are stacked oldest first, and row -1 of the grid is a turn of padding.
    contexts = torch.tensor([((-1,) * turns + said)[-turns:] for said, _ in calls])
    right = torch.tensor([turn for _, turn in calls])
    network = HybridNetwork(
        narrow_table(lexicon), methods.dhn_layers, methods.dhn_growth, turns, length
    )

    def loss(rows: Tensor) -> Tensor:
        candidates = dialogues.with_rivals(right[rows], 1, pool=right)
        logits = network(grid[contexts[rows]], grid[candidates])
        labels = torch.tensor([1, 0], device=DEVICE).repeat(len(rows))
        return F.cross_entropy(logits.flatten(0, 1), labels)

    steps = max(_EPOCHS * len(calls) // _BATCH, _LEAST_STEPS)
    batches = shuffled_batches(torch.arange(len(calls)), _BATCH, steps)
    train(network.parameters(), loss, batches, _RATE, "Training the reranker")
    return network.eval().export()


def choose_weight(
    reranker: HybridReranker, encoder: ConversationEncoder, held_out: Sequence[Conversation]
) -> float:
    """The weight under which held-out replies are likeliest to beat nine rivals each."""
    texts = []
    vectors: dict[str, Int8s] = {}
    for conversation in held_out:
        turns = [turn.text for turn in conversation.turns]
        texts.append(turns)
        vectors |= {text: quantise(encoder.reply(text)) for text in turns[1:]}
    replies = sorted(vectors)
    cosines = []
    odds = []
    for turns in track(texts[:_MOST_WEIGHED_CONVERSATIONS], "Weighing the reranker"):
        for place, step in enumerate(encoder.read(turns[:-1]), 1):
            candidates = [turns[place], *random.choices(replies, k=_RIVALS)]
            cosines.append(step.query.cosines(np.stack([vectors[text] for text in candidates])))
            odds.append(reranker.log_odds(turns[:place], candidates))
    return best_blend(torch.from_numpy(np.stack(cosines)), torch.from_numpy(np.stack(odds)))


def best_blend(cosines: Tensor, odds: Tensor) -> float:
    """The weight of the log-odds that gives the first candidate of each row most likelihood.

    Likelihood is far less noisy than recall. Each weight is tried at its best softmax sharpness.
    """
    weights = torch.cat([torch.zeros(1), torch.logspace(-3, 0, 37)])
    sharpnesses = torch.logspace(-0.5, 2, 41)[:, None, None]
    fits = []
    for weight in weights:
        log_chances = (sharpnesses * (cosines + weight * odds)).log_softmax(2)
        fits.append(log_chances[:, :, 0].mean(1).max())
    return round(float(weights[torch.stack(fits).argmax()]), 4)
