"""A question, a tab and its answer on each line, with no header."""

from collections.abc import Iterator

from rejoinder.errors import InputError
from rejoinder_build.corpus import Answer
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.prose import is_question, is_sentence, mostly
from rejoinder_build.readers.speakers import is_role_word
from rejoinder_build.readers.tabular.delimited import tab_cells

_LINES_JUDGED = 200


def has_tabs(file: InputFile) -> bool:
    return mostly(lambda line: "\t" in line.strip(), file.first_lines(_LINES_JUDGED))


def is_tab_pairs(file: InputFile) -> bool:
    """Not a header of unknown names, a speaker and a message, or a message and its label."""
    rows = [tab_cells(line.rstrip()) for line in file.first_lines(_LINES_JUDGED)]
    pairs = [cells for cells in rows if len(cells) == 2]
    if 2 * len(pairs) <= len(rows) or not any(map(_is_phrase, pairs[0])):
        return False
    questions, answers = zip(*pairs, strict=True)
    # Labels recur, or are not words. So a few single words among the questions do no harm.
    is_varied = mostly(is_sentence, questions) or 4 * len(set(questions)) > 3 * len(questions)
    are_words = not mostly(lambda cell: is_role_word(cell) or not _has_words(cell), questions)
    is_reversed = mostly(is_question, answers) and not mostly(is_question, questions)
    return is_varied and are_words and not is_reversed and mostly(_is_phrase, answers)


def read_tab_pairs(file: InputFile) -> Iterator[Answer]:
    file.summary.kind = "tab-separated questions and answers"
    for line, source in file.lines():
        question, *answer = tab_cells(line)
        if not answer or any(answer[1:]):
            raise InputError(f"{source}: expected a question, one tab and its answer")
        if question or answer[0]:
            yield Answer(answer[0], source, examples=[question] if question else [])


def _is_phrase(cell: str) -> bool:
    return is_sentence(cell) or cell.count(" ") > 1


def _has_words(cell: str) -> bool:
    return is_sentence(cell) or not any(letter.isdigit() or letter == "_" for letter in cell)
