"""Made-up messages about something else, so that a narrow corpus does not claim every message."""

import random
from collections.abc import Sequence
from itertools import chain

# Counts of a language's commonest tokens.
_GRAMMAR_WORDS = 60  # these always stay, in a message that is made from a real text
_PLAIN_WORDS = 300  # the other messages are made from these
# The chances that a token stays, and is not replaced by one that no text has.
_KEPT_FROM_TEXT = 0.15
_KEPT_FROM_LANGUAGE = 0.6
_LEAST_TOKENS = 4
_MOST_TOKENS = 10
_LEAST_UNUSED_TOKENS = 2


def off_topic(texts: Sequence[list[int]], everyday: list[int], count: int) -> list[list[int]]:
    """Up to `count` messages whose topical words are ones that no text has.

    Half take their other words from a real text, and half from the language at large.
    """
    used = set(chain.from_iterable(texts))
    unused = [token for token in everyday if token not in used] or everyday
    grammar = set(everyday[:_GRAMMAR_WORDS])
    strays = []
    for number in range(count):
        if number % 2 == 0:
            tokens = random.choice(texts)[:_MOST_TOKENS]
            kept = [token in grammar or random.random() < _KEPT_FROM_TEXT for token in tokens]
        else:
            length = random.randrange(_LEAST_TOKENS, _MOST_TOKENS)
            tokens = random.choices(everyday[:_PLAIN_WORDS], k=length)
            kept = [random.random() < _KEPT_FROM_LANGUAGE for _ in tokens]
        for place, is_kept in enumerate(kept):
            if not is_kept:
                tokens[place] = random.choice(unused)
        if sum(token not in used for token in tokens) >= _LEAST_UNUSED_TOKENS:
            strays.append(tokens)
    return strays
