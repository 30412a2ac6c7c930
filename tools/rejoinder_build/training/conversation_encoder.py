"""Trains the dual encoder on whole dialogues, with the base model as a teacher."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder.models.compiled_encoder import TURN, VECTOR
from rejoinder_build.replies.dialogues import Dialogue
from rejoinder_build.replies.selection import ReplyRow
from rejoinder_build.training.base_model import BaseModel
from rejoinder_build.training.coded_table import CodedTable, random_rotation
from rejoinder_build.training.conversation_data import NO_REPLY, ConversationData
from rejoinder_build.training.export import export_conversation
from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.training.loop import DEVICE, shuffled_batches, train
from rejoinder_build.training.networks import ConversationNetwork, TurnEncoder, rarity
from rejoinder_build.training.ragged import Ragged
from rejoinder_build.training.shrinkage import with_heads_shrunk
from rejoinder_build.training.token_table import fit_table


class _Regime(NamedTuple):
    rate: float
    epochs: int
    dropout: float
    word_dropout: float
    weight_decay: float
    strayed: float = 1.0  # the share of dialogues that are also led off topic
    openings: int = 20  # off-topic first messages, in each batch


_BROAD_REGIME = _Regime(1.1e-2, epochs=22, dropout=0.15, word_dropout=0.1, weight_decay=0.1)
_NARROW_REGIME = _Regime(5e-3, epochs=25, dropout=0.1, word_dropout=0.05, weight_decay=0.05)
# For large logs in which most replies are templates.
_SCRIPTED_REGIME = _Regime(
    8e-3, 7, dropout=0.1, word_dropout=0.05, weight_decay=0.1, strayed=0.1, openings=4
)
_DISTILLATION = 4.0
_BATCH_TURNS = 400
_TURNS_TO_SEE = 2_000_000  # lowers the epochs, and so bounds the build time, of a large corpus
_TAUGHT_TURNS = 75_000  # the teacher costs as much as ten epochs, so it labels at most this many
_TAUGHT_SCRIPTED_TURNS = 10_000  # there the templates have more to teach than it has

OFF_TOPIC_COSINE = 0.35  # what no reply may reach, after an off-topic message
UNKNOWN_COSINE = 0.5  # what no template should reach, where the agent wrote something else
_RIVAL_TEMPLATES = 128  # each step sets this many against every call, beside the batch's own
_OTHER_TURNS_WEIGHT = 0.4  # of predicting turns that are no template, where there are templates


class ConversationTrainer:
    def __init__(
        self,
        base: BaseModel,
        lexicon: Lexicon,
        dialogues: Sequence[Dialogue],
        templates: Sequence[ReplyRow] = (),
        questions: Sequence[str] = (),
    ) -> None:
        self._lexicon = lexicon
        self.data = data = ConversationData(lexicon, dialogues, templates, questions)
        self.turns, texts = Ragged.of(data.tokens), list(data.texts)
        most = _TAUGHT_SCRIPTED_TURNS if data.is_scripted else _TAUGHT_TURNS
        taught = torch.randperm(len(texts))[:most]
        meanings = base.embed([base.tokenize(texts[row]) for row in taught.tolist()])
        meanings = F.normalize(meanings - meanings.mean(0), dim=-1)
        self._meanings = torch.zeros(len(data.tokens), meanings.shape[1], dtype=torch.float16)
        self._meanings[taught] = meanings.half()

        real = self.turns.take(torch.arange(len(texts)))
        if data.is_narrow:
            self._regime = _NARROW_REGIME
            table, _ = lexicon.table(VECTOR)
            weights = rarity(real.counts(lexicon.vocabulary), 4e-4)
        else:
            self._regime = _SCRIPTED_REGIME if data.is_scripted else _BROAD_REGIME
            features = lexicon.token_features(real.ids.unique())
            table, weights = fit_table(features, real.take(taught), meanings, VECTOR)

        self._templates = torch.tensor([*data.priors], dtype=torch.long)
        self._priors, self._sent = torch.zeros(2, len(data.tokens))
        self._priors[self._templates] = torch.tensor([*data.priors.values()])
        self._sent[self._templates] = torch.tensor([float(data.sent[row]) for row in data.priors])

        coded = CodedTable.of(table @ random_rotation(VECTOR))
        turn = TurnEncoder(coded, weights, self._regime.dropout, self._regime.word_dropout)
        self.network = ConversationNetwork(turn).to(DEVICE)
        self._to_meaning = nn.Linear(TURN, meanings.shape[1]).to(DEVICE)

    def train(self, held_out: Sequence[Dialogue] = (), epochs: float | None = None) -> bytes:
        count, turns = len(self.data.windows), sum(map(len, self.data.windows))
        size = max(1, round(count * min(max(turns / 12, 32), _BATCH_TURNS) / turns))
        rate, decay = self._regime.rate, self._regime.weight_decay
        epochs = epochs or min(max(_TURNS_TO_SEE / turns, 2), self._regime.epochs)
        steps = max(math.ceil(epochs * count / size), 60)
        batches = shuffled_batches(torch.arange(count), size, steps)
        parameters = [*self.network.parameters(), *self._to_meaning.parameters()]
        train(parameters, self.loss, batches, rate, "Training on conversations", decay=decay)
        if not self.data.strays:  # shrinking would undo what off-topic messages taught the heads
            self.network = with_heads_shrunk(self.network, self._lexicon, held_out)
        return export_conversation(self.network.eval())

    def loss(self, batch: Tensor) -> Tensor:
        """Every turn is encoded once, and is a candidate for every context in the batch."""
        windows = self.data.batch(batch.tolist(), self._regime.strayed, self._regime.openings)
        read = Ragged.of([[turn.read for turn in window[:-1]] for window in windows])
        targets = Ragged.of([[turn.target for turn in window] for window in windows]).ids
        rivals = self._templates[torch.randperm(len(self._templates))[:_RIVAL_TEMPLATES]]
        candidates = torch.cat([torch.tensor([NO_REPLY]), targets.flatten(), rivals])
        rows = torch.cat([candidates, read.ids.flatten()]).unique()
        before = Ragged(torch.searchsorted(rows, read.ids), read.lengths).to(DEVICE)
        ids = torch.searchsorted(rows, targets).to(DEVICE)
        vectors, bags = self.network.turn(self.turns.take(rows).to(DEVICE))
        scores = (
            self.network.contexts(vectors, bags, before) @ self.network.replies(vectors, bags).T
        )
        scores = scores + self._priors[rows].to(DEVICE)
        scores[:, NO_REPLY] = OFF_TOPIC_COSINE if self.data.strays else -1

        dialogue, place = before.mask().nonzero().T
        following = ids[dialogue, place + 1]
        # A dialogue's earlier turns share its topic, so calling them wrong would unlearn topics.
        steps = torch.arange(ids.shape[1], device=DEVICE)
        earlier = ids[dialogue[:, None], steps.minimum(place[:, None])]
        excused = torch.zeros_like(scores, dtype=torch.bool).scatter(1, earlier, True)
        excused |= ~torch.isin(rows, candidates).to(DEVICE)  # a template's filled-in form
        excused.scatter_(1, following[:, None], False)
        logits = (scores * self.network.log_sharpness.exp()).masked_fill(excused, -1e4)
        losses = F.cross_entropy(logits, following, reduction="none")
        # Nothing leads up to a made-up message, so it is never a target.
        counts = rows.to(DEVICE)[following] < self.data.strays.start
        if len(rivals):
            roles = [turn.role for window in windows for turn in window[1:]]
            is_off_topic = following == NO_REPLY
            is_reply = torch.tensor([role == "assistant" for role in roles]).to(DEVICE)
            choices, is_template = self._template_losses(scores, rows, following, len(batch))
            others = torch.where(is_off_topic, 1, _OTHER_TURNS_WEIGHT * ~is_template)
            losses = others * losses + (is_template | is_reply & ~is_off_topic) * choices

        meanings = self._meanings[rows].to(DEVICE).float()
        likeness = F.cosine_similarity(self._to_meaning(vectors), meanings).sum()
        return losses[counts].mean() - _DISTILLATION * likeness / meanings.any(1).sum().clamp(min=1)

    def _template_losses(
        self, scores: Tensor, rows: Tensor, following: Tensor, dialogues: int
    ) -> tuple[Tensor, Tensor]:
        """The choice as an edge has it: among the templates, and a reply that the store lacks.

        Also returns which of the following turns are templates.
        """
        is_template = torch.isin(rows, self._templates).to(DEVICE)
        # A rare template is seldom in a batch, and so stands for others (the logQ correction).
        undrawn = max(1 - _RIVAL_TEMPLATES / len(self._templates), 0)
        chances = 1 - undrawn * (-self._sent[rows] * dialogues / len(self.data.windows)).exp().to(
            DEVICE
        )
        sharpness = self.network.log_sharpness.exp()
        logits = (scores * sharpness - chances.log()).masked_fill(~is_template, -1e4)
        logits[:, NO_REPLY] = UNKNOWN_COSINE * sharpness
        was_template = is_template[following]
        return F.cross_entropy(logits, following * was_template, reduction="none"), was_template
