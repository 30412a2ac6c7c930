"""A message's sentences and clauses, each of which may ask or say something of its own."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise

from rejoinder.text.normalising import words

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
_SHORTEST_UNSPACED_CLAUSE = 3
_SENTENCE_BREAK = re.compile(
    r"""
    [.!?؟।。！？]  # first, so that the search skips quickly to the next mark
    (?: (?<=\.)
        (?<!\b[A-Z]\.) (?<!^\d\.)                       # an initial, or a step's number
        (?<!\b(?i:mr|ms|dr|st|jr|sr)\.) (?<!\b(?i:mrs)\.)
        (?: (?<!\b[a-z]\.)(?<![.\s]\.) \s++ | \s++(?![a-z]) )  # but not "5 p.m. today"
      | (?<=[!?؟।]) \s++
      | (?<=[。！？]) \s*+
      | (?<=[!?]) (?=[\u3040-\u9fff])
    )
    (?=[^\s!?。！？])
    """,
    re.MULTILINE | re.VERBOSE,
)


def sentence_starts(text: str) -> list[int]:
    """A line break alone ends no sentence, so a salutation stays with what follows it."""
    starts = [0]
    for match in _SENTENCE_BREAK.finditer(text):
        starts.append(match.end())
    return starts


def split_sentences(text: str) -> list[str]:
    return [sentence.rstrip() for sentence in cut_at(text, sentence_starts(text))]


def cut_at(text: str, starts: Sequence[int]) -> list[str]:
    """The pieces of a text that begin at these ascending offsets."""
    return [text[start:end] for start, end in pairwise([*starts, len(text)])]


def sentences_by_line(text: str) -> list[str]:
    """For customers, who often end a sentence with nothing but a new line."""
    sentences = []
    for line in _NEW_LINE.split(text):
        if line:
            sentences += split_sentences(line)
    return sentences


def closing_question(normalised: str) -> str:
    """The last sentence that asks something, or else the last sentence."""
    said = [sentence for sentence in split_sentences(normalised) if words(sentence)]
    questions = [sentence for sentence in said if sentence.endswith("?")]
    return (questions or said or [normalised])[-1]


def clauses_of(sentence: str, without_joints: bool = False) -> list[str]:
    """The clauses of a normalised sentence. One that does not divide has none."""
    pieces = _JOINT.split(sentence)
    if without_joints:
        pieces = list(chain.from_iterable(map(_NEW_SUBJECT.split, pieces)))
    if len(pieces) == 1:
        return []
    return [piece for piece in pieces if _is_clause(piece)]


def _is_clause(piece: str) -> bool:
    is_unspaced_script = piece[:1] > "\u0e00"
    if is_unspaced_script:
        return len(piece) >= _SHORTEST_UNSPACED_CLAUSE
    return len(piece) >= _SHORTEST_CLAUSE and " " in piece
