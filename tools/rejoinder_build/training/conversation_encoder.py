"""Trains the dual encoder on whole dialogues, with the base model as a teacher."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder.models.compiled_encoder import TURN, VECTOR
from rejoinder.text.normalising import normalise
from rejoinder_build.corpus import Conversation
from rejoinder_build.training.base_model import BaseModel
from rejoinder_build.training.export import export_conversation
from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.training.loop import DEVICE, shuffled_batches, train
from rejoinder_build.training.networks import ConversationNetwork, TurnEncoder, rarity
from rejoinder_build.training.off_topic import off_topic
from rejoinder_build.training.ragged import Ragged
from rejoinder_build.training.token_table import fit_table


class _Regime(NamedTuple):
    rate: float
    epochs: int
    dropout: float
    word_dropout: float
    weight_decay: float


_BROAD_REGIME = _Regime(1.1e-2, epochs=22, dropout=0.15, word_dropout=0.1, weight_decay=0.1)
_NARROW_REGIME = _Regime(5e-3, epochs=15, dropout=0.1, word_dropout=0.05, weight_decay=0.05)
_DISTILLATION = 4.0
_WINDOW = 24  # longer dialogues are cut into pieces of this many turns
_BATCH_TURNS = 400
_TURNS_TO_SEE = 2_000_000  # lowers the epochs, and so bounds the build time, of a large corpus
_TAUGHT_TURNS = 75_000  # the teacher costs as much as ten epochs, so it labels at most this many

# A corpus with fewer distinct turns than this covers a few topics, and would force any message
# into one of them. It is also shown off-topic messages, for which no reply may reach this cosine.
_NARROW = 10_000
OFF_TOPIC_COSINE = 0.35

Dialogue = tuple[int, ...]  # rows of the distinct turns
_NO_REPLY = 0  # the row of a turn that stands for "nothing fits"


class ConversationTrainer:
    def __init__(
        self, base: BaseModel, lexicon: Lexicon, conversations: Sequence[Conversation]
    ) -> None:
        self.rows = rows = {"": _NO_REPLY}
        dialogues = dict.fromkeys(
            tuple(rows.setdefault(normalise(t.text) or ".", len(rows)) for t in conversation.turns)
            for conversation in conversations
        )
        self._windows = [
            dialogue[start : start + _WINDOW]
            for dialogue in dialogues
            for start in range(0, len(dialogue) - 1, _WINDOW - 1)
        ]
        texts = list(rows)
        tokens = [lexicon.tokenize(text) for text in texts]
        taught = torch.randperm(len(tokens))[:_TAUGHT_TURNS]
        meanings = base.embed([base.tokenize(texts[row]) for row in taught.tolist()])
        meanings = F.normalize(meanings - meanings.mean(0), dim=-1)

        real, strays = Ragged.of(tokens), []
        if len(tokens) < _NARROW:
            counts = real.counts(lexicon.vocabulary)
            table, weights = lexicon.table(VECTOR)[0], rarity(counts, 4e-4)
            strays = off_topic(tokens, lexicon.everyday_tokens(), 4000)
        else:
            table, weights = fit_table(
                lexicon.token_features(real.ids.unique()), real.take(taught), meanings, VECTOR
            )
        self._strays = range(len(tokens), len(tokens) + len(strays))
        self.turns = Ragged.of(tokens + strays) if strays else real
        self._meanings = torch.zeros(self._strays.stop, meanings.shape[1], dtype=torch.float16)
        self._meanings[taught] = meanings.half()

        self._regime = _NARROW_REGIME if strays else _BROAD_REGIME
        turn = TurnEncoder(table, weights, self._regime.dropout, self._regime.word_dropout)
        self.network = ConversationNetwork(turn).to(DEVICE)
        self._to_meaning = nn.Linear(TURN, meanings.shape[1]).to(DEVICE)

    def train(self, epochs: float | None = None) -> bytes:
        count, turns = len(self._windows), sum(map(len, self._windows))
        size = max(1, round(count * min(max(turns / 12, 32), _BATCH_TURNS) / turns))
        rate, decay = self._regime.rate, self._regime.weight_decay
        epochs = epochs or min(max(_TURNS_TO_SEE / turns, 2), self._regime.epochs)
        steps = max(math.ceil(epochs * count / size), 60)
        batches = shuffled_batches(torch.arange(count), size, steps)
        parameters = [*self.network.parameters(), *self._to_meaning.parameters()]
        train(parameters, self.loss, batches, rate, "Training on conversations", decay=decay)
        if not self._strays:  # tempering would undo what off-topic messages taught the heads
            self.network.temper()
        return export_conversation(self.network.eval())

    def _dialogues(self, batch: Tensor) -> list[Dialogue]:
        dialogues = [self._windows[row] for row in batch.tolist()]
        if not self._strays:
            return dialogues
        # After an off-topic message nothing fits. After an opening message, a new topic begins.
        starts = [d[: 2 * random.randrange(len(d) // 2 + 1)] for d in dialogues]
        strayed = [(*start, random.choice(self._strays), _NO_REPLY) for start in starts + [()] * 4]
        switched = [(*random.choice(starts), *dialogue[:2]) for dialogue in dialogues[::3]]
        return dialogues + strayed + switched

    def loss(self, batch: Tensor) -> Tensor:
        """Every turn is encoded once, and is a candidate for every context in the batch."""
        dialogues = Ragged.of([*self._dialogues(batch), (_NO_REPLY,)])
        rows, ids = dialogues.ids.unique(return_inverse=True)
        ids = ids[:-1].to(DEVICE)
        vectors, bags = self.network.turn(self.turns.take(rows).to(DEVICE))
        before = Ragged(ids[:, :-1], dialogues.lengths[:-1].to(DEVICE) - 1)
        cosines = (
            self.network.contexts(vectors, bags, before) @ self.network.replies(vectors, bags).T
        )
        cosines[:, _NO_REPLY] = OFF_TOPIC_COSINE if self._strays else -1

        dialogue, place = before.mask().nonzero().T
        following = ids[dialogue, place + 1]
        # A dialogue's earlier turns share its topic, so calling them wrong would unlearn topics.
        steps = torch.arange(ids.shape[1], device=DEVICE)
        earlier = ids[dialogue[:, None], steps.minimum(place[:, None])]
        excused = torch.zeros_like(cosines, dtype=torch.bool).scatter(1, earlier, True)
        excused.scatter_(1, following[:, None], False)
        logits = (cosines * self.network.log_sharpness.exp()).masked_fill(excused, -1e4)
        # Nothing leads up to a made-up message, so it is never a target.
        is_real = rows.to(DEVICE)[following] < self._strays.start
        retrieval = F.cross_entropy(logits[is_real], following[is_real])

        meanings = self._meanings[rows].to(DEVICE).float()
        likeness = F.cosine_similarity(self._to_meaning(vectors), meanings).sum()
        return retrieval - _DISTILLATION * likeness / meanings.any(1).sum().clamp(min=1)
