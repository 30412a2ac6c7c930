"""The torch networks: a GRU turn encoder, and the conversation encoder that is built on it."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder.models.compiled_encoder import MEMORY, TURN, VECTOR, WORD_STATE
from rejoinder_build.training.coded_table import CodedTable
from rejoinder_build.training.gru import run_gru
from rejoinder_build.training.ragged import Ragged

BAG_GAIN = 4.0  # brings a unit bag up to the size of the GRU's states
HEAD_GAIN = 0.2  # keeps a fresh head from outweighing the bag that it corrects
_INITIAL_SHARPNESS = 15  # the factor from cosines to logits
_INITIAL_BAG_DECAY = 0.5  # the logit of the share of earlier turns' bags that a context keeps
# A small corpus says little about which words are common. So its counts are smoothed, by adding
# as much text as would have a common token this many times.
_SMOOTHING_USES = 10


class TurnEncoder(nn.Module):
    """Tokens to a turn vector, and to a unit bag of frozen embeddings with learned weights."""

    table: Tensor

    def __init__(self, table: CodedTable, log_weights: Tensor, dropout: float, word_dropout: float):
        super().__init__()
        self.coded_table = table
        self.register_buffer("table", table.decoded())
        width = self.table.shape[1]
        self.log_weights = nn.Parameter(log_weights.clone())
        self.gru = nn.GRU(width, WORD_STATE)
        self.mix = nn.Linear(3 * WORD_STATE + width, TURN)
        self.norm = nn.LayerNorm(TURN)
        self.dropout = nn.Dropout(dropout)
        self.word_dropout = word_dropout

    def forward(self, turns: Ragged) -> tuple[Tensor, Tensor]:
        tokens, ids = turns.ids.unique(return_inverse=True)
        embeddings = F.pad(self.table[tokens], (0, 0, 0, 1))  # a dropped word takes the zero row
        if self.training:
            dropped = torch.rand(ids.shape, device=ids.device) < self.word_dropout
            ids = ids.masked_fill(dropped, len(tokens))
        mask = turns.mask()
        ends = turns.lengths.cumsum(0)
        starts = ends - turns.lengths
        weights = self.log_weights.index_select(0, turns.ids[mask]).exp()
        bag = F.embedding_bag(ids[mask], embeddings, starts, mode="sum", per_sample_weights=weights)
        bag = F.normalize(bag, dim=-1, eps=1e-6)

        states, rows = run_gru(self.gru, self.dropout(embeddings), Ragged(ids, turns.lengths))
        rows = rows[mask]
        last = states.index_select(0, rows[ends - 1])
        mean = F.embedding_bag(rows, states, starts, mode="mean")
        peak = F.embedding_bag(rows, states, starts, mode="max")
        features = self.dropout(torch.cat([last, mean, peak, BAG_GAIN * bag], dim=1))
        return self.norm(F.gelu(self.mix(features))), bag


class ConversationNetwork(nn.Module):
    """The dual encoder. One turn encoder serves both sides; a second GRU reads the turns."""

    def __init__(self, turn: TurnEncoder) -> None:
        super().__init__()
        self.turn = turn
        self.gru = nn.GRU(TURN, MEMORY)
        self.context_head = nn.Linear(MEMORY + TURN, VECTOR)
        self.reply_head = nn.Linear(TURN, VECTOR)
        self.bag_decay = nn.Parameter(torch.tensor(_INITIAL_BAG_DECAY))
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(_INITIAL_SHARPNESS)))

    def contexts(self, vectors: Tensor, bags: Tensor, dialogues: Ragged) -> Tensor:
        """The context vector after every turn of dialogues whose ids are rows of `vectors`."""
        mask = dialogues.mask()
        states, rows = run_gru(self.gru, self.turn.dropout(vectors), dialogues)
        turns = vectors.index_select(0, dialogues.ids[mask])
        features = torch.cat([states.index_select(0, rows[mask]), turns], dim=1)
        steps = torch.arange(mask.shape[1], device=mask.device)
        ages = (steps[:, None] - steps).clamp(min=0)
        fading = (self.bag_decay.sigmoid() ** ages).tril()
        bag = F.normalize((fading @ F.embedding(dialogues.ids, bags))[mask], dim=-1)
        return _corrected(bag, self.context_head(self.turn.dropout(features)))

    def replies(self, vectors: Tensor, bags: Tensor) -> Tensor:
        return _corrected(bags, self.reply_head(self.turn.dropout(vectors)))


def _corrected(bag: Tensor, correction: Tensor) -> Tensor:
    return F.normalize(bag + HEAD_GAIN * correction, dim=-1)


def rarity(counts: Tensor, common: float) -> Tensor:
    """Starting log-weights for the bag. A token whose share of the text is `common` gets a half."""
    shares = counts / (counts.sum() + _SMOOTHING_USES / common)
    return -torch.log1p(shares / common)
