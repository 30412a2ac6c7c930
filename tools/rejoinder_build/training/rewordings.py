"""Made-up rewordings of messages, so that the encoder copes with an unfamiliar word."""

import random
from collections.abc import Sequence
from itertools import chain

from rejoinder_build.training.lexicon import Lexicon, similar_tokens

_COPIES = 12
_SIMILAR_TOKENS = 6
_GRAMMAR_WORDS = 100  # these are never swapped or dropped, since "yes" is very like "no"
# The shares of tokens that are changed in each way.
_SWAPPED_SHARE = 0.25
_DROPPED_SHARE = 0.08
# The shares of copies that gain an everyday word, and that gain a few words of the question.
_PADDED_SHARE = 0.5
_ECHOED_SHARE = 0.5
_MOST_ECHOED_TOKENS = 3


def reworded(
    said: Sequence[tuple[list[int], list[int]]], lexicon: Lexicon
) -> list[list[list[int]]]:
    """For each assistant turn and the user's answer to it, copies of that answer.

    Some tokens are swapped for like ones or lost, and a few are put in: any word, or an echo of
    the question, as "No" becomes "No, don't cancel it".
    """
    if not said:
        return []
    everyday = lexicon.everyday_tokens()
    used = set(chain.from_iterable(text for _, text in said))
    changeable = sorted(used.difference(everyday[:_GRAMMAR_WORDS]))
    similar = similar_tokens(lexicon, changeable, _SIMILAR_TOKENS)

    def reword(question: list[int], text: list[int]) -> list[int]:
        kept = [token for token in text if token not in similar or random.random() > _DROPPED_SHARE]
        tokens = kept or list(text)
        for place, token in enumerate(tokens):
            if similar.get(token) and random.random() < _SWAPPED_SHARE:
                tokens[place] = random.choice(similar[token])
        if random.random() < _PADDED_SHARE:
            place = random.randint(0, len(tokens))
            rank = int(len(everyday) * random.random() ** 2)  # people mostly add common words
            tokens.insert(place, everyday[rank])
        if question and random.random() < _ECHOED_SHARE:
            start = random.randrange(len(question) // 2, len(question))
            tokens += question[start:-1][: random.randint(1, _MOST_ECHOED_TOKENS)]
        return tokens

    copies = []
    for question, text in said:
        copies.append([reword(question, text) for _ in range(_COPIES)])
    return copies
