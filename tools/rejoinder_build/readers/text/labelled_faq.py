"""Questions and answers whose lines start with `Q:` and `A:`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from rejoinder.errors import InputError
from rejoinder_build.corpus import Answer, FileLine, FileSummary
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.prose import is_question, is_sentence


def _label(words: str) -> re.Pattern[str]:
    """The pattern of a label with one of these words. It may be bold, in a list, or numbered."""
    before = r"\s*+(?:[-*•] |#++ |\d++[.)] *+)?(?P<bold>\*\*|__)?"
    return re.compile(rf"{before}(?i:{words}) ?\d*+(?:\*\*|__)? ?(?P<mark>[:：]|[.)](?=[\s*_])|- )")


_QUESTION = _label("q|question|frage|pregunta|pergunta|问|问题|問")
_ANSWER = _label("a|ans|answer|antwort|réponse|respuesta|resposta|答|答案|回答")
_SAME_LINE = re.compile(r"(?<=[\s?？])(?=(?:A|Answer|答)[:：])")
_RULE = re.compile(r"[-=*_ ]*")
_DETAIL_OR_ITEM = re.compile(r"[\d@/]|^\s*[-*•] ")  # a number, an address or an item of a list
_LINES_JUDGED = 100


@dataclass
class _FaqEntry:
    source: FileLine
    questions: list[str] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)  # its lines


def is_labelled_faq(file: InputFile) -> bool:
    lines = list(chain.from_iterable(map(_parts, file.first_lines(_LINES_JUDGED))))
    return any(map(_QUESTION.match, lines)) and any(map(_ANSWER.match, lines))


def read_labelled_faq(file: InputFile) -> Iterator[Answer]:
    file.summary.kind = "Q: and A: text"
    for entry in _entries(file):
        _trim_answer(entry, file.summary)
        text = "\n".join(entry.answer).strip()
        questions = [question for question in entry.questions if question]
        if text or questions:
            yield Answer(text, entry.source, examples=questions)


def _trim_answer(entry: _FaqEntry, summary: FileSummary) -> None:
    """An answer runs to the next question, so it may end in rules and the next section's title."""
    lines = entry.answer
    while len(lines) > 1:
        if _RULE.fullmatch(lines[-1]):
            lines.pop()
        elif _ends_in_heading(lines):
            summary.drop("headings", entry.source, lines.pop())
        else:
            break


def _entries(file: InputFile) -> Iterator[_FaqEntry]:
    """Questions that follow one another with no gap share an answer."""
    entry = None
    after_gap = False
    for number, whole in enumerate(file.raw_lines(), 1):
        source = FileLine(file.name, number)
        for line in _parts(whole.rstrip()):
            answer = _ANSWER.match(line)
            if question := _QUESTION.match(line):
                if entry and (entry.answer or after_gap):
                    yield entry
                    entry = None
                entry = entry or _FaqEntry(source)
                entry.questions.append(_after(question))
            elif answer and entry and not entry.answer:
                entry.answer.append(_after(answer))
            elif answer and answer["mark"] in ":：":  # Not `a)`, which is an item of a list.
                raise InputError(f"{source}: this answer has no question of its own above it")
            elif entry and entry.answer:
                entry.answer.append(line)
            elif entry and line and is_question(entry.questions[-1]) and after_gap:
                raise InputError(f"{source}: expected the answer here, starting with A:")
            elif entry:
                entry.questions[-1] = f"{entry.questions[-1]} {line.strip()}".strip()
            elif line:
                file.summary.drop("lines above the first question", source, line)
            after_gap = not line
    if entry:
        yield entry


def _parts(line: str) -> list[str]:
    """Splits a line that has both a question and its answer."""
    return _SAME_LINE.split(line, maxsplit=1) if _QUESTION.match(line) else [line]


def _after(label: re.Match[str]) -> str:
    """The text after a label, without the end of the label's bold type."""
    text = label.string[label.end() :].strip()
    bold = label["bold"]
    is_still_bold = bold and label[0].count(bold) == 1
    if not is_still_bold:
        return text
    if text.startswith(bold):
        return text.removeprefix(bold).strip()
    return text.removesuffix(bold).strip()


def _ends_in_heading(lines: list[str]) -> bool:
    """Whether the last line is a title: a few words that stand alone, and follow no colon."""
    if len(lines) < 3:
        return False
    above, gap, last = lines[-3:]
    if gap or not above or above.endswith((":", "：")):
        return False
    is_plain_title = not is_sentence(last) and not _DETAIL_OR_ITEM.search(last)
    return is_plain_title or last.startswith("#")
