"""Approved replies, one a line. Any text has lines, so a file must show no sign of being more."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise

from rejoinder.errors import InputError
from rejoinder_build.corpus import Answer, FileLine
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.prose import is_question, is_sentence
from rejoinder_build.readers.speakers import usual_role

_Line = tuple[str, FileLine]

_LINES_JUDGED = 5000
_WRAPPED_AT = 50
_PARAGRAPH = 100
_CHAT = "a chat", "save it as a table with conversation, speaker and text columns"
_FAQ = "questions and answers", "start each question with Q: and each answer with A:"
_DOCUMENT = "a document", "put its questions and answers in a table with those two columns"
_DATA = "a table or other data", "save it as .csv, with a header"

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
    lines = [(line.strip(), source) for line, source in islice(file.lines(), _LINES_JUDGED)]
    for (kind, remedy), signs in _signs(lines):
        if signs:
            raise InputError(
                f"{signs[0][1]}: this looks like {kind}, and not a list of replies; {remedy}. "
                "If each line is a reply, save the file as .csv, under the header `answer`"
            )
    file.summary.kind = "list of replies"
    return (Answer(line.strip(), source) for line, source in file.lines())


def _signs(lines: list[_Line]) -> Iterator[tuple[tuple[str, str], Sequence[_Line]]]:
    """What else the file may be, each with the lines that show it, if there are enough."""

    def matching(test: Callable[[str], object], share: float, least: int = 2) -> list[_Line]:
        found = [line for line in lines if test(line[0])]
        return found if len(found) >= max(least, share * len(lines)) else []

    yield _DOCUMENT, matching(_MAIL_HEADER.match, 0)
    yield _CHAT, matching(lambda text: usual_role(_label(text) or text), 0.05)
    yield (
        _CHAT,
        matching(lambda text: _STAMP.match(text[:_PARAGRAPH]), 0.2, least=min(2, len(lines))),
    )
    yield _CHAT, matching(_label, 0.4)
    yield _CHAT, _names_on_their_own(lines)
    yield _DOCUMENT, matching(_MARKUP.match, 0, least=1)
    yield _DOCUMENT, matching(_ITEM.match, 0.2)
    yield _DATA, matching(_FIELDS.search, 0.5, least=1)
    yield _FAQ, matching(_is_answered, 0.6)
    yield _FAQ, _answered_questions(lines)
    yield _DOCUMENT, _wrapped(lines) or _titles(lines)


def _label(text: str) -> str | None:
    label = _LABEL.match(text)
    name = label and label[1]
    return name if name and name.count(" ") < 3 else None


def _is_answered(text: str) -> bool:
    """A customer's question and its answer, on one line."""
    question, _, answer = text.partition("? ")
    return bool(answer) and not is_question(answer) and not _AGENT_ASKS.search(question)


def _names_on_their_own(lines: list[_Line]) -> list[_Line]:
    """A list has no need to say the same few words again and again."""
    short = [line for line in lines if not is_sentence(line[0])]
    is_repeated = len({text for text, _ in short}) <= 2 * len(short) / 3
    return short if is_repeated and len(short) >= max(3, len(lines) / 4) else []


def _answered_questions(lines: list[_Line]) -> list[_Line]:
    """A list may have questions above statements by chance, but its questions are an agent's."""
    questions = [text for text, _ in lines if is_question(text)]
    answered = [a for a, b in pairwise(lines) if is_question(a[0]) and not is_question(b[0])]
    if len(answered) < max(2, 0.9 * len(questions)):
        return []
    filled = {source.line for _, source in lines}
    in_blocks = all(at.line - 1 not in filled and at.line + 1 in filled for _, at in answered[1:])
    places = [place for place, (text, _) in enumerate(lines) if is_question(text)]
    in_turn = places == list(range(places[0], len(lines) - 1, 2)) and places[0] < 2
    agents = sum(bool(_AGENT_ASKS.search(text)) for text in questions)
    customers = sum(bool(_CUSTOMER_ASKS.search(t)) and not _AGENT_ASKS.search(t) for t in questions)
    if in_blocks or customers > max(agents, len(questions) / 4):
        return answered
    return answered if in_turn and (len(answered) > 4 or agents < len(questions)) else []


def _wrapped(lines: list[_Line]) -> list[_Line]:
    """Sentences that run on to the next line where they reach a margin."""
    margin = sorted(len(text) for text, _ in lines)[len(lines) * 19 // 20] if lines else 0
    broken = [
        (text, source)
        for (text, source), (following, below) in pairwise(lines)
        if below.line == source.line + 1 and len(text) > max(_WRAPPED_AT, 0.8 * margin)
        if (text[-1].isalpha() or text[-1] == ",") and following[0].islower()
    ]
    has_capitals = any(text[0].isupper() for text, _ in broken)
    return broken if has_capitals and len(broken) >= len(lines) / 8 else []


def _titles(lines: list[_Line]) -> list[_Line]:
    """A few words with no full stop, above a paragraph or at the top of a block of lines."""
    filled = {source.line for _, source in lines}
    paragraphs = sum(len(text) > _PARAGRAPH for text, _ in lines)
    titles = [(a, b) for a, b in pairwise(lines) if not is_sentence(a[0]) and is_sentence(b[0])]
    above_paragraphs = [title for title, (text, _) in titles if len(text) > _PARAGRAPH]
    if paragraphs >= len(lines) / 3 and (
        above_paragraphs[:1] == lines[:1] or len(above_paragraphs) >= len(lines) / 8
    ):
        return above_paragraphs
    tops = [a for a, b in titles if a[1].line - 1 not in filled and b[1].line == a[1].line + 1]
    return tops if len(tops) >= max(2, len(lines) / 8) else []
