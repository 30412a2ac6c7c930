"""Guesses what a table holds when its header does not say, to read it or to explain a refusal."""

import re

from rejoinder.errors import InputError
from rejoinder_build.readers.columns import name_key
from rejoinder_build.readers.prose import is_question, is_sentence, mostly
from rejoinder_build.readers.speakers import is_role_word, usual_role
from rejoinder_build.readers.tabular.desks import Dialect
from rejoinder_build.readers.tabular.tables import Table

# Headers that a contact form has, and that a list of macros does not.
_CONTACT_FORM_HEADER = re.compile(
    r"e?mail(?:address)?|phone\w*|priority|rating|messages?|comment|utterance"
)
_CUSTOMERS_WORDING = re.compile(r"\bmy (?!name|colleague|apolog|pleasure)", re.IGNORECASE)
_DISTINCT_NAMES = 0.9  # More than this share of a list's names must differ, for it to be macros.


def require_header(table: Table) -> None:
    """Refuses a table whose first row is data."""
    filled = [cell for cell in table.header.cells if cell]
    if table.names.count_known(filled) > 1 or table.has("answer") or is_macro_list(table):
        return
    cells = zip(table.header.cells, table.sample(), strict=True)
    if any(_is_data(name, below) for name, below in cells):
        raise InputError(
            f"{table.header.source}: the table has no header, as its first row is data; add a "
            "row that names the columns, such as question,answer or conversation,speaker,text"
        )


def _is_data(name: str, below: list[str]) -> bool:
    """Whether a first cell is data. A long header lacks the full stop of the sentences below."""
    if name[:1].isdigit() or name in below:
        return True
    is_title = name[-1:].isalpha() and mostly(lambda cell: not cell[-1].isalnum(), below)
    return is_sentence(name) and not is_title


def has_role_column(table: Table) -> bool:
    """Whether a column names both sides. One of only `support` and `admin` names macros' teams."""
    for cells in table.sample():
        has_both_sides = {"user", "assistant"} <= set(map(usual_role, cells))
        if has_both_sides and mostly(is_role_word, cells):
            return True
    return False


def looks_like_chat(table: Table) -> bool:
    """Whether texts stand beside labels that recur, as a conversation's id and a speaker do."""
    columns = [cells for cells in table.sample() if cells]
    labels = [cells for cells in columns if not mostly(is_sentence, cells)]
    recurring = [cells for cells in labels if len(set(cells)) < len(cells)]
    # Two columns of sentences may be questions and answers beside a category, which recurs too.
    has_several_texts = len(columns) - len(labels) > 1
    least_recurring = 2 if has_several_texts else 1
    return len(labels) > 1 and len(recurring) >= least_recurring


def is_macro_list(table: Table) -> bool:
    """Whether a table with no answer column lists macros, each with a text and a name of its own.

    A contact form's entries have names and texts too, but those ask, and say who wrote them.
    """
    if Dialect(table.header.cells).macro is not None:
        return True
    name = table.find("macro name")
    text = table.find("text")
    if name is None or text is None or table.has("speaker") or table.has("customer"):
        return False
    if name_key(table.header.cells[name]).startswith(("short", "macro", "template")):
        return True
    if any(_CONTACT_FORM_HEADER.fullmatch(name_key(header)) for header in table.header.cells):
        return False
    sample = table.sample()
    are_distinct = len(set(sample[name])) > _DISTINCT_NAMES * len(sample[name])
    return are_distinct and not mostly(_is_from_customer, sample[text])


def _is_from_customer(text: str) -> bool:
    return is_question(text) or bool(_CUSTOMERS_WORDING.search(text))


def no_answer_column(table: Table) -> InputError:
    remedy = "name it with --answer-column"
    if not table.has("question"):
        remedy += ", and the questions, if it has any, with --question-column"
        remedy += "; if that row is data, add a header above it"
    return table.missing("answer", remedy)
