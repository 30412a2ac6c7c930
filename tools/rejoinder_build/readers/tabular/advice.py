"""What a table is when its header does not say, so that a refusal can give the right advice."""

from rejoinder.errors import InputError
from rejoinder_build.readers.prose import is_sentence, mostly
from rejoinder_build.readers.speakers import is_role_word, usual_role
from rejoinder_build.readers.tabular.tables import Table


def require_header(table: Table) -> None:
    filled = [cell for cell in table.header.cells if cell]
    if table.names.count_known(filled) > 1 or table.has("answer"):
        return
    cells = zip(table.header.cells, table.sample(), strict=True)
    if any(_is_data(name, below) for name, below in cells):
        raise InputError(
            f"{table.header.source}: the table has no header, as its first row is data; add a "
            "row that names the columns, such as question,answer or conversation,speaker,text"
        )


def _is_data(name: str, below: list[str]) -> bool:
    """A long title is told from the sentences below it by its lack of a full stop."""
    if name[:1].isdigit() or name in below:
        return True
    is_title = name[-1:].isalpha() and mostly(lambda cell: not cell[-1].isalnum(), below)
    return is_sentence(name) and not is_title


def has_role_column(table: Table) -> bool:
    """Two sides that take turns, where a column of `support` and `admin` names a macro's team."""
    return any(
        {"user", "assistant"} <= set(map(usual_role, cells)) and mostly(is_role_word, cells)
        for cells in table.sample()
    )


def looks_like_chat(table: Table) -> bool:
    """It has one text a row, beside labels that recur: a conversation's id, and a speaker."""
    labels = [cells for cells in table.sample() if cells and not mostly(is_sentence, cells)]
    texts = sum(map(bool, table.sample())) - len(labels)
    recurring = sum(len(set(cells)) < len(cells) for cells in labels)
    return len(labels) > 1 and recurring > (texts > 1)


def no_answer_column(table: Table) -> InputError:
    remedy = "name it with --answer-column"
    if not table.has("question"):
        remedy += ", and the questions, if it has any, with --question-column"
        remedy += "; if that row is data, add a header above it"
    return table.missing("answer", remedy)
