"""`/rank`: scores for a caller's own candidates, as if they were in the store."""

from collections.abc import Sequence

import numpy as np

from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import read
from rejoinder.retrieval.tracker import Turns
from rejoinder.vectors import Query, stack


def rank(index: Index, turns: Turns, candidates: Sequence[str]) -> list[float]:
    turns = [turn for turn in turns if turn[0] != "tool"]
    message = read(index, turns).text
    if store := index.conversations:
        query = store.tracker.follow(turns).step.query
        own = query.cosines(stack([*map(store.encoder.reply, candidates)]))
        own = store.reranker.rescore(own, [text for _, text in turns], candidates)
    else:
        encoder = index.question_encoder()
        own = Query(encoder(message)).cosines(stack([*map(encoder, candidates)]))
    scores: list[float] = own.tolist()
    # An approved answer is known by its questions, which says far more than its text does.
    for place, candidate in enumerate(candidates):
        if rows := index.answer_vectors.get(candidate):
            asked = Query(index.question_encoder()(message))
            scores[place] = float(asked.cosines(np.stack(rows)).max())
    return scores
