"""Made-up rewordings of messages, so that one unfamiliar word does not throw the encoder."""

import random
from collections.abc import Sequence

import torch.nn.functional as F

from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.training.neighbours import nearest

_EACH = 12
_SIMILAR = 6
_GRAMMAR_WORDS = 100  # these are never swapped: "yes" is very like "no"
_SWAPPED, _LOST, _ECHOED = 0.25, 0.08, 0.5


def reworded(
    said: Sequence[tuple[list[int], list[int]]], lexicon: Lexicon
) -> list[list[list[int]]]:
    """For each assistant turn and the user's answer to it, copies of that answer.

    Some tokens are swapped for like ones or lost, and a few are put in: any word, or an echo of
    the question, as "No" becomes "No, don't cancel it".
    """
    texts = [text for _, text in said]
    if not texts:
        return []
    everyday = lexicon.everyday_tokens()
    used = sorted({token for text in texts for token in text} - set(everyday[:_GRAMMAR_WORDS]))
    unit = F.normalize(lexicon.embeddings(), dim=-1)
    rows = nearest(unit[used], unit, _SIMILAR + 1)[1][:, 1:].tolist() if used else []
    similar = dict(zip(used, rows, strict=True))

    def reword(question: list[int], text: list[int]) -> list[int]:
        kept = [t for t in text if t not in similar or random.random() > _LOST] or text
        tokens = [
            random.choice(similar[t]) if similar.get(t) and random.random() < _SWAPPED else t
            for t in kept
        ]
        if random.random() < 0.5:
            # Common words come up most, as they do in what people add.
            tokens.insert(
                random.randint(0, len(tokens)), everyday[int(len(everyday) * random.random() ** 2)]
            )
        if question and random.random() < _ECHOED:
            start = random.randrange(len(question) // 2, len(question))
            tokens += question[start:-1][: random.randint(1, 3)]
        return tokens

    return [[reword(*pair) for _ in range(_EACH)] for pair in said]
