"""What an agent has typed so far, and how a reply goes on from it."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from rejoinder.lazy import cached_property
from rejoinder.memos import memo_key, memoised
from rejoinder.text.normalising import normalise, words
from rejoinder.text.splitting import cut_at, sentence_starts, split_sentences

_READ_SENTENCES = 12  # the last ones, which bounds the work on a long draft
_BRIEF_WORDS = 2
_LINE_START = re.compile(r"(?<=\n)(?=[^\n])")
_UNSPACED_MARKS = "。！？"


class Draft:
    def __init__(self, text: str) -> None:
        self.text = text
        self.is_empty = not text.strip()
        self._starts = _starts_in(text)[-_READ_SENTENCES:]
        sentences = cut_at(text, self._starts)
        # The sentence that the agent is in the middle of, if any.
        self.begun = "" if _is_over(sentences[-1]) else sentences.pop()
        self.finished = [sentence.strip() for sentence in sentences if sentence.strip()]

    @cached_property
    def tails(self) -> list[str]:
        """The draft from each sentence on, longest first. A reply may have begun at any of them."""
        tails = (as_typed(self.text[start:]) for start in dict.fromkeys([0, *self._starts]))
        return [tail for tail in tails if tail]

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
        for tail in self.tails:
            if normalise(reply).startswith(tail):
                return len(tail.rstrip())
        return 0

    def is_repeated_by(self, reply: str) -> bool:
        """Whether it has a sentence that the draft has. "Thanks." may come again with more."""
        return bool(self.finished) and not self._wordings.isdisjoint(_telling_wordings(reply))

    @cached_property
    def _wordings(self) -> set[int]:
        return {_wording_of(sentence).key for sentence in self.finished}


def as_typed(text: str) -> str:
    """Normalised, but a space at the end counts: "Thank " is not the start of "Thanks"."""
    folded = normalise(text)
    return f"{folded} " if folded and text[-1].isspace() else folded


def rest_after(typed: str, reply: str) -> str:
    """What a reply adds to its start, given `as_typed`. Nothing, if it does not start so."""
    if not normalise(reply).startswith(typed):
        return ""
    end = len(typed)
    if reply[:end].lower() != typed or not reply.isascii():
        # Normalising has changed the length, so the offset has to be searched for.
        end = bisect_left(range(len(reply)), end, key=lambda end: len(as_typed(reply[:end])))
    rest = reply[end:].lstrip() if typed.endswith(" ") else reply[end:]
    return rest if rest.strip() else ""


def ends_sentence(text: str) -> bool:
    """Whether another sentence could start after it."""
    closed = text.rstrip()
    return sentence_starts(f"{closed} A")[-1] > len(closed)


def _starts_in(text: str) -> list[int]:
    """In a draft, a new line starts a sentence too."""
    starts = sentence_starts(text)
    if "\n" not in text:
        return starts
    line_starts = [line.start() for line in _LINE_START.finditer(text)]
    return sorted({*starts, *line_starts})


def _is_over(sentence: str) -> bool:
    has_no_word = not any(map(str.isalnum, sentence))
    return has_no_word or sentence.endswith("\n") or ends_sentence(sentence)


class _Wording(NamedTuple):
    key: int  # the same for sentences that have the same words
    is_brief: bool


@memoised(2048)
def _wording_of(sentence: str) -> _Wording:
    said = words(normalise(sentence))
    return _Wording(memo_key(tuple(said)), len(said) <= _BRIEF_WORDS)


@memoised(2048)
def _telling_wordings(reply: str) -> list[int]:
    """The keys of a reply's sentences, without the brief ones unless it has no others."""
    wordings = [_wording_of(sentence) for sentence in split_sentences(reply)]
    telling = [wording for wording in wordings if not wording.is_brief]
    return [wording.key for wording in telling or wordings]
