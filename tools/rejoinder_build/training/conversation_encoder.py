"""Trains the dual encoder on whole dialogues, with the base model as a teacher."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder.models.compiled_encoder import TURN, VECTOR
from rejoinder.text.normalising import normalise
from rejoinder_build.replies.dialogues import Dialogue
from rejoinder_build.replies.selection import Row
from rejoinder_build.training.base_model import BaseModel
from rejoinder_build.training.export import export_conversation
from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.training.loop import DEVICE, shuffled_batches, train
from rejoinder_build.training.networks import ConversationNetwork, TurnEncoder, rarity
from rejoinder_build.training.off_topic import off_topic
from rejoinder_build.training.ragged import Ragged
from rejoinder_build.training.rewordings import reworded
from rejoinder_build.training.token_table import fit_table


class _Regime(NamedTuple):
    rate: float
    epochs: int
    dropout: float
    word_dropout: float
    weight_decay: float
    strayed: float = 1.0  # the share of dialogues that are also led off topic


_BROAD_REGIME = _Regime(1.1e-2, epochs=22, dropout=0.15, word_dropout=0.1, weight_decay=0.1)
_NARROW_REGIME = _Regime(5e-3, epochs=15, dropout=0.1, word_dropout=0.05, weight_decay=0.05)
# For large logs in which most replies are templates.
_SCRIPTED_REGIME = _Regime(8e-3, 8, dropout=0.1, word_dropout=0.05, weight_decay=0.1, strayed=0.25)
_DISTILLATION = 4.0
_WINDOW = 24  # longer dialogues are cut into pieces of this many turns
_BATCH_TURNS = 400
_TURNS_TO_SEE = 2_000_000  # lowers the epochs, and so bounds the build time, of a large corpus
_TAUGHT_TURNS = 75_000  # the teacher costs as much as ten epochs, so it labels at most this many

# A corpus with fewer distinct turns than this covers a few topics, and would force any message
# into one of them. It is also shown off-topic messages, for which no reply may reach this cosine.
_NARROW = 10_000
OFF_TOPIC_COSINE = 0.35
UNKNOWN_COSINE = 0.5  # what no template should reach, where the agent wrote something else
_UNKNOWN_WEIGHT = 1.0

# Where logs have templates, each step also sets this many of them against every call.
_RIVAL_TEMPLATES = 128
_OPENING_STRAYS = 4  # a step
_STRAYS = 4000
_QUESTION_COPIES = 6
_REWORDED_SHARE = 0.5
_OTHER_TURNS_WEIGHT = 1.0  # of predicting turns that are no template, where there are templates


class _Turn(NamedTuple):
    """Rows of the distinct texts."""

    read: int  # what the encoder reads
    target: int  # what it should have predicted: the turn's template, if it has one
    is_reply: bool = False
    is_message: bool = False


Window = tuple[_Turn, ...]
_NO_REPLY = 0  # the row of a turn that stands for "nothing fits"


class ConversationTrainer:
    def __init__(
        self,
        base: BaseModel,
        lexicon: Lexicon,
        conversations: Sequence[Dialogue],
        templates: Sequence[Row] = (),
        questions: Sequence[str] = (),
    ) -> None:
        """`questions` are those of approved answers, for which no logged reply is wanted."""
        self.rows = rows = {"": _NO_REPLY}

        def row(text: str) -> int:
            return rows.setdefault(normalise(text) or ".", len(rows))

        dialogues = dict.fromkeys(
            tuple(
                _Turn(
                    row(text),
                    row(each.sent[place].text if place in each.sent else text),
                    role == "assistant",
                    role == "user",
                )
                for place, (role, text, _) in enumerate(each.turns)
            )
            for each in conversations
        )
        self._windows = [
            dialogue[start : start + _WINDOW]
            for dialogue in dialogues
            for start in range(0, len(dialogue) - 1, _WINDOW - 1)
        ]
        priors = {row(template.text): template.prior for template in templates}
        targets = Counter(t.target for window in self._windows for t in window[1:] if t.is_reply)
        is_scripted = 2 * sum(targets[row] for row in priors) > targets.total()
        texts = list(rows)
        tokens = [lexicon.tokenize(text) for text in texts]
        taught = torch.randperm(len(tokens))[:_TAUGHT_TURNS]
        meanings = base.embed([base.tokenize(texts[row]) for row in taught.tolist()])
        meanings = F.normalize(meanings - meanings.mean(0), dim=-1)

        real, strays = Ragged.of(tokens), []
        if len(tokens) < _NARROW:
            counts = real.counts(lexicon.vocabulary)
            table, weights = lexicon.table(VECTOR)[0], rarity(counts, 4e-4)
        else:
            table, weights = fit_table(
                lexicon.token_features(real.ids.unique()), real.take(taught), meanings, VECTOR
            )
        if len(tokens) < _NARROW or is_scripted:
            strays = off_topic(tokens, lexicon.everyday_tokens(), _STRAYS)
            asked = [lexicon.tokenize(text) for text in questions if normalise(text) not in rows]
            strays += (
                random.choices(asked, k=min(_QUESTION_COPIES * len(asked), _STRAYS // 2))
                if asked
                else []
            )
        self._strays = range(len(tokens), len(tokens) + len(strays))
        # A small corpus has few ways of saying each thing, so it is shown more.
        said = (
            {t.read for window in self._windows for t in window if t.is_message}
            if len(tokens) < _NARROW
            else set()
        )
        self._rewordings: dict[int, range] = {}
        tokens += strays
        for number, others in zip(said, reworded([tokens[n] for n in said], lexicon), strict=True):
            self._rewordings[number] = range(len(tokens), len(tokens) + len(others))
            tokens += others
        self.turns = Ragged.of(tokens) if strays else real
        self._meanings = torch.zeros(len(tokens), meanings.shape[1], dtype=torch.float16)
        self._meanings[taught] = meanings.half()

        self._templates = torch.tensor([*priors], dtype=torch.long)
        self._priors = torch.zeros(len(tokens)).index_put(
            (self._templates,), torch.tensor([*priors.values()])
        )
        self._shares = torch.zeros(len(tokens))
        self._shares[self._templates] = torch.tensor(
            [targets[row] / len(self._windows) for row in priors]
        )

        large = _SCRIPTED_REGIME if is_scripted else _BROAD_REGIME
        self._regime = _NARROW_REGIME if len(texts) < _NARROW else large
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

    def _dialogues(self, batch: Tensor) -> list[Window]:
        dialogues = [self._windows[row] for row in batch.tolist()]
        if not self._strays:
            return dialogues
        # After an off-topic message nothing fits. After an opening message, a new topic begins.
        some = dialogues[: math.ceil(self._regime.strayed * len(dialogues))]
        starts = [
            d[: random.choice([0, *(n for n, t in enumerate(d, 1) if t.is_reply)])] for d in some
        ]
        nothing = _Turn(_NO_REPLY, _NO_REPLY, True)
        strayed = [
            (*start, _Turn(stray, stray), nothing)
            for start in starts + [()] * _OPENING_STRAYS
            for stray in [random.choice(self._strays)]
        ]
        switched = [(*random.choice(starts), *dialogue[:2]) for dialogue in some[::3]]
        return dialogues + strayed + switched

    def _wording(self, turn: _Turn) -> int:
        others = self._rewordings.get(turn.read) if turn.is_message else None
        return random.choice(others) if others and random.random() < _REWORDED_SHARE else turn.read

    def loss(self, batch: Tensor) -> Tensor:
        """Every turn is encoded once, and is a candidate for every context in the batch."""
        windows = self._dialogues(batch)
        read = Ragged.of([[self._wording(turn) for turn in window[:-1]] for window in windows])
        targets = Ragged.of([[turn.target for turn in window] for window in windows]).ids
        rivals = self._templates[torch.randperm(len(self._templates))[:_RIVAL_TEMPLATES]]
        candidates = torch.cat([torch.tensor([_NO_REPLY]), targets.flatten(), rivals])
        rows = torch.cat([candidates, read.ids.flatten()]).unique()
        before = Ragged(torch.searchsorted(rows, read.ids), read.lengths).to(DEVICE)
        ids = torch.searchsorted(rows, targets).to(DEVICE)
        vectors, bags = self.network.turn(self.turns.take(rows).to(DEVICE))
        scores = (
            self.network.contexts(vectors, bags, before) @ self.network.replies(vectors, bags).T
        )
        scores = scores + self._priors[rows].to(DEVICE)
        scores[:, _NO_REPLY] = OFF_TOPIC_COSINE if self._strays else -1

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
        counts = rows.to(DEVICE)[following] < self._strays.start
        if len(rivals):
            is_reply = torch.tensor([t.is_reply for window in windows for t in window[1:]]).to(
                DEVICE
            )
            choices, is_template = self._template_losses(scores, rows, following, len(batch))
            is_reply &= following != _NO_REPLY
            others = losses * torch.where(following == _NO_REPLY, 1, _OTHER_TURNS_WEIGHT)
            losses = others * ~is_template + choices * (
                is_template + _UNKNOWN_WEIGHT * (is_reply & ~is_template)
            )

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
        chances = 1 - undrawn * (-self._shares[rows] * dialogues).exp().to(DEVICE)
        sharpness = self.network.log_sharpness.exp()
        logits = (scores * sharpness - chances.log()).masked_fill(~is_template, -1e4)
        logits[:, _NO_REPLY] = UNKNOWN_COSINE * sharpness
        was_template = is_template[following]
        return F.cross_entropy(logits, following * was_template, reduction="none"), was_template
