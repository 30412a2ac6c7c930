"""A question, a tab and its answer on each line, with no header."""

from collections.abc import Iterator

from rejoinder.errors import InputError
from rejoinder_build.corpus import Answer
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.prose import is_question, is_sentence, mostly
from rejoinder_build.readers.speakers import is_role_word
from rejoinder_build.readers.tabular.delimited import tab_cells

_LINES_JUDGED = 200
_DISTINCT_SHARE = 0.75  # Short cells are taken for questions, and not labels, if more differ.


def has_tabs(file: InputFile) -> bool:
    return mostly(lambda line: "\t" in line.strip(), file.first_lines(_LINES_JUDGED))


def is_tab_pairs(file: InputFile) -> bool:
    """Whether the two columns are questions and answers.

    They might also be a speaker and a message, a message and its label, or under an unknown header.
    """
    rows = [tab_cells(line.rstrip()) for line in file.first_lines(_LINES_JUDGED)]
    pairs = [cells for cells in rows if len(cells) == 2]
    if len(pairs) <= len(rows) / 2:
        return False
    has_header = not any(map(_is_phrase, pairs[0]))
    if has_header:
        return False
    questions, answers = zip(*pairs, strict=True)
    # Labels recur, or are not words. So a few single words among the questions do no harm.
    are_distinct = len(set(questions)) > _DISTINCT_SHARE * len(questions)
    is_varied = mostly(is_sentence, questions) or are_distinct
    are_labels = mostly(_is_label, questions)
    is_reversed = mostly(is_question, answers) and not mostly(is_question, questions)
    return is_varied and not are_labels and not is_reversed and mostly(_is_phrase, answers)


def read_tab_pairs(file: InputFile) -> Iterator[Answer]:
    file.summary.kind = "tab-separated questions and answers"
    for line, source in file.lines():
        cells = tab_cells(line)
        if len(cells) < 2 or any(cells[2:]):
            raise InputError(f"{source}: expected a question, one tab and its answer")
        question, answer = cells[:2]
        if question or answer:
            yield Answer(answer, source, examples=[question] if question else [])


def _is_phrase(cell: str) -> bool:
    return is_sentence(cell) or cell.count(" ") > 1


def _is_label(cell: str) -> bool:
    """Whether the cell is a speaker's role, or an identifier such as `faq_12`."""
    if is_role_word(cell):
        return True
    return not is_sentence(cell) and any(letter.isdigit() or letter == "_" for letter in cell)
