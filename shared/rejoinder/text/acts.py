"""What one sentence does, such as asking or refusing, in any of 17 languages.

The network is the same for every release. `rejoinder_build.training.acts` makes its weights.
"""

from collections.abc import Set
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from rejoinder.memos import memoised
from rejoinder.text.classifier import Classifier
from rejoinder.text.normalising import normalise

Act = Literal[
    "asks",  # with or without a question mark
    "agrees",
    "refuses",
    "failed",  # advice or an attempt did not work, or was tried already
    "courtesy",  # greets, thanks, nudges or signs off, and says nothing else
    "automatic",  # written by a machine
    "follows_up",  # a question whose subject is in an earlier turn
    "negated",
    "done",  # an agent states or promises that an action or a look-up succeeded
]
# "No, thanks" and "I don't want that" decline. "That didn't help" complains.
Objection = Literal["declines", "complains"]
ACTS: tuple[Act, ...] = get_args(Act)

WEIGHTS = Path(__file__).with_name("acts.npz")
WINDOW = 5  # tokens that a filter sees
TOKEN = 24
FILTERS = 192
HIDDEN = 64
_READ_CHARACTERS = 600


@memoised(2048)
def acts_of(normalised: str) -> frozenset[Act]:
    """The acts of one sentence or short message."""
    if not normalised:
        return frozenset()
    if len(normalised) > _READ_CHARACTERS:
        half = _READ_CHARACTERS // 2
        # The middle goes unread, and may be more than polite.
        return acts_of(normalised[:half] + normalised[-half:]) - {"courtesy"}
    is_present = [logit > 0 for logit in _classifier().logits(normalised)]
    return frozenset(compress(ACTS, is_present))


def does(act: Act, text: str) -> bool:
    """Whether a text, as it was written, has this act."""
    return act in acts_of(normalise(text))


def objection_in(acts: Set[Act]) -> Objection | None:
    if "failed" in acts:
        return "complains"
    return "declines" if "refuses" in acts else None


@cache
def _classifier() -> Classifier:
    with np.load(WEIGHTS) as stored:
        weights = dict(stored)
    # The file has a floor for each unit, and max(x, floor) is relu(x - floor) + floor.
    hidden = weights["hidden"].T
    output = weights["output"].T
    layers = {
        "hidden": hidden,
        "output": output,
        "filter_biases": -weights["filter_floors"],
        "hidden_biases": weights["filter_floors"] @ hidden - weights["hidden_floors"],
        "output_biases": weights["hidden_floors"] @ output - weights["bars"],
    }
    return Classifier(weights | layers)
