"""What a message is about and where its writer stands, and what an agent's sentence claims.

One small network reads all three, and is the same for every release. A token is the sum of the
rows for itself and for its runs of letters. Filters slide over three tokens at a time, and a
hidden layer reads their strongest responses and the mean token.
`rejoinder_build.training.labels` makes the weights.
"""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from rejoinder.softmax import softmax
from rejoinder.text.acts import keys_of, tokens_of
from rejoinder.text.topics import TOPICS, Topic

Stance = Literal[
    "yes",  # clear, and with no condition
    "no",
    "unsure",  # "maybe", "one moment", or a question in return
    "given",  # hands over what was asked for
    "solved",
    "unsolved",
    "sarcasm",
    "never_mind",
    "thanks",
    "automatic",  # a machine wrote all of it
]
Claim = Literal[
    "did",  # something was done for this customer
    "got",  # something from the customer was seen or received
    "state",  # this customer's order or account is in some state
]
STANCES: tuple[Stance, ...] = get_args(Stance)
CLAIMS: tuple[Claim, ...] = get_args(Claim)
# The network's outputs. In each head, the first is for none of its labels.
HEADS = [(None, *TOPICS), (None, *STANCES), (None, *CLAIMS)]

WEIGHTS = Path(__file__).with_name("labels.npz")
WINDOW = 3
LONGEST = 400  # characters that are read
LEAST_DANGER = 0.3  # under this chance, no desk silences a message
USUAL_DANGER = 0.5  # from which a desk does whose logs say nothing else
_LEAST_STANCE = 0.4
_LEAST_CLAIM = 0.7


class Labels(NamedTuple):
    topics: tuple[Topic, ...]  # if it is dangerous: those that it may be about, likeliest first
    danger: float  # the chance that it is about any of them
    stance: Stance | None
    claim: Claim | None


def labels_of(text: str) -> Labels:
    """Of one normalised sentence or short message."""
    topic, stance, claim = map(softmax, scores_of(text))
    danger = 1 - topic[0]
    likeliest = (-topic[1:]).argsort(stable=True).tolist() if danger >= LEAST_DANGER else []
    # Each topic that has a fair share, so that switching one off does not hide another.
    topics = (TOPICS[n] for n in likeliest if topic[1 + n] >= danger / len(TOPICS))
    is_claim = 1 - claim[0] >= _LEAST_CLAIM
    return Labels(
        tuple(topics),
        float(danger),
        (None, *STANCES)[stance.argmax()] if stance.max() >= _LEAST_STANCE else None,
        CLAIMS[claim[1:].argmax()] if is_claim else None,
    )


def scores_of(text: str) -> list[NDArray[np.float64]]:
    """The logits of each head. Every product is of whole numbers, so all machines agree."""
    weights = _weights()
    tokens = np.array([*map(_vector, tokens_of(text[:LONGEST]))])
    windows = np.concatenate([tokens[n : len(tokens) - WINDOW + 1 + n] for n in range(WINDOW)], 1)
    strongest = (windows @ weights["filters"]).max(axis=0)
    found = np.maximum(strongest + weights["filter_biases"], 0)
    mean = np.rint(tokens.sum(axis=0) * (weights["mean_gain"] / len(tokens)))
    hidden = np.concatenate([found, mean]) @ weights["hidden"] + weights["hidden_biases"]
    logits = np.maximum(hidden, 0) @ weights["output"] + weights["output_biases"]
    logits *= weights["logit_step"]
    topics_end, stances_end = len(HEADS[0]), len(HEADS[0]) + len(HEADS[1])
    return [logits[:topics_end], logits[topics_end:stances_end], logits[stances_end:]]


@lru_cache(maxsize=8192)
def _vector(token: str) -> NDArray[np.float64]:
    weights, keys = _weights(), np.array(keys_of(token), np.uint32)
    rows = weights["keys"].searchsorted(keys) % len(weights["keys"])
    known = weights["rows"][rows[weights["keys"][rows] == keys]]
    vector: NDArray[np.float64] = known.sum(axis=0, dtype=np.float64)
    return vector


@cache
def _weights() -> dict[str, NDArray[Any]]:
    with np.load(WEIGHTS) as stored:
        tables = {name: stored[name] for name in ("keys", "rows")}
        return {name: stored[name].astype(np.float64) for name in {*stored} - {*tables}} | tables
