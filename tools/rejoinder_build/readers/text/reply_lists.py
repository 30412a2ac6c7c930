"""Reads a list of approved replies, one a line.

Any text has lines, so the file is refused if it shows a sign of being a chat, an FAQ, a table or a
document. A chat with no names or times cannot be told from a list.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from rejoinder.errors import InputError
from rejoinder_build.corpus import Answer, FileLine
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.prose import how_many, is_question, is_sentence
from rejoinder_build.readers.speakers import usual_role


class _TextLine(NamedTuple):
    text: str
    source: FileLine


class _OtherKind(NamedTuple):
    name: str
    remedy: str


_CHAT = _OtherKind("a chat", "save it as a table with conversation, speaker and text columns")
_FAQ = _OtherKind("questions and answers", "start each question with Q: and each answer with A:")
_DOCUMENT = _OtherKind(
    "a document", "put its questions and answers in a table with those two columns"
)
_DATA = _OtherKind("a table or other data", "save it as .csv, with a header")

_LINES_JUDGED = 5000

# The share of the lines that must show each sign for it to count.
_ROLE_SHARE = 0.05
_STAMP_SHARE = 0.2
_LABEL_SHARE = 0.4
_NAME_SHARE = 0.25
_ITEM_SHARE = 0.2
_FIELD_SHARE = 0.5
_PAIR_SHARE = 0.6
_PARAGRAPH_SHARE = 1 / 3
_LAYOUT_SHARE = 1 / 8  # for wrapped lines, and for titles

_MOST_LABEL_WORDS = 3
_LEAST_NAMES = 3
_DISTINCT_SHARE = 2 / 3  # Short lines are taken for speakers' names if no more of them differ.
_ANSWERED_SHARE = 0.9  # In an FAQ, this share of the questions has a statement below it.
_CUSTOMER_SHARE = 0.25  # More questions than this in a customer's words also show an FAQ.
_MOST_PAIRS_BY_CHANCE = 4  # A list may have this many questions that alternate with statements.
_PARAGRAPH = 100  # A line with more characters is a paragraph.
_MARGIN_PERCENTILE = 95  # The margin is this percentile of the lines' lengths.
# A wrapped line is longer than this many characters, and than this share of the margin.
_WRAPPED_AT = 50
_NEAR_MARGIN = 0.8

_LABEL = re.compile(
    r"[\W_]{0,2}(\w[^:：.!?,]{0,30}?)[*_ ]{0,2}(?::(?:[*_]{0,2}\s|$)|：|[]>] | [-–] )"
)
_STAMP = re.compile(
    r"\W{0,3}(?:\d{1,4}[./-]\d\d?[./-]\d{1,4}|\d\d?:\d\d)"  # at the start of a line
    r"|(?:[^\s.!?]+ +){1,3}[\[(]\d[^])]*:\d\d[^])]*[])]"  # in brackets after a name
    r"|(?:[A-Z][^\s.!?]* +){1,3}[-–—|, ]*\d[\d ,./-]*:\d\d[\d: ]*(?:[AaPp][Mm])?$"  # after a name
)
_MAIL_HEADER = re.compile(r"(?:From|To|Subject|Date|Sent): ")
_MARKUP = re.compile(r"#{1,6} \S|[-=_*~]{3,}$|```|<[!?]|<(?:html|body|div|p|h\d|li)\b|\{\\rtf")
_ITEM = re.compile(r"[-*•] |\d+(?:\.\d+)*[.)] |\d+(?:\.\d+)+ ")
_FIELDS = re.compile(
    r"\t|\||=>|::|\w[,;]\"|[^\s\d][,;][^\s\d]|\?[,;]|\d[,;][^\W\d]|^\W*$|^[\d\W]{6}"
)
_AGENT_ASKS = re.compile(
    r"(?i)\b(?:help|assist|else|please|your|shall|(?:would|could) you|you (?:like|want|need))\b"
)
_CUSTOMER_ASKS = re.compile(r"\b(?:I|[Mm]y)\b")


def read_reply_list(file: InputFile) -> Iterator[Answer]:
    judged = islice(file.lines(), _LINES_JUDGED)
    lines = [_TextLine(line.strip(), source) for line, source in judged]
    for kind, signs in _signs(lines):
        if signs:
            raise InputError(
                f"{signs[0].source}: this looks like {kind.name}, and not a list of replies; "
                f"{kind.remedy}. "
                "If each line is a reply, save the file as .csv, under the header `answer`"
            )
    file.summary.kind = "list of replies"
    return (Answer(line.strip(), source) for line, source in file.lines())


def _signs(lines: list[_TextLine]) -> Iterator[tuple[_OtherKind, list[_TextLine]]]:
    """What else the file may be, each with the lines that show it, if there are enough."""

    def matching(
        test: Callable[[str], object], share: float = 0, least: int = 2
    ) -> list[_TextLine]:
        found = [line for line in lines if test(line.text)]
        return found if len(found) >= max(least, share * len(lines)) else []

    yield _DOCUMENT, matching(_MAIL_HEADER.match)
    yield _CHAT, matching(_names_a_role, _ROLE_SHARE)
    yield _CHAT, matching(_has_timestamp, _STAMP_SHARE, least=min(2, len(lines)))
    yield _CHAT, matching(_label, _LABEL_SHARE)
    yield _CHAT, _names_on_their_own(lines)
    yield _DOCUMENT, matching(_MARKUP.match, least=1)
    yield _DOCUMENT, matching(_ITEM.match, _ITEM_SHARE)
    yield _DATA, matching(_FIELDS.search, _FIELD_SHARE, least=1)
    yield _FAQ, matching(_is_question_and_answer, _PAIR_SHARE)
    yield _FAQ, _answered_questions(lines)
    yield _DOCUMENT, _wrapped(lines)
    yield _DOCUMENT, _titles(lines)


def _label(text: str) -> str | None:
    """The few words before a colon or the like, which may be a speaker's name."""
    label = _LABEL.match(text)
    if label and len(label[1].split(" ")) <= _MOST_LABEL_WORDS:
        return label[1]
    return None


def _names_a_role(text: str) -> bool:
    return usual_role(_label(text) or text) is not None


def _has_timestamp(text: str) -> bool:
    return bool(_STAMP.match(text[:_PARAGRAPH]))


def _is_question_and_answer(text: str) -> bool:
    question, _, answer = text.partition("? ")
    return bool(answer) and not is_question(answer) and not _AGENT_ASKS.search(question)


def _is_customers_question(text: str) -> bool:
    return bool(_CUSTOMER_ASKS.search(text)) and not _AGENT_ASKS.search(text)


def _names_on_their_own(lines: list[_TextLine]) -> list[_TextLine]:
    """The short lines, if the same few keep recurring, as speakers' names do."""
    short = [line for line in lines if not is_sentence(line.text)]
    distinct = {line.text for line in short}
    is_repeated = len(distinct) <= _DISTINCT_SHARE * len(short)
    is_frequent = len(short) >= max(_LEAST_NAMES, _NAME_SHARE * len(lines))
    return short if is_repeated and is_frequent else []


def _answered_questions(lines: list[_TextLine]) -> list[_TextLine]:
    """The questions that stand above a statement, if they look like an FAQ's.

    A list may have questions above statements by chance, but its questions are an agent's.
    """
    questions = [line.text for line in lines if is_question(line.text)]
    answered = []
    for line, below in pairwise(lines):
        if is_question(line.text) and not is_question(below.text):
            answered.append(line)
    if len(answered) < max(2, _ANSWERED_SHARE * len(questions)):
        return []

    filled = {line.source.line for line in lines}
    # The first question is not asked to open a block, since it may stand right under a title.
    if all(_opens_block(line, filled) for line in answered[1:]):
        return answered
    by_agents = how_many(_AGENT_ASKS.search, questions)
    by_customers = how_many(_is_customers_question, questions)
    if by_customers > max(by_agents, _CUSTOMER_SHARE * len(questions)):
        return answered
    may_be_chance = len(answered) <= _MOST_PAIRS_BY_CHANCE and by_agents == len(questions)
    return answered if _is_every_other_a_question(lines) and not may_be_chance else []


def _opens_block(line: _TextLine, filled: set[int]) -> bool:
    """Whether the line has a blank line above it, and a filled one below."""
    return line.source.line - 1 not in filled and line.source.line + 1 in filled


def _is_every_other_a_question(lines: list[_TextLine]) -> bool:
    """The questions may start on the first line, or on the second, below a title."""
    positions = [position for position, line in enumerate(lines) if is_question(line.text)]
    first = positions[0]
    return first <= 1 and positions == list(range(first, len(lines) - 1, 2))


def _wrapped(lines: list[_TextLine]) -> list[_TextLine]:
    """The lines that reach a margin, and whose sentence runs on to the next line."""
    if not lines:
        return []
    lengths = sorted(len(line.text) for line in lines)
    margin = lengths[len(lines) * _MARGIN_PERCENTILE // 100]
    broken = []
    for line, below in pairwise(lines):
        reaches_margin = len(line.text) > max(_WRAPPED_AT, _NEAR_MARGIN * margin)
        is_adjacent = below.source.line == line.source.line + 1
        if reaches_margin and is_adjacent and _runs_on(line.text, below.text):
            broken.append(line)
    # In a list that is all in lower case, every line would seem to run on.
    has_capitals = any(line.text[0].isupper() for line in broken)
    return broken if has_capitals and len(broken) >= _LAYOUT_SHARE * len(lines) else []


def _runs_on(text: str, following: str) -> bool:
    is_open = text[-1].isalpha() or text[-1] == ","
    return is_open and following[0].islower()


def _titles(lines: list[_TextLine]) -> list[_TextLine]:
    """The lines of a few words that stand above a paragraph, or at the top of a block of lines."""
    filled = {line.source.line for line in lines}
    above_paragraphs = []
    above_blocks = []
    for line, below in pairwise(lines):
        if not is_sentence(line.text) and is_sentence(below.text):
            if len(below.text) > _PARAGRAPH:
                above_paragraphs.append(line)
            if _opens_block(line, filled):
                above_blocks.append(line)
    least = _LAYOUT_SHARE * len(lines)
    paragraphs = [line for line in lines if len(line.text) > _PARAGRAPH]
    if len(paragraphs) >= _PARAGRAPH_SHARE * len(lines):
        opens_with_title = above_paragraphs[:1] == lines[:1]
        if opens_with_title or len(above_paragraphs) >= least:
            return above_paragraphs
    return above_blocks if len(above_blocks) >= max(2, least) else []
