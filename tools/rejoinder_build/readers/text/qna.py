"""Bot Framework's `.qna` files: `# ? question`, more questions as a list, and a fenced answer."""

import re
from collections.abc import Iterator

from rejoinder.errors import InputError
from rejoinder_build.corpus import Answer, FileLine
from rejoinder_build.readers.columns import Names
from rejoinder_build.readers.files import InputFile

_QUESTION = re.compile(r"#++\s*+\?(.*)")
_ITEM = re.compile(r"[-*+]\s(.*)")
_LIST_TITLE = re.compile(r"\*++(Filters|Prompts):?\*++:?", re.IGNORECASE)
_ID = re.compile(r"""<a id ?= ?["']([^"']*+)["']""")
# It leads to a question by that question's words or id, and only after this answer.
_FOLLOW_UP = re.compile(r"\]\(#\??([^()]*+)\) *+`context-only`")
_FENCE = "```"


def read_qna(file: InputFile, names: Names) -> list[Answer]:
    file.summary.kind = "QnA Maker knowledge base"
    answers, follow_ups, by_link = list[Answer](), set[str](), dict[str, Answer]()
    anchor, listing = "", ""
    for line, source, fenced in _lines(file):
        if question := _QUESTION.match(line):
            answers.append(Answer("", source, examples=[question[1].strip()]))
            by_link[_link(question[1])] = by_link[anchor] = answers[-1]
            anchor, listing = "", "questions"
        elif fenced is not None:
            if not answers or answers[-1].text:
                raise InputError(f"{source}: this answer has no `# ? question` of its own above it")
            answers[-1].text = fenced
        elif title := _LIST_TITLE.fullmatch(line):
            listing = title[1].lower()
        elif found := _ID.match(line):
            anchor = found[1]
        elif not (answers and (item := _ITEM.match(line))):
            file.summary.drop("comments and links to other files", source, line)
        elif listing == "questions":
            answers[-1].examples.append(item[1].strip())
        elif listing == "filters":
            name, _, value = (part.strip() for part in item[1].partition("="))
            answers[-1].metadata |= dict.fromkeys(names.metadata_columns([name]), value)
        else:
            follow_ups.update(map(_link, _FOLLOW_UP.findall(line)))
    for answer in (by_link[link] for link in sorted(follow_ups) if link and link in by_link):
        if answer.examples:
            file.summary.drop(
                "questions that are only follow-ups", answer.source, answer.examples[0]
            )
        answer.examples = []
    return answers


def _lines(file: InputFile) -> Iterator[tuple[str, FileLine, str | None]]:
    """Each filled line outside the fences. One that opens a fence comes with all that it holds."""
    numbered = enumerate(file.raw_lines(), 1)
    for number, written in numbered:
        line, source = written.strip(), FileLine(file.name, number)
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
