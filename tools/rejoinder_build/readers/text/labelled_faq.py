"""Questions and answers whose lines start with `Q:` and `A:`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from rejoinder.errors import InputError
from rejoinder_build.corpus import Answer, FileLine
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.prose import is_question, is_sentence


def _label(words: str) -> re.Pattern[str]:
    """It may be in bold or in a list, and have a number."""
    before = r"\s*+(?:[-*•] |#++ |\d++[.)] *+)?(?P<bold>\*\*|__)?"
    return re.compile(rf"{before}(?i:{words}) ?\d*+(?:\*\*|__)? ?(?P<mark>[:：]|[.)](?=[\s*_])|- )")


_QUESTION = _label("q|question|frage|pregunta|pergunta|问|问题|問")
_ANSWER = _label("a|ans|answer|antwort|réponse|respuesta|resposta|答|答案|回答")
_SAME_LINE = re.compile(r"(?<=[\s?？])(?=(?:A|Answer|答)[:：])")
_RULE = re.compile(r"[-=*_ ]*")
_LINES_JUDGED = 100


@dataclass
class _Entry:
    source: FileLine
    questions: list[str] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)  # its lines


def is_labelled_faq(file: InputFile) -> bool:
    lines = [part for line in file.first_lines(_LINES_JUDGED) for part in _parts(line)]
    return any(map(_QUESTION.match, lines)) and any(map(_ANSWER.match, lines))


def read_labelled_faq(file: InputFile) -> Iterator[Answer]:
    file.summary.kind = "Q: and A: text"
    for entry in _entries(file):
        lines = entry.answer
        while len(lines) > 1 and (_RULE.fullmatch(lines[-1]) or _ends_in_heading(lines)):
            if not _RULE.fullmatch(line := lines.pop()):
                file.summary.drop("headings", entry.source, line)
        text, questions = "\n".join(lines).strip(), list(filter(None, entry.questions))
        if text or questions:
            yield Answer(text, entry.source, examples=questions)


def _entries(file: InputFile) -> Iterator[_Entry]:
    """Questions that follow one another with no gap share an answer."""
    entry, after_gap = None, False
    for number, whole in enumerate(file.raw_lines(), 1):
        source = FileLine(file.name, number)
        for line in _parts(whole.rstrip()):
            answer = _ANSWER.match(line)
            if question := _QUESTION.match(line):
                if entry and (entry.answer or after_gap):
                    yield entry
                    entry = None
                entry = entry or _Entry(source)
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
    return _SAME_LINE.split(line, maxsplit=1) if _QUESTION.match(line) else [line]


def _after(label: re.Match[str]) -> str:
    """Bold type ends after the label, or at the end of the line."""
    text, bold = label.string[label.end() :].strip(), label["bold"]
    if bold and label[0].count(bold) == 1:
        return (
            text.removeprefix(bold) if text.startswith(bold) else text.removesuffix(bold)
        ).strip()
    return text


def _ends_in_heading(lines: list[str]) -> bool:
    """The next section's title: a few words that stand alone, and that nothing leads up to."""
    if len(lines) < 3 or lines[-2] or not lines[-3] or lines[-3].endswith((":", "：")):
        return False
    is_plain_title = not is_sentence(lines[-1]) and not re.search(r"[\d@/]|^\s*[-*•] ", lines[-1])
    return is_plain_title or lines[-1].startswith("#")
