"""A message's sentences and clauses, each of which may ask or say something of its own."""

import re

from rejoinder.text.normalising import sentences

# Lower case after a long line goes on with its sentence: mail programs wrap long lines.
_NEW_LINE = re.compile(r"\n(?:(?![a-z])|(?<![^\n]{50}\n))")
_JOINT = re.compile(
    r"(?:[,;:] |(?<![\x00-\x7f])[,;]| [-\u2013\u2014] "
    r"| (?:and|or|but|so|because|otherwise|also|plus) )"
    r"(?:(?:and|or|but|so|else|also) )*+"
)
# Without punctuation, a new clause shows by its subject.
_NEW_SUBJECT = re.compile(r" (?=i(?:'m|'ll| am| will| want| have) )")
_SHORTEST_CLAUSE = 8  # characters, with a space among them


def sentences_of(text: str) -> list[str]:
    """Of a text that still has its letter case and its line breaks."""
    return [sentence for line in _NEW_LINE.split(text) for sentence in sentences(line)]


def clauses_of(sentence: str, without_joints: bool = False) -> list[str]:
    """Of a normalised sentence. One that does not divide has none."""
    pieces = _JOINT.split(sentence)
    if without_joints:
        pieces = [clause for piece in pieces for clause in _NEW_SUBJECT.split(piece)]
    if len(pieces) == 1:
        return []
    return [p for p in pieces if (len(p) >= _SHORTEST_CLAUSE and " " in p) or _is_unspaced(p)]


def _is_unspaced(piece: str) -> bool:
    return len(piece) > 2 and piece[0] > "\u0e00"
