"""Algorithm 1, step 3: every reply goes to the one cluster that a partition names."""

import numpy as np
import torch

from rejoinder.papers.router import MARKER, RouterNetwork
from rejoinder.release.manifest import ConversationIndex, Routing
from rejoinder.text.tokens import Tokens
from rejoinder_build.indexing.reply_store import ReplyStore
from rejoinder_build.papers.dialogues import sentences_of
from rejoinder_build.papers.partition import Partition
from rejoinder_build.sampling import stand_ins_for_held_out
from rejoinder_build.strategy import Dataset
from rejoinder_build.training.lexicon import Lexicon

# A call searches as many clusters again if its best score is among this lowest share.
_WIDENED_CALLS = 0.2


def build_routed_index(
    store: ReplyStore, lexicon: Lexicon, partition: Partition, searched: int, dataset: Dataset
) -> ConversationIndex:
    sentences = sentences_of([[MARKER, *lexicon.tokenize(row.text)] for row in store.rows])
    filled, homes = partition.logits(sentences).argmax(1).unique(return_inverse=True)
    model = partition.export(filled)
    router = RouterNetwork(model, Tokens(lexicon.tokenizer))

    best = []
    for conversation in dataset.held_out or stand_ins_for_held_out(dataset.training):
        for texts, step in store.calls(conversation):
            chosen = (-router.probabilities(texts)).argsort()[:searched]
            is_searched = np.isin(homes.numpy(), chosen)
            scores = step.query.cosines(store.vectors) + store.priors
            best.append(np.where(is_searched, scores, -1).max())
    return ConversationIndex(
        encoder=store.network,
        core=store.put(torch.arange(0)),
        clusters=[store.put((homes == n).nonzero()[:, 0]) for n in range(len(filled))],
        routing=Routing(
            network=store.folder.put_network("router", model, lexicon.tokenizer),
            searched=searched,
            widen_below=float(np.quantile(best or [0], _WIDENED_CALLS)),
        ),
    )
