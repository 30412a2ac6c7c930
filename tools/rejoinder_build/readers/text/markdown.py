"""Reads Markdown in which each question, or each canned response's title, is a heading.

An FAQ's answer is the Markdown below its question, and its other sections are dropped. A page with
more of those than questions is refused as a document.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from rejoinder.errors import InputError
from rejoinder.text.signatures import after_salutation
from rejoinder_build.corpus import Answer, FileLine
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.prose import how_many, is_question, mostly

_ANCHOR = re.compile(r"\{#[\w-]+}$")
_NUMBERED = re.compile(r"^(?:\d+(?:\.\d+)*[.)] |\d+(?:\.\d+)+ |Q\d*[:.] )+")
_LABELLED = re.compile(r"^(?:\*\*)?(?:A|Answer)(?:\*\*)?:(?:\*\*)?\s+")
_BOLD_LINE = re.compile(r"(\*\*|__)[^*\n]+\1")
_BOLD_LEVEL = 7  # A line in bold ranks below Markdown's six levels of heading.
_LINES_JUDGED = 100
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
# What may follow a section's text: a rule, the next section's anchor, or a link back to the top.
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
    end: int  # the line after its last

    def source(self, file: InputFile) -> FileLine:
        return FileLine(file.name, self.start + 1)


def has_question_headings(file: InputFile) -> bool:
    lines = file.first_lines(_LINES_JUDGED)
    return any(re.match("#+ ", line) and is_question(line) for line in lines)


def read_markdown(file: InputFile) -> Iterable[Answer]:
    # Comments are for the page's editors. Their line breaks stay, so that lines can be counted.
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), file.text())
    lines = text.split("\n")
    headings = _headings(lines)
    if _is_canned(file, lines, headings):
        file.summary.kind = "canned responses"
        return _read_canned(file, lines, headings)
    file.summary.kind = "Markdown questions and answers"
    return _read_faq(file, lines, headings)


def _read_faq(file: InputFile, lines: list[str], headings: list[_Heading]) -> list[Answer]:
    answers = []
    others = 0
    for heading, end, is_introduction in _sections(headings, len(lines)):
        text = _body(lines, heading, end)
        if is_question(heading.text) and not is_introduction:
            answers.append(Answer(text, heading.source(file), examples=[heading.text]))
        elif text:
            file.summary.drop(_NO_QUESTION, heading.source(file), heading.text)
            if not is_introduction:
                others += 1
    if not answers or len(answers) < others:
        raise InputError(
            f"{FileLine(file.name, 1)}: this looks like a document, as {len(answers)} of its "
            f"{len(answers) + others} sections have a question for a heading; "
            "head each answer with its question, ending in ?, "
            "or give a list of replies the title `# Canned responses`"
        )
    return answers


def _body(lines: list[str], heading: _Heading, end: int) -> str:
    body = lines[heading.end : end]
    while body and _ENDING.fullmatch(body[-1]):
        body.pop()
    return _LABELLED.sub("", "\n".join(body).strip())


def _is_canned(file: InputFile, lines: list[str], headings: list[_Heading]) -> bool:
    """Whether the page lists canned responses. A handbook has headings above texts too.

    Either its name or its title says so, or at least half of its sections address someone.
    """
    below_title = headings[1:] or headings
    if not headings or mostly(is_question, [heading.text for heading in below_title]):
        return False
    if _CANNED.search(f"{Path(file.name).name} {headings[0].text}"):
        return True
    texts = [text for _, text in _leaves(lines, headings)]
    return bool(texts) and how_many(_addresses_someone, texts) >= len(texts) / 2


def _addresses_someone(text: str) -> bool:
    has_salutation = after_salutation(text) != text
    return has_salutation or bool(_TO_SOMEONE.search(text))


def _leaves(lines: list[str], headings: list[_Heading]) -> Iterator[tuple[_Heading, str]]:
    """The sections that have no subsections, with their texts. Other texts are introductions."""
    end_of_page = _Heading("", level=0, start=len(lines), end=len(lines))
    for heading, following in pairwise([*headings, end_of_page]):
        if following.level <= heading.level and (text := _body(lines, heading, following.start)):
            yield heading, text


def _read_canned(file: InputFile, lines: list[str], headings: list[_Heading]) -> Iterator[Answer]:
    for heading, text in _leaves(lines, headings):
        if is_question(heading.text):
            yield Answer(_unwrapped(text), heading.source(file), examples=[heading.text])
        else:
            yield Answer(_unwrapped(text), heading.source(file), title=heading.text)


def _unwrapped(text: str) -> str:
    """Removes a fence or a quotation around the whole reply, which only sets it apart."""
    if text.count("```") == 2 and (fenced := _FENCED.fullmatch(text)):
        return fenced[1].strip()
    quoted = _QUOTED.findall(text)
    is_all_quoted = len(quoted) > text.count("\n")
    return "\n".join(quoted).strip() if is_all_quoted else text


def _headings(lines: list[str]) -> list[_Heading]:
    """The page's headings. Questions in bold count too, if they outnumber those in headings."""
    block_parser = MarkdownIt("commonmark").disable("inline")
    inline_parser = MarkdownIt("commonmark")
    headings = []
    bold = []
    for block, content in pairwise(block_parser.parse("\n".join(lines))):
        if block.level or not block.map:
            continue
        start, end = block.map
        line = lines[start].strip()
        if block.type == "heading_open":
            level = int(block.tag.removeprefix("h"))
            headings.append(_Heading(_plain(content.content, inline_parser), level, start, end))
        elif block.type == "paragraph_open" and _BOLD_LINE.fullmatch(line):
            bold.append(_Heading(_plain(line, inline_parser), _BOLD_LEVEL, start, start + 1))
    bold_questions = [heading for heading in bold if is_question(heading.text)]
    heading_questions = [heading for heading in headings if is_question(heading.text)]
    if len(bold_questions) > len(heading_questions):
        return sorted(headings + bold_questions, key=lambda heading: heading.start)
    return headings


def _plain(heading: str, parser: MarkdownIt) -> str:
    """A heading's words, without its markup, anchor or number."""
    tokens = parser.parseInline(_ANCHOR.sub("", heading))[0].children or []
    words = "".join(map(_shown, tokens))
    return _NUMBERED.sub("", words.strip())


def _shown(token: Token) -> str:
    if token.type == "html_inline":
        return ""
    return " " if "break" in token.type else token.content


def _sections(headings: list[_Heading], length: int) -> Iterator[tuple[_Heading, int, bool]]:
    """Each heading, the line at which its text ends, and whether that text is an introduction.

    A lower heading that asks nothing is part of the answer above it.
    """
    if not headings:
        return
    current = headings[0]
    for heading in headings[1:]:
        is_lower = heading.level > current.level
        is_within_answer = is_lower and is_question(current.text) and not is_question(heading.text)
        if not is_within_answer:
            # The text under a title introduces the sections below, even if the title is a question.
            is_title = current.level == 1 or not is_question(current.text)
            yield current, heading.start, is_lower and is_title
            current = heading
    yield current, length, False
