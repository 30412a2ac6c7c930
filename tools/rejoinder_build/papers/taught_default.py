"""`--teacher` with the default encoder: equation 4, with the softmax loss in the place of BCE."""

import random
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder_build.papers.teacher import SoftTargets
from rejoinder_build.replies.dialogues import Dialogue
from rejoinder_build.training.base_model import BaseModel
from rejoinder_build.training.conversation_encoder import ConversationTrainer
from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.training.loop import DEVICE
from rejoinder_build.training.ragged import Ragged

_GROUPS_A_STEP = 24


class TaughtTrainer(ConversationTrainer):
    def __init__(
        self,
        base: BaseModel,
        lexicon: Lexicon,
        conversations: Sequence[Dialogue],
        soft_targets: SoftTargets,
    ) -> None:
        super().__init__(base, lexicon, conversations)
        self._weight = soft_targets.weight
        # The teacher knows an empty turn as "", which this trainer's data knows as ".".
        rows = self.data.texts | {"": self.data.texts.get(".", 0)}
        self._soft_targets = list(soft_targets.by_call(rows).items())

    def loss(self, batch: Tensor) -> Tensor:
        groups = random.choices(self._soft_targets, k=_GROUPS_A_STEP)
        said = Ragged.of([call[:-1] for call, _ in groups])
        candidates = torch.stack([marks.candidates for _, marks in groups])
        soft = torch.stack([marks.logits for _, marks in groups])
        rows, ids = torch.cat([said.ids, candidates], dim=1).unique(return_inverse=True)
        before, offered = ids.to(DEVICE).split([said.ids.shape[1], candidates.shape[1]], dim=1)

        vectors, bags = self.network.turn(self.turns.take(rows).to(DEVICE))
        lengths = said.lengths.to(DEVICE)
        contexts = self.network.contexts(vectors, bags, Ragged(before, lengths))
        replies = F.embedding(offered, self.network.replies(vectors, bags))
        cosines = (replies * contexts[lengths.cumsum(0) - 1, None]).sum(2)
        gaps = cosines * self.network.log_sharpness.exp() - soft.to(DEVICE)
        # A softmax leaves the scores' level open, so only their differences can be taught.
        error = (gaps - gaps.mean(1, keepdim=True)).abs().mean()
        return torch.lerp(super().loss(batch), error, self._weight)
