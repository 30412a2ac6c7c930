"""Held-out dialogues decide how far an encoder's heads are trusted."""

import random
from types import SimpleNamespace

import pytest
import torch

from logs import log
from rejoinder.models.compiled_encoder import VECTOR
from rejoinder_build.training.coded_table import CodedTable
from rejoinder_build.training.networks import ConversationNetwork, TurnEncoder
from rejoinder_build.training.shrinkage import with_heads_shrunk

NUMBERS = SimpleNamespace(tokenize=lambda text: [*map(int, text.split())])


@pytest.mark.parametrize(("dialogues", "expected"), [(250, 0.35), (5, 0.7)])
@torch.no_grad()
def test_heads_that_only_add_noise_are_scaled_down_given_enough_evidence(dialogues, expected):
    torch.manual_seed(0)
    chance = random.Random(0)
    network = ConversationNetwork(
        TurnEncoder(CodedTable.of(torch.randn(500, VECTOR)), torch.zeros(500), 0, 0)
    )
    network.context_head.weight.mul_(10)

    def about(topic):
        return " ".join(map(str, [topic, *chance.sample(range(500), 3)]))

    held_out = [log(*(about(topic) for _ in range(3))) for topic in range(dialogues)]
    head = with_heads_shrunk(network, NUMBERS, held_out).context_head.weight
    torch.testing.assert_close(head, expected * network.context_head.weight)
