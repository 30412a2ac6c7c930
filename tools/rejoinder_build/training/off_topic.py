"""Made-up messages about something else, so that a narrow corpus does not claim every message."""

import random
from collections.abc import Sequence

_GRAMMAR_WORDS, _PLAIN_WORDS = 60, 300  # the commonest of a language
_LENGTH = 10


def off_topic(texts: Sequence[list[int]], everyday: list[int], count: int) -> list[list[int]]:
    """Up to `count` messages whose telling words are ones that no text has.

    Half take their other words from a real text, and half from the language at large.
    """
    used, grammar = {token for text in texts for token in text}, set(everyday[:_GRAMMAR_WORDS])
    unused = [token for token in everyday if token not in used] or everyday

    def stray(like_a_text: bool) -> list[int]:
        if like_a_text:
            frame = random.choice(texts)[:_LENGTH]
            kept = [token in grammar or random.random() < 0.15 for token in frame]
        else:
            frame = random.choices(everyday[:_PLAIN_WORDS], k=random.randrange(4, _LENGTH))
            kept = [random.random() < 0.6 for _ in frame]
        return [t if keep else random.choice(unused) for t, keep in zip(frame, kept, strict=True)]

    strays = (stray(number % 2 == 0) for number in range(count))
    return [tokens for tokens in strays if sum(token not in used for token in tokens) >= 2]
