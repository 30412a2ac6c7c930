"""From a default encoder's torch network to the weights that the kernels read."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from rejoinder.kernels import int8_rows
from rejoinder.models.weights import Weights
from rejoinder.release.packing import pack
from rejoinder_build.training.lexicon import TABLE_STEP
from rejoinder_build.training.networks import (
    BAG_GAIN,
    HEAD_GAIN,
    ConversationNetwork,
    TurnEncoder,
)


class Export:
    """Collects a network's weights, starting with those of its turn encoder."""

    def __init__(self, turn: TurnEncoder) -> None:
        self._weights = Weights()
        self.arrays(
            table=(turn.coded_table.pieces / TABLE_STEP).round().to(torch.int8),
            codes=turn.coded_table.codes.to(torch.uint8),
            token_weights=turn.log_weights.exp(),
            norm_weight=turn.norm.weight,
            norm_bias=turn.norm.bias,
            bag_gain=BAG_GAIN,
        )
        from_token, from_state, token_bias, state_bias = turn.gru.parameters()
        self.layer("from_token", from_token * TABLE_STEP, token_bias)
        self.layer("from_word_state", from_state, state_bias)
        self.layer("mix", turn.mix.weight, turn.mix.bias)

    def arrays(self, **values: Tensor | float) -> None:
        self._weights.update({name: _array(value) for name, value in values.items()})

    def layer(self, name: str, weight: Tensor, bias: Tensor) -> None:
        self._weights.put_layer(name, *int8_rows(_array(weight)), _array(bias))

    def head(self, name: str, head: torch.nn.Linear) -> None:
        self.layer(name, HEAD_GAIN * head.weight, HEAD_GAIN * head.bias)

    def to_blob(self) -> bytes:
        return pack(**self._weights)


def _array(value: Tensor | float) -> NDArray[Any]:
    return torch.as_tensor(value).detach().cpu().numpy()


def export_conversation(network: ConversationNetwork) -> bytes:
    export = Export(network.turn)
    from_turn, from_memory, turn_bias, memory_bias = network.gru.parameters()
    export.layer("from_turn", from_turn, turn_bias)
    export.layer("from_memory", from_memory, memory_bias)
    export.head("context_head", network.context_head)
    export.head("reply_head", network.reply_head)
    export.arrays(bag_decay=network.bag_decay.sigmoid())
    return export.to_blob()
