"""Trains the dual encoder on whole dialogues, with the base model as a teacher.

It learns to pick each next turn from all the turns of a batch, to pick each template from the
templates, and to imitate the base model's sentence embeddings.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder.models.compiled_encoder import TURN, VECTOR
from rejoinder_build.replies.dialogues import Dialogue
from rejoinder_build.replies.rows import ReplyRow
from rejoinder_build.training.base_model import BaseModel
from rejoinder_build.training.coded_table import CodedTable, random_rotation
from rejoinder_build.training.conversation_data import NO_REPLY, ConversationData, Window
from rejoinder_build.training.export import export_conversation
from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.training.loop import DEVICE, MASKED, shuffled_batches, train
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


_BROAD_REGIME = _Regime(rate=1.1e-2, epochs=22, dropout=0.15, word_dropout=0.1, weight_decay=0.1)
_NARROW_REGIME = _Regime(rate=5e-3, epochs=25, dropout=0.1, word_dropout=0.05, weight_decay=0.05)
# This one is for large logs in which most replies are templates.
_SCRIPTED_REGIME = _Regime(
    rate=8e-3, epochs=7, dropout=0.1, word_dropout=0.05, weight_decay=0.1, strayed=0.1, openings=4
)
# A batch has a twelfth of the corpus's turns, within these limits.
_BATCHES_PER_EPOCH = 12
_LEAST_BATCH_TURNS = 32
_MOST_BATCH_TURNS = 400
_TURNS_TO_SEE = 2_000_000  # this lowers the epochs of a large corpus, and so bounds its build time
_LEAST_EPOCHS = 2
_LEAST_STEPS = 60

_DISTILLATION_WEIGHT = 4.0
_TAUGHT_TURNS = 75_000  # the teacher costs as much as ten epochs, so it labels at most this many
_TAUGHT_SCRIPTED_TURNS = 10_000  # a scripted corpus learns more from its templates
_COMMON_TOKEN_SHARE = 4e-4  # see `rarity`

_OFF_TOPIC_COSINE = 0.35  # no reply should reach this after an off-topic message
_UNKNOWN_COSINE = 0.5  # no template should reach this where the agent wrote something else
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
        data = ConversationData(lexicon, dialogues, templates, questions)
        self.data = data
        self.turns = Ragged.of(data.tokens)
        texts = list(data.texts)
        most = _TAUGHT_SCRIPTED_TURNS if data.is_scripted else _TAUGHT_TURNS
        taught = torch.randperm(len(texts))[:most]
        meanings = base.embed([base.tokenize(texts[row]) for row in taught.tolist()])
        meanings = F.normalize(meanings - meanings.mean(0), dim=-1)
        self._meanings = torch.zeros(len(data.tokens), meanings.shape[1], dtype=torch.float16)
        self._meanings[taught] = meanings.half()

        real = self.turns.take(torch.arange(len(texts)))
        if data.is_narrow:
            self._regime = _NARROW_REGIME
            table = lexicon.table(VECTOR)
            table = F.pad(table, (0, VECTOR - table.shape[1]))
            weights = rarity(real.counts(lexicon.vocabulary), _COMMON_TOKEN_SHARE)
        else:
            self._regime = _SCRIPTED_REGIME if data.is_scripted else _BROAD_REGIME
            features = lexicon.token_features(real.ids.unique())
            table, weights = fit_table(features, real.take(taught), meanings, VECTOR)

        self._templates = torch.tensor(list(data.priors), dtype=torch.long)
        self._priors = torch.zeros(len(data.tokens))
        self._priors[self._templates] = torch.tensor(list(data.priors.values()))
        self._sent = torch.zeros(len(data.tokens))
        self._sent[self._templates] = torch.tensor([float(data.sent[row]) for row in data.priors])

        coded = CodedTable.of(table @ random_rotation(VECTOR))
        turn = TurnEncoder(coded, weights, self._regime.dropout, self._regime.word_dropout)
        self.network = ConversationNetwork(turn).to(DEVICE)
        self._to_meaning = nn.Linear(TURN, meanings.shape[1]).to(DEVICE)

    def train(self, held_out: Sequence[Dialogue] = (), epochs: float | None = None) -> bytes:
        regime = self._regime
        windows = len(self.data.windows)
        turns = sum(map(len, self.data.windows))
        batch_turns = min(max(turns / _BATCHES_PER_EPOCH, _LEAST_BATCH_TURNS), _MOST_BATCH_TURNS)
        batch_size = max(1, round(windows * batch_turns / turns))
        epochs = epochs or min(max(_TURNS_TO_SEE / turns, _LEAST_EPOCHS), regime.epochs)
        steps = max(math.ceil(epochs * windows / batch_size), _LEAST_STEPS)
        batches = shuffled_batches(torch.arange(windows), batch_size, steps)
        parameters = [*self.network.parameters(), *self._to_meaning.parameters()]
        doing = "Training on conversations"
        train(parameters, self.loss, batches, regime.rate, doing, decay=regime.weight_decay)
        if not self.data.strays:  # shrinking would undo what off-topic messages taught the heads
            self.network = with_heads_shrunk(self.network, self._lexicon, held_out)
        return export_conversation(self.network.eval())

    def loss(self, batch: Tensor) -> Tensor:
        """Every turn is encoded once, and is a candidate for every context in the batch."""
        windows = self.data.batch(batch.tolist(), self._regime.strayed, self._regime.openings)
        read, targets = _reads_and_targets(windows)
        rivals = self._templates[torch.randperm(len(self._templates))[:_RIVAL_TEMPLATES]]
        candidates = torch.cat([torch.tensor([NO_REPLY]), targets.flatten(), rivals])
        # From here on, a turn is known by its index in `rows`. That of `NO_REPLY` is still 0.
        rows = torch.cat([candidates, read.ids.flatten()]).unique()
        before = Ragged(torch.searchsorted(rows, read.ids), read.lengths).to(DEVICE)
        ids = torch.searchsorted(rows, targets).to(DEVICE)
        vectors, bags = self.network.turn(self.turns.take(rows).to(DEVICE))
        contexts = self.network.contexts(vectors, bags, before)
        scores = contexts @ self.network.replies(vectors, bags).T + self._priors[rows].to(DEVICE)
        scores[:, NO_REPLY] = _OFF_TOPIC_COSINE if self.data.strays else -1

        dialogue, place = before.mask().nonzero().T
        following = ids[dialogue, place + 1]
        # A dialogue's earlier turns share its topic, so calling them wrong would unlearn topics.
        steps = torch.arange(ids.shape[1], device=DEVICE)
        earlier = ids[dialogue[:, None], steps.minimum(place[:, None])]
        excused = torch.zeros_like(scores, dtype=torch.bool).scatter(1, earlier, True)
        # Turns that are only read, such as a template with its values filled in, are not wrong.
        excused |= ~torch.isin(rows, candidates).to(DEVICE)
        excused.scatter_(1, following[:, None], False)
        logits = (scores * self.network.log_sharpness.exp()).masked_fill(excused, MASKED)
        losses = F.cross_entropy(logits, following, reduction="none")
        if len(rivals):
            is_off_topic = following == NO_REPLY
            template_losses, is_template = self._template_losses(
                scores, rows, following, len(batch)
            )
            turn_weights = torch.where(is_template, 0.0, _OTHER_TURNS_WEIGHT)
            turn_weights = torch.where(is_off_topic, 1.0, turn_weights)
            is_choice = is_template | (_is_reply(windows) & ~is_off_topic)
            losses = turn_weights * losses + torch.where(is_choice, template_losses, 0.0)
        # Nothing leads up to a made-up message, so it is never a target.
        is_real = rows.to(DEVICE)[following] < self.data.strays.start

        meanings = self._meanings[rows].to(DEVICE).float()
        likeness = F.cosine_similarity(self._to_meaning(vectors), meanings).sum()
        taught = meanings.any(1).sum().clamp(min=1)
        return losses[is_real].mean() - _DISTILLATION_WEIGHT * likeness / taught

    def _template_losses(
        self, scores: Tensor, rows: Tensor, following: Tensor, dialogues: int
    ) -> tuple[Tensor, Tensor]:
        """The losses of an edge's own choice: among the templates, and a reply that it lacks.

        Also returns which of the following turns are templates.
        """
        is_template = torch.isin(rows, self._templates).to(DEVICE)
        # A rare template is seldom in a batch, and so stands for others (the logQ correction).
        chance_not_drawn = max(1 - _RIVAL_TEMPLATES / len(self._templates), 0)
        expected_uses = self._sent[rows] * dialogues / len(self.data.windows)
        chance_in_batch = 1 - chance_not_drawn * (-expected_uses).exp().to(DEVICE)
        sharpness = self.network.log_sharpness.exp()
        logits = (scores * sharpness - chance_in_batch.log()).masked_fill(~is_template, MASKED)
        logits[:, NO_REPLY] = _UNKNOWN_COSINE * sharpness
        was_template = is_template[following]
        labels = torch.where(was_template, following, NO_REPLY)
        return F.cross_entropy(logits, labels, reduction="none"), was_template


def _reads_and_targets(windows: Sequence[Window]) -> tuple[Ragged, Tensor]:
    """The rows that are read, which leave out each window's last turn, and all turns' targets."""
    reads = []
    targets = []
    for window in windows:
        reads.append([turn.read for turn in window[:-1]])
        targets.append([turn.target for turn in window])
    return Ragged.of(reads), Ragged.of(targets).ids


def _is_reply(windows: Sequence[Window]) -> Tensor:
    """For each turn that is predicted, whether it is the assistant's."""
    is_reply = []
    for window in windows:
        is_reply += [turn.role == "assistant" for turn in window[1:]]
    return torch.tensor(is_reply).to(DEVICE)
