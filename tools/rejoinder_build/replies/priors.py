"""What is added to a reply's cosine, whatever the conversation.

In-batch negatives teach an encoder to discount likely replies, and a prior puts that back. It is
zero for a typical reply, which is also what one that is added live gets.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from statistics import geometric_mean, median

from rejoinder.text.normalising import normalise, words

POPULARITY_WEIGHT = 0.025
_WORDING_WEIGHT = 0.006


def popularity_priors(times_sent: Sequence[int]) -> list[float]:
    counts = [1 + times for times in times_sent]
    typical = median(counts or [1])
    return [POPULARITY_WEIGHT * math.log(count / typical) for count in counts]


def wording_priors(texts: Sequence[str]) -> list[float]:
    """The priors of replies that are kept as written, nearly all of which were sent once.

    Such a reply is as likely to be wanted again as its rarest pair of words, which is often a
    name, a number or a typo that belongs to its own conversation.
    """
    counts = Counter(chain.from_iterable(map(_word_pairs, texts)))
    rarest = []
    for text in texts:
        rarest.append(min(counts[pair] for pair in _word_pairs(text)))
    typical = geometric_mean(rarest or [1])  # the median would mostly be 1, the lowest count
    return [_WORDING_WEIGHT * math.log(count / typical) for count in rarest]


def _word_pairs(text: str) -> Iterator[tuple[str, str]]:
    return pairwise(["", *words(normalise(text)), ""])
