"""`/rank`: scores for a caller's own candidates, as if they were in the store."""

from collections.abc import Sequence

import numpy as np

from rejoinder.checkpoints import with_checkpoints
from rejoinder.retrieval.encode import encode
from rejoinder.retrieval.ground import Grounds
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import read
from rejoinder.text.messages import Turns
from rejoinder.vectors import Query, stack


def rank(index: Index, turns: Turns, candidates: Sequence[str]) -> list[float]:
    message = read(index, turns)
    if store := index.conversations:
        context = encode(index, store, message, Grounds(index.schema, message.turns, {}))
        vectors = stack([store.encoder.reply(text) for text in with_checkpoints(candidates)])
        own = context.queries[0].cosines(vectors)
        own = store.reranker.rescore(own, context.texts, candidates)
    else:
        encoder = index.question_encoder()
        vectors = stack([encoder(text) for text in with_checkpoints(candidates)])
        own = Query(encoder(message.whole.text)).cosines(vectors)
    scores: list[float] = own.tolist()
    # An approved answer is known by its questions, which says far more than its text does.
    for place, candidate in enumerate(candidates):
        if rows := index.answer_vectors.get(candidate):
            asked = Query(index.question_encoder()(message.whole.text))
            scores[place] = float(asked.cosines(np.stack(rows)).max())
    return scores
