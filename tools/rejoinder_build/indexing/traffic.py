"""The calls that clusters are stocked for: those in the logs, and variations on them.

Logs show a small part of what will be asked. Clusters that were stocked for them alone would lack
the best reply to a new wording, to a new topic, and after a change of topic.
"""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from rejoinder.models.encoders import ConversationEncoder
from rejoinder.text.normalising import WORD, normalise, words
from rejoinder_build.corpus import Conversation
from rejoinder_build.progress import track
from rejoinder_build.vocabulary import Codes, frequent_words

_SPLICED = 0.25  # the share of variations that go on as another conversation does
_MOST_SWAPPED = 0.6  # of a variation's topical words
_DROPPED = 0.2  # of all its words
# These are not topical: the language's commonest words, and any in this share of conversations.
_GRAMMAR_WORDS, _STOCK_SHARE = 100, 0.2
_EVERYDAY_WORDS = 8000

# A conversation as its calls: for each, the turns that are new since the one before.
Script = list[list[str]]


class CallVectors(NamedTuple):
    """The context vector at every call of some conversations, and how many calls each has."""

    contexts: Tensor
    lengths: list[int]

    @classmethod
    def of(cls, encoder: ConversationEncoder, scripts: Sequence[Script]) -> Self:
        lengths = [*map(len, scripts)]
        contexts = np.empty(
            (sum(lengths), len(encoder.step(encoder.start, "").context)), np.float32
        )
        rows = iter(contexts)
        for script in track(scripts, "Encoding conversations"):
            state = encoder.start
            for *earlier, last in script:
                for text in earlier:
                    state = encoder.advance(state, text)
                state, context, *_ = encoder.step(state, last)
                next(rows)[:] = context
        return cls(torch.from_numpy(contexts), lengths)

    def last(self, conversations: int) -> Self:
        lengths = self.lengths[-conversations:]
        return type(self)(self.contexts[-sum(lengths) :], lengths)

    def conversations(self) -> Tensor:
        """The number of each call's conversation."""
        return torch.repeat_interleave(torch.tensor(self.lengths))


def scripts_of(conversations: Iterable[Conversation]) -> list[Script]:
    """Where no roles are named, either speaker may be the one who wants a reply."""
    scripts = []
    for each in conversations:
        texts = [normalise(turn.text) for turn in each.turns]
        others = [] if each.has_roles else range(2, len(texts), 2)
        for ends in filter(None, (each.call_positions(), others)):
            scripts.append([texts[start:end] for start, end in pairwise([0, *ends])])
    return scripts


def up_to(calls: int, scripts: Iterable[Script]) -> list[Script]:
    """The first few, with about this many calls between them."""
    taken = []
    for script in scripts:
        if calls <= 0:
            break
        taken.append(script)
        calls -= len(script)
    return taken


def variations(scripts: Sequence[Script], languages: Codes) -> Iterator[Script]:
    """Endless. Within one of them, a word is always swapped for the same other."""
    counts = Counter(word for script in scripts for word in _words_in(script))
    everyday = frequent_words(languages, _EVERYDAY_WORDS) or [w for w, _ in counts.most_common()]
    kept = {w for w, count in counts.items() if count > _STOCK_SHARE * len(scripts)}
    kept.update(everyday[:_GRAMMAR_WORDS])
    others = everyday[_GRAMMAR_WORDS:] or [""]
    by_zipf = list(accumulate(1 / (rank + 2 * _GRAMMAR_WORDS) for rank in range(len(others))))

    while scripts:
        script, rate = random.choice(scripts), random.uniform(0, _MOST_SWAPPED)
        if random.random() < _SPLICED:
            following = random.choice(scripts)
            leaves, joins = (random.randrange(len(each)) for each in (script, following))
            script = script[:leaves] + following[joins:]
        said = _words_in(script)
        swapped = [word for word in said if word not in kept and random.random() < rate]
        new = random.choices(others, cum_weights=by_zipf, k=len(swapped))
        dropped = {word: "" for word in said if random.random() < _DROPPED}
        yield _reworded(script, dict(zip(swapped, new, strict=True)) | dropped)


def _words_in(script: Script) -> list[str]:
    return list(dict.fromkeys(words(" ".join(chain(*script)))))


def _reworded(script: Script, swaps: dict[str, str]) -> Script:
    return [
        [WORD.sub(lambda word: swaps.get(word[0], word[0]), text) for text in call]
        for call in script
    ]
