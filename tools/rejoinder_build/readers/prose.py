"""Small tests of a line or a cell, by which kinds of file and of column are told apart."""

import re
from collections.abc import Callable, Iterable, Sequence

_QUESTION = re.compile(r"[?？؟][\W_]{0,4}$")
_QUESTION_ENDING = 5  # the most characters that the pattern above can match
# Thai, Japanese and Chinese have no spaces, so a run of their characters counts as several words.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{6}")
_DECIMAL = re.compile(r"-?\d(?:\.\d+(?:[eE]\+\d+)?|[eE]\+\d+)")
_WORD = re.compile(r"(?<!\S)\W?[^\W\d_]")
_CHARACTERS_JUDGED = 200
_MOST_WORDS_OF_A_NAME = 3


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text[-_QUESTION_ENDING:]))


def is_sentence(text: str) -> bool:
    """Whether the text reads as a sentence, and not as a name, a heading, a date or an id."""
    start = text[:_CHARACTERS_JUDGED]
    words = len(_WORD.findall(start))
    if words > _MOST_WORDS_OF_A_NAME or _UNSPACED.search(start):
        return True
    is_ended = text.endswith((".", "!", "。", "！")) or is_question(text)
    return words > 0 and is_ended


def plain_number(text: str) -> str:
    """A desk's numeric code as `1`, though pandas or a spreadsheet saved `1.0` or `1.00E+00`."""
    return f"{float(text):g}" if _DECIMAL.fullmatch(text) else text


def how_many(test: Callable[[str], object], texts: Iterable[str]) -> int:
    return sum(1 for text in texts if test(text))


def mostly(test: Callable[[str], object], texts: Sequence[str]) -> bool:
    """Whether more than half of the texts pass the test."""
    return how_many(test, texts) > len(texts) / 2
