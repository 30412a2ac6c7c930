"""The calls that clusters are stocked for: those in the logs, and variations on them.

Logs show a small part of what will be asked. Clusters that were stocked for them alone would lack
the best reply to a new wording, to a new topic, and after a change of topic. A variation is a
logged conversation with topical words swapped, some words dropped, and at times another's ending.
"""

import random
import re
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

_SPLICED_SHARE = 0.25  # of variations, which end as another conversation does
_MOST_SWAPPED_SHARE = 0.6  # of a variation's topical words
_DROPPED_SHARE = 0.2  # of all its words
# A word is not topical if it is among a language's commonest, or in this share of conversations.
_GRAMMAR_WORDS = 100
_STOCK_SHARE = 0.2
# New words are drawn from the language's everyday ones by Zipf's law, flattened by an offset.
_EVERYDAY_WORDS = 8000
_ZIPF_OFFSET = 200

# A conversation as its calls: for each, the turns that are new since the one before.
Script = list[list[str]]


class CallVectors(NamedTuple):
    """The context vector at every call of some conversations, and how many calls each has."""

    contexts: Tensor
    lengths: list[int]

    @classmethod
    def of(cls, encoder: ConversationEncoder, scripts: Sequence[Script]) -> Self:
        lengths = [len(script) for script in scripts]
        width = len(encoder.step(encoder.start, "").context)
        contexts = np.empty((sum(lengths), width), np.float32)
        rows = iter(contexts)
        for script in track(scripts, "Encoding conversations"):
            state = encoder.start
            for *earlier, last in script:
                for text in earlier:
                    state = encoder.advance(state, text)
                step = encoder.step(state, last)
                state = step.state
                next(rows)[:] = step.context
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
    for conversation in conversations:
        texts = [normalise(turn.text) for turn in conversation.turns]
        positions_by_speaker = [conversation.call_positions()]
        if not conversation.has_roles:
            positions_by_speaker.append(list(range(2, len(texts), 2)))
        for positions in positions_by_speaker:
            if positions:
                scripts.append([texts[start:end] for start, end in pairwise([0, *positions])])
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
    """Yields variations without end. Within each, a word is always swapped for the same other."""
    counts = Counter(chain.from_iterable(map(_words_in, scripts)))
    everyday = frequent_words(languages, _EVERYDAY_WORDS)
    if not everyday:
        everyday = [word for word, _ in counts.most_common()]
    kept = {word for word, count in counts.items() if count > _STOCK_SHARE * len(scripts)}
    kept.update(everyday[:_GRAMMAR_WORDS])
    topical = everyday[_GRAMMAR_WORDS:] or [""]
    by_zipf = list(accumulate(1 / (rank + _ZIPF_OFFSET) for rank in range(len(topical))))

    while scripts:
        script = random.choice(scripts)
        rate = random.uniform(0, _MOST_SWAPPED_SHARE)
        if random.random() < _SPLICED_SHARE:
            following = random.choice(scripts)
            leaves_at = random.randrange(len(script))
            joins_at = random.randrange(len(following))
            script = script[:leaves_at] + following[joins_at:]
        said = _words_in(script)
        swapped = [word for word in said if word not in kept and random.random() < rate]
        new_words = random.choices(topical, cum_weights=by_zipf, k=len(swapped))
        swaps = dict(zip(swapped, new_words, strict=True))
        swaps |= {word: "" for word in said if random.random() < _DROPPED_SHARE}
        yield [_reworded(call, swaps) for call in script]


def _words_in(script: Script) -> list[str]:
    return list(dict.fromkeys(words(" ".join(chain(*script)))))


def _reworded(texts: list[str], swaps: dict[str, str]) -> list[str]:
    def swapped(word: re.Match[str]) -> str:
        return swaps.get(word[0], word[0])

    return [WORD.sub(swapped, text) for text in texts]
