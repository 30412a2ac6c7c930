"""Trains the dual encoder on whole dialogues, with the base model as a teacher."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder.text import normalise
from rejoinder_build.base_model import BaseModel
from rejoinder_build.corpus import Conversation
from rejoinder_build.descent import DEVICE, descend, shuffled_batches
from rejoinder_build.export import export_conversation
from rejoinder_build.networks import TURN, VECTOR, ConversationNetwork, Ragged, TurnEncoder, rarity

_RATE = 8e-3
_DISTILLATION = 4.0
_WINDOW = 24  # longer dialogues are cut into pieces of this many turns
_BATCH_TURNS = 480
_EPOCHS = 14
_TURNS_TO_SEE = 1_300_000  # sets the epochs, and so the build time, of a large corpus
_TAUGHT_TURNS = 75_000  # the teacher costs six epochs a turn, so it labels at most this many


class ConversationTrainer:
    def __init__(self, base: BaseModel, conversations: Sequence[Conversation]) -> None:
        rows: dict[str, int] = {}
        dialogues = dict.fromkeys(
            tuple(rows.setdefault(normalise(turn.text), len(rows)) for turn in conversation.turns)
            for conversation in conversations
        )
        windows = [d[i : i + _WINDOW] for d in dialogues for i in range(0, len(d) - 1, _WINDOW - 1)]
        tokens = [base.tokenize(text) for text in rows]
        self._dialogues, self._turns = Ragged.of(windows), Ragged.of(tokens)

        taught = torch.randperm(len(tokens))[:_TAUGHT_TURNS]
        meanings = base.embed([tokens[row] for row in taught.tolist()])
        self._meanings = torch.zeros(len(tokens), meanings.shape[1], dtype=torch.float16)
        self._meanings[taught] = F.normalize(meanings - meanings.mean(0), dim=-1).half()

        table, _ = base.table(VECTOR)
        turn = TurnEncoder(table, rarity(self._turns, len(table), 3e-4), 0.1, word_dropout=0.05)
        self.network = ConversationNetwork(turn).to(DEVICE)
        self._to_meaning = nn.Linear(TURN, meanings.shape[1]).to(DEVICE)

    def train(self) -> bytes:
        count, turns = len(self._dialogues.lengths), int(self._dialogues.lengths.sum())
        size = max(1, round(count * min(_BATCH_TURNS, max(turns / 8, 32)) / turns))
        epochs = min(max(_TURNS_TO_SEE / turns, 2), _EPOCHS if turns > 5000 else 2 * _EPOCHS)
        batches = shuffled_batches(torch.arange(count), size, math.ceil(epochs * count / size))
        parameters = [*self.network.parameters(), *self._to_meaning.parameters()]
        descend(parameters, self._loss, batches, _RATE, "Training on conversations")
        return export_conversation(self.network.eval())

    def _loss(self, batch: Tensor) -> Tensor:
        """Every turn is encoded once, and is a candidate for every context in the batch."""
        dialogues = self._dialogues.take(batch)
        rows, ids = dialogues.ids.unique(return_inverse=True)
        ids = ids.to(DEVICE)
        vectors, bags = self.network.turn(self._turns.take(rows).to(DEVICE))
        before = Ragged(ids[:, :-1], dialogues.lengths.to(DEVICE) - 1)
        contexts = self.network.contexts(vectors, bags, before)
        logits = contexts @ self.network.replies(vectors, bags).T * self.network.log_sharpness.exp()

        dialogue, place = before.mask().nonzero().T
        following = ids[dialogue, place + 1]
        # A dialogue's earlier turns share its topic, so calling them wrong would unlearn topics.
        steps = torch.arange(ids.shape[1], device=DEVICE)
        earlier = ids[dialogue[:, None], steps.minimum(place[:, None])]
        excused = torch.zeros_like(logits, dtype=torch.bool).scatter(1, earlier, True)
        excused.scatter_(1, following[:, None], False)
        retrieval = F.cross_entropy(logits.masked_fill(excused, -1e4), following)

        meanings = self._meanings[rows].to(DEVICE).float()
        likeness = F.cosine_similarity(self._to_meaning(vectors), meanings).sum()
        return retrieval - _DISTILLATION * likeness / meanings.any(1).sum().clamp(min=1)
