"""SentencePiece's unigram model, which the multilingual base model has."""

import math
from typing import Any

from rejoinder.text.token_normalizers import Normalizer

WORD_START = "▁"
_UNKNOWN_PENALTY = 10.0  # below the rarest piece's score, as in SentencePiece


class Unigram:
    """Splits each word into the pieces whose scores have the highest sum."""

    def __init__(self, model: dict[str, Any], normalise: Normalizer) -> None:
        self._normalise = normalise
        self._ids = {piece: number for number, (piece, _) in enumerate(model["vocab"])}
        self._scores: list[float] = [score for _, score in model["vocab"]]
        self._longest = max(map(len, self._ids))
        self._unknown: int = model["unk_id"]
        self._unknown_score = min(self._scores) - _UNKNOWN_PENALTY

    def __call__(self, text: str) -> list[int]:
        ids: list[int] = []
        for word in self._normalise(text).split():
            for part in word.removeprefix(WORD_START).split(WORD_START):
                ids += self._split(WORD_START + part)
        return ids

    def quickly(self, text: str) -> list[int]:
        return []

    def _split(self, word: str) -> list[int]:
        # For each prefix of the word: its best score, and the start and id of its last piece.
        totals = [0.0] + [-math.inf] * len(word)
        last_pieces = [(0, self._unknown)] * (len(word) + 1)
        for start in range(len(word)):
            for end in range(start + 1, min(len(word), start + self._longest) + 1):
                piece = self._ids.get(word[start:end])
                if piece is not None:
                    score = self._scores[piece]
                elif end == start + 1:
                    piece = self._unknown
                    score = self._unknown_score
                else:
                    continue
                if totals[start] + score > totals[end]:
                    totals[end] = totals[start] + score
                    last_pieces[end] = start, piece

        backwards: list[int] = []
        end = len(word)
        while end:
            end, piece = last_pieces[end]
            is_more_unknown = piece == self._unknown and backwards[-1:] == [piece]
            if not is_more_unknown:
                backwards.append(piece)
        return backwards[::-1]
