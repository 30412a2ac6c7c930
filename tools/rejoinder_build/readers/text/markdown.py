"""Markdown in which each question, or each canned response's title, is a heading."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from rejoinder.errors import InputError
from rejoinder.text.signatures import after_salutation
from rejoinder_build.corpus import Answer, FileLine
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.prose import is_question, mostly

_ANCHOR = re.compile(r"\{#[\w-]+}$")
_NUMBERED = re.compile(r"^(?:\d+(?:\.\d+)*[.)] |\d+(?:\.\d+)+ |Q\d*[:.] )+")
_LABELLED = re.compile(r"^(?:\*\*)?(?:A|Answer)(?:\*\*)?:(?:\*\*)?\s+")
_BOLD_LINE = re.compile(r"(\*\*|__)[^*\n]+\1")
_BOLD_LEVEL = 7
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ENDING = re.compile(r"\s*+(?:[-*_ ]*|<a [^<>]*></a>|\W*\[\W*back to top]\(#.*)", re.IGNORECASE)
_CANNED = re.compile(
    r"canned|macro|snippet|template|replies|responses|textbaustein|respuestas|réponses|respostas",
    re.IGNORECASE,
)
_TO_SOMEONE = re.compile(r"^(?:Thanks?|Sorry)\b|(?<!\S)(?:\{[{%]|[#%]?\{\w++[.}])")
_FENCED = re.compile(r"```(?:text|txt|markdown|md|html|liquid)?\n(.+?)\n```", re.DOTALL)
_QUOTED = re.compile(r"^> ?(.*)", re.MULTILINE)
_NO_QUESTION = "sections whose heading asks nothing"


class _Heading(NamedTuple):
    text: str
    level: int
    start: int  # its first line, from 0
    end: int


def has_question_headings(file: InputFile) -> bool:
    return any(re.match("#+ ", line) and is_question(line) for line in file.first_lines(100))


def read_markdown(file: InputFile) -> Iterator[Answer]:
    file.summary.kind = "Markdown questions and answers"
    # Comments are for the page's editors. Their line breaks stay, so that lines can be counted.
    lines = _COMMENT.sub(lambda note: "\n" * note[0].count("\n"), file.text()).split("\n")
    answers, others, headings = [], 0, _headings(lines)
    if _is_canned(file, lines, headings):
        file.summary.kind = "canned responses"
        yield from _canned(file, lines, headings)
        return
    for heading, end, has_questions_under in _sections(headings, len(lines)):
        text = _body(lines, heading, end)
        if is_question(heading.text) and not has_questions_under:
            answers.append(
                Answer(text, FileLine(file.name, heading.start + 1), None, [heading.text])
            )
        elif text:
            others += not has_questions_under
            file.summary.drop(_NO_QUESTION, FileLine(file.name, heading.start + 1), heading.text)
    if not answers or len(answers) < others:
        raise InputError(
            f"{FileLine(file.name, 1)}: this looks like a document, as {len(answers)} of its "
            f"{len(answers) + others} sections have a question for a heading; "
            "head each answer with its question, ending in ?, "
            "or give a list of replies the title `# Canned responses`"
        )
    yield from answers


def _body(lines: list[str], heading: _Heading, end: int) -> str:
    body = lines[heading.end : end]
    while body and _ENDING.fullmatch(body[-1]):
        body.pop()
    return _LABELLED.sub("", "\n".join(body).strip())


def _is_canned(file: InputFile, lines: list[str], headings: list[_Heading]) -> bool:
    """A handbook has headings and text too, so the file must say what it is, or address someone."""
    if not headings or mostly(is_question, [heading.text for heading in headings[1:] or headings]):
        return False
    if _CANNED.search(f"{Path(file.name).name} {headings[0].text}"):
        return True
    texts = [text for _, text in _leaves(lines, headings)]
    addressed = sum(after_salutation(t) != t or bool(_TO_SOMEONE.search(t)) for t in texts)
    return 2 * addressed >= len(texts) > 0


def _leaves(lines: list[str], headings: list[_Heading]) -> Iterator[tuple[_Heading, str]]:
    """The sections that have no others under them. The text of those only introduces."""
    end = _Heading("", 0, len(lines), len(lines))
    for heading, following in pairwise([*headings, end]):
        if following.level <= heading.level and (text := _body(lines, heading, following.start)):
            yield heading, text


def _canned(file: InputFile, lines: list[str], headings: list[_Heading]) -> Iterator[Answer]:
    for heading, text in _leaves(lines, headings):
        # A fence or a quotation around the whole reply is only there to set it apart.
        if text.count("```") == 2 and (fenced := _FENCED.fullmatch(text)):
            text = fenced[1].strip()
        elif len(quoted := _QUOTED.findall(text)) > text.count("\n"):
            text = "\n".join(quoted).strip()
        source = FileLine(file.name, heading.start + 1)
        if is_question(heading.text):
            yield Answer(text, source, examples=[heading.text])
        else:
            yield Answer(text, source, title=heading.text)


def _headings(lines: list[str]) -> list[_Heading]:
    """A page that has no questions among its headings may have them as lines in bold."""
    blocks, inline = MarkdownIt("commonmark").disable("inline"), MarkdownIt("commonmark")

    def plain(markdown: str) -> str:
        tokens = inline.parseInline(_ANCHOR.sub("", markdown))[0].children or []
        words = "".join(
            each.content or " " * ("break" in each.type)
            for each in tokens
            if each.type != "html_inline"
        )
        return _NUMBERED.sub("", words.strip())

    headings, bold = [], []
    for block, content in pairwise(blocks.parse("\n".join(lines))):
        if block.level or not block.map:
            continue
        start, end = block.map
        if block.type == "heading_open":
            headings.append(_Heading(plain(content.content), int(block.tag[1]), start, end))
        elif block.type == "paragraph_open" and _BOLD_LINE.fullmatch(line := lines[start].strip()):
            bold.append(_Heading(plain(line), _BOLD_LEVEL, start, start + 1))
    questions = [heading for heading in bold if is_question(heading.text)]
    if len(questions) > sum(is_question(heading.text) for heading in headings):
        return sorted(headings + questions, key=lambda heading: heading.start)
    return headings


def _sections(headings: list[_Heading], length: int) -> Iterator[tuple[_Heading, int, bool]]:
    """Each heading, where its text ends, and whether that is at a question of a lower level.

    A lower heading that asks nothing is part of the answer above it.
    """
    if not headings:
        return
    current = headings[0]
    for heading in headings[1:]:
        is_lower, asks = heading.level > current.level, is_question(heading.text)
        if not (is_question(current.text) and is_lower and not asks):
            # A title's own text only introduces the questions. That of another heading answers it.
            is_title = current.level == 1 or not is_question(current.text)
            yield current, heading.start, is_lower and is_title
            current = heading
    yield current, length, False
