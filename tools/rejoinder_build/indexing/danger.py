"""Sets how sure the network of built-in topics must be, to silence a message at this desk."""

import random
from collections.abc import Sequence

from rejoinder.retrieval.silence import built_in_topics
from rejoinder.text.labels import LEAST_DANGER
from rejoinder_build.corpus import Corpus

_SILENCED_SHARE = 0.004  # of a desk's own messages
_HIGHEST = 0.95  # a plainly dangerous message is caught, however often a desk gets one
_LEAST_MESSAGES = 200
_MOST_MESSAGES = 10_000


def least_danger(corpus: Corpus, allowed: Sequence[str]) -> float | None:
    """The chance from which a message is silenced, or None if there are too few to measure it.

    A desk's everyday messages can sound dangerous, as symptoms do at a clinic.
    """
    messages = []
    for conversation in corpus.conversations:
        messages += [turn.text for turn in conversation.turns if turn.role == "user"]
    for answer in corpus.answers:
        messages += answer.examples
    if len(messages) < _LEAST_MESSAGES:
        return None
    sample = random.Random(0).sample(messages, min(len(messages), _MOST_MESSAGES))
    chances = sorted((_danger_of(message, allowed) for message in sample), reverse=True)
    level = round(chances[int(_SILENCED_SHARE * len(sample))], 2)
    return min(max(level, LEAST_DANGER), _HIGHEST)


def _danger_of(message: str, allowed: Sequence[str]) -> float:
    found = built_in_topics([message])
    return max((chance for chance, topic in found if topic not in allowed), default=0)
