"""What one sentence does, in any of the languages that a small trained network has seen.

A token is the sum of the rows for itself and for its runs of letters. Filters slide over a few
tokens at a time, each keeps its strongest response, and two layers turn those into acts.
kernels/acts.c runs it, and `rejoinder_build.training.acts` makes the weights.
"""

import re
from collections.abc import Set
from ctypes import addressof
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, get_args
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from rejoinder.kernels import ActsLayout, quick
from rejoinder.text.normalising import LETTER, normalise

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
TOKEN, FILTERS, HIDDEN = 24, 192, 64
EDGE = " "  # the token before and after a text
_LONGEST = 600  # characters that are read
# A word with its apostrophes, a placeholder, any other word, or a lone character.
_TOKEN = re.compile(rf"[a-z']{{1,24}}(?!\w)|\{{+ ?[\w.-]{{1,40}} ?\}}+|{LETTER}{{1,24}}|\S")


def acts_of(text: str) -> frozenset[Act]:
    """Of one normalised sentence or short message."""
    if not text:
        return frozenset()
    if len(text) > _LONGEST:  # what goes unread may be more than polite
        return acts_of(text[: _LONGEST // 2] + text[-_LONGEST // 2 :]) - {"courtesy"}
    # Held here, since threads that start together each make one, and the cache keeps only one.
    network, tokens = _network(), tokens_of(text)
    vectors = b"".join(map(_vector, tokens))
    return _acts_in(quick.read_acts(addressof(network), vectors, len(tokens)))


def does(act: Act, text: str) -> bool:
    """Of a text as it was written."""
    return act in acts_of(normalise(text))


def objection_in(acts: Set[Act]) -> Objection | None:
    return "complains" if "failed" in acts else "declines" if "refuses" in acts else None


def tokens_of(text: str) -> list[str]:
    return [EDGE, EDGE, *_TOKEN.findall(text), EDGE, EDGE]


def keys_of(token: str) -> list[int]:
    """The hash of the whole token, and then those of its runs of three to five letters."""
    is_value = token[0] == "{" or any(map(str.isdecimal, token))
    word = "<0>" if is_value else "<" + token.replace("'", "") + ">"
    runs = [
        word[at : at + n] for n in (3, 4, 5) if n < len(word) for at in range(len(word) - n + 1)
    ]
    return [crc32(each.encode(errors="replace")) for each in (word, *runs)]


@lru_cache(maxsize=8192)
def _vector(token: str) -> bytes:
    weights, keys = _weights(), np.array(keys_of(token), np.uint32)
    rows = weights["keys"].searchsorted(keys) % len(weights["keys"])
    known = weights["rows"][rows[weights["keys"][rows] == keys]]
    vector: NDArray[np.int16] = known.sum(axis=0, dtype=np.int16)
    return vector.tobytes()


@cache
def _acts_in(bits: int) -> frozenset[Act]:
    return frozenset(act for place, act in enumerate(ACTS) if bits >> place & 1)


@cache
def _weights() -> dict[str, NDArray[Any]]:
    with np.load(WEIGHTS) as stored:
        return {**stored, "filters": stored["filters"].T.astype(np.int16, order="C")}


@cache
def _network() -> ActsLayout:
    return ActsLayout(_weights())
