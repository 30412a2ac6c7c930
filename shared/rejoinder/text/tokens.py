"""Text to token ids."""

import re
from functools import lru_cache

from rejoinder.text.word_pieces import splitter_of

# A long turn keeps its opening, which shows what it replies to, and its end, where questions sit.
HEAD_TOKENS = 16
TAIL_TOKENS = 32
MAX_TOKENS = HEAD_TOKENS + TAIL_TOKENS
CHINESE_OR_JAPANESE = "\u3001-\u30ff\u3400-\u9fff"

_UNSPACED = re.compile(f"[{CHINESE_OR_JAPANESE}]")
_LONGEST_CACHED_WORD = 24
_CHARACTERS_PER_TOKEN = 12  # generous: it only spares tokenising what would be cut anyway


class Tokens:
    def __init__(self, definition: bytes) -> None:
        self._split = splitter_of(definition)
        # Tokens never span a space, and looking a word up is far quicker than splitting it.
        self._cached = lru_cache(maxsize=8192)(self._split)

    def __call__(self, normalised: str) -> list[int]:
        """At least one id and at most `MAX_TOKENS`."""
        head = HEAD_TOKENS * _CHARACTERS_PER_TOKEN
        tail = TAIL_TOKENS * _CHARACTERS_PER_TOKEN
        if len(normalised) > head + tail:
            normalised = f"{normalised[:head]} {normalised[-tail:]}"
        ids = self._split.quickly(normalised) or self._word_by_word(normalised)
        if len(ids) > MAX_TOKENS:
            del ids[HEAD_TOKENS:-TAIL_TOKENS]
        return ids or [0]

    def _word_by_word(self, normalised: str) -> list[int]:
        ids: list[int] = []
        # Whole, so that the tokenizer can take out the spaces that such a text may or may not have.
        is_unspaced = not normalised.isascii() and _UNSPACED.search(normalised)
        for word in [normalised] if is_unspaced else normalised.split():
            ids += self._cached(word) if len(word) <= _LONGEST_CACHED_WORD else self._split(word)
        return ids
