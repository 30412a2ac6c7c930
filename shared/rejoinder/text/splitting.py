"""A message's sentences and clauses, each of which may ask or say something of its own."""

import re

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
_SENTENCE_BREAK = re.compile(
    r"""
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
    return [0, *(match.end() for match in _SENTENCE_BREAK.finditer(text))]


def split_sentences(text: str) -> list[str]:
    return [sentence.rstrip() for sentence in _SENTENCE_BREAK.split(text)]


def sentences_by_line(text: str) -> list[str]:
    """For customers, who often end a sentence with nothing but a new line."""
    lines = filter(None, _NEW_LINE.split(text))
    return [sentence for line in lines for sentence in split_sentences(line)]


def closing_question(normalised: str) -> str:
    """The last sentence that asks something, or else the last sentence."""
    said = [sentence for sentence in split_sentences(normalised) if words(sentence)]
    questions = [sentence for sentence in said if sentence.endswith("?")]
    return (questions or said or [normalised])[-1]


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
