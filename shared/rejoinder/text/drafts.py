"""What an agent has typed so far, and how a reply goes on from it."""

import re
from bisect import bisect_left
from collections.abc import Iterable

from rejoinder.lazy import cached_property
from rejoinder.text.normalising import normalise, words
from rejoinder.text.splitting import sentence_starts, split_sentences

_READ_SENTENCES = 12  # the last ones, which bounds the work on a long draft
_BRIEF_WORDS = 2
_LINE_START = re.compile(r"(?<=\n)(?=[^\n])")
_UNSPACED_MARKS = "。！？"


class Draft:
    def __init__(self, text: str) -> None:
        self.text = text
        self.is_empty = not text.strip()
        starts = {*sentence_starts(text), *(line.start() for line in _LINE_START.finditer(text))}
        offsets = sorted(starts)[-_READ_SENTENCES:]
        ends = [*offsets[1:], len(text)]
        sentences = [text[start:end] for start, end in zip(offsets, ends, strict=True)]
        # The sentence that the agent is in the middle of, if any.
        self.begun = "" if _is_over(sentences[-1]) else sentences.pop()
        self.finished = [sentence.strip() for sentence in sentences if sentence.strip()]
        # A reply can span sentences, so the agent may have begun it at any of them. Longest first.
        tails = (as_typed(text[start:]) for start in dict.fromkeys([0, *offsets]))
        self.tails = [tail for tail in tails if tail]

    def completed_by(self, reply: str, entries: Iterable[int] = (0,)) -> str | None:
        """The draft with the rest of a reply that it has begun, at one of these offsets."""
        for entry in entries:
            for tail in self.tails:
                if rest := rest_after(tail, reply[entry:]):
                    return self.text + rest
        return None

    def followed_by(self, reply: str, gap: str = " ") -> str:
        """The draft with a reply that starts afresh. `gap` parts them, unless something does."""
        if self.is_empty or self.text[-1].isspace():
            return self.text + reply
        if self.text[-1] in _UNSPACED_MARKS:
            return self.text + gap.strip(" ") + reply
        return self.text + (gap or " ") + reply

    def going_on_with(self, reply: str) -> str:
        return self.completed_by(reply) or self.followed_by(reply)

    def overlap(self, reply: str) -> int:
        """How many characters of a reply's start the agent has typed."""
        folded = normalise(reply)
        return next((len(tail.rstrip()) for tail in self.tails if folded.startswith(tail)), 0)

    def is_repeated_by(self, reply: str) -> bool:
        """Whether it has a sentence that the draft has. "Thanks." may come again with more."""
        if not self.finished:
            return False
        own = [_wording(sentence) for sentence in split_sentences(reply)]
        telling = [sentence for sentence in own if len(sentence) > _BRIEF_WORDS]
        return not self._wordings.isdisjoint(telling or own)

    @cached_property
    def _wordings(self) -> set[tuple[str, ...]]:
        return set(map(_wording, self.finished))


def as_typed(text: str) -> str:
    """Normalised, but a space at the end counts: "Thank " is not the start of "Thanks"."""
    folded = normalise(text)
    return f"{folded} " if folded and text[-1].isspace() else folded


def rest_after(typed: str, reply: str) -> str:
    """What a reply adds to its start, given `as_typed`. Nothing, if it does not start so."""
    if not normalise(reply).startswith(typed):
        return ""
    # Normalising changes lengths, so the offset has to be searched for.
    end = bisect_left(range(len(reply)), len(typed), key=lambda end: len(as_typed(reply[:end])))
    rest = reply[end:].lstrip() if typed.endswith(" ") else reply[end:]
    return rest if rest.strip() else ""


def ends_sentence(text: str) -> bool:
    """Whether another sentence could start after it."""
    closed = text.rstrip()
    return sentence_starts(f"{closed} A")[-1] > len(closed)


def _is_over(sentence: str) -> bool:
    has_no_word = not any(map(str.isalnum, sentence))
    return has_no_word or sentence.endswith("\n") or ends_sentence(sentence)


def _wording(sentence: str) -> tuple[str, ...]:
    return tuple(words(normalise(sentence)))
