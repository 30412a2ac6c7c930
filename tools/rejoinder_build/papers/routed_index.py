"""Algorithm 1, step 3: every reply goes to the one cluster that a partition names."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from rejoinder.papers.router import MARKER, RouterNetwork
from rejoinder.release.manifest import ConversationIndex, Routing
from rejoinder.text.tokens import Tokens
from rejoinder_build.indexing.reply_store import ReplyStore
from rejoinder_build.papers.dialogues import sentences_of
from rejoinder_build.papers.partition import Partition
from rejoinder_build.strategy import Dataset
from rejoinder_build.training.lexicon import Lexicon

_WIDEN_BELOW = 0.2  # a confidence: so about one call in five searches further


def build_routed_index(
    store: ReplyStore, lexicon: Lexicon, partition: Partition, searched: int, dataset: Dataset
) -> ConversationIndex:
    sentences = sentences_of([[MARKER, *lexicon.tokenize(entry.text)] for entry in store.entries])
    filled, homes = partition.logits(sentences).argmax(1).unique(return_inverse=True)
    model = partition.export(filled)
    router = RouterNetwork(model, Tokens(lexicon.tokenizer))

    def reach(texts: Sequence[str]) -> NDArray[np.bool_]:
        return np.isin(homes.numpy(), (-router.probabilities(texts)).argsort()[:searched])

    scale = store.scale(dataset.training, dataset.held_out, reach)
    return ConversationIndex(
        encoder=store.network,
        core=store.put(torch.arange(0)),
        scale=scale,
        clusters=[store.put((homes == n).nonzero()[:, 0]) for n in range(len(filled))],
        routing=Routing(
            network=store.folder.put_network("router", model, lexicon.tokenizer),
            searched=searched,
            widen_below=scale.cosine(_WIDEN_BELOW),
        ),
    )
