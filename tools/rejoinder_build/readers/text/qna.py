"""Reads Bot Framework's `.qna` files: `# ? question`, a list of more, and a fenced answer.

A filter is kept only if `--metadata-column` names it. Prompts and links to other files are not
followed.
"""

import re
from collections.abc import Iterator

from rejoinder.errors import InputError
from rejoinder_build.corpus import Answer, FileLine, FileSummary
from rejoinder_build.readers.columns import Names
from rejoinder_build.readers.files import InputFile

_QUESTION = re.compile(r"#++\s*+\?(.*)")
_ITEM = re.compile(r"[-*+]\s(.*)")
_LIST_TITLE = re.compile(r"\*++(Filters|Prompts):?\*++:?", re.IGNORECASE)
_ID = re.compile(r"""<a id ?= ?["']([^"']*+)["']""")
# A prompt that links to a question by its words or id, and that applies only after this answer.
_FOLLOW_UP = re.compile(r"\]\(#\??([^()]*+)\) *+`context-only`")
_FENCE = "```"


def read_qna(file: InputFile, names: Names) -> list[Answer]:
    file.summary.kind = "QnA Maker knowledge base"
    answers: list[Answer] = []
    by_link: dict[str, Answer] = {}  # by the id or the words that a prompt may link to
    follow_ups: set[str] = set()
    next_id = ""  # An id stands above its question.
    listing = ""  # what the items of the current list are
    for line, source, fenced in _lines(file):
        item = _ITEM.match(line)
        if question := _QUESTION.match(line):
            answer = Answer("", source, examples=[question[1].strip()])
            answers.append(answer)
            by_link[_link(question[1])] = answer
            by_link[next_id] = answer
            next_id = ""
            listing = "questions"
        elif fenced is not None:
            if not answers or answers[-1].text:
                raise InputError(f"{source}: this answer has no `# ? question` of its own above it")
            answers[-1].text = fenced
        elif title := _LIST_TITLE.fullmatch(line):
            listing = title[1].lower()
        elif anchor := _ID.match(line):
            next_id = anchor[1]
        elif not (answers and item):
            file.summary.drop("comments and links to other files", source, line)
        elif listing == "questions":
            answers[-1].examples.append(item[1].strip())
        elif listing == "filters":
            name, _, value = item[1].partition("=")
            for chosen in names.metadata_columns([name.strip()]):
                answers[-1].metadata[chosen] = value.strip()
        else:
            follow_ups.update(map(_link, _FOLLOW_UP.findall(line)))
    for link in sorted(follow_ups):
        if link and link in by_link:
            _drop_examples(by_link[link], file.summary)
    return answers


def _drop_examples(answer: Answer, summary: FileSummary) -> None:
    """A follow-up such as "Yes" asks for its answer only after another answer's prompt."""
    if answer.examples:
        summary.drop("questions that are only follow-ups", answer.source, answer.examples[0])
    answer.examples = []


def _lines(file: InputFile) -> Iterator[tuple[str, FileLine, str | None]]:
    """Each filled line outside the fences. One that opens a fence comes with all that it holds."""
    numbered = enumerate(file.raw_lines(), 1)
    for number, written in numbered:
        line = written.strip()
        source = FileLine(file.name, number)
        if line.startswith(_FENCE):
            inside = []
            for _, following in numbered:
                if following.strip() == _FENCE:
                    break
                inside.append(following)
            else:
                raise InputError(f"{source}: the answer that starts here has no closing {_FENCE}")
            yield line, source, "".join(inside).strip()
        elif line:
            yield line, source, None


def _link(target: str) -> str:
    return " ".join(target.replace("-", " ").casefold().split())
