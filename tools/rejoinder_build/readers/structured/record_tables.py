"""Flat records in JSON or YAML, such as a desk's canned responses, read as a table would be."""

from collections.abc import Iterable, Iterator
from itertools import chain, product
from typing import TYPE_CHECKING, Any

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileLine, FileSummary
from rejoinder_build.readers.columns import Names
from rejoinder_build.readers.prose import is_sentence, mostly
from rejoinder_build.readers.structured.json_records import Record, as_list, as_text
from rejoinder_build.readers.tabular.tables import Row, Table

if TYPE_CHECKING:
    from rejoinder_build.readers.structured.yaml_nodes import Node

_Flat = dict[str, list[str]]  # each field's texts, under a dotted name

# A record with one of these keys logs a call to a model, whose answer nobody has approved.
_MODEL_LOG_KEYS = frozenset(("prompt", "completion", "instruction", "input", "output", "model"))
_DEEPEST = 3


def is_row(record: object, names: Names) -> bool:
    """Whether it has an answer, a named text, or a message and its conversation's id."""
    if not isinstance(record, dict):
        return False
    keys = list(_flat(record))
    if not _MODEL_LOG_KEYS.isdisjoint(keys):
        return False
    if names.has("answer", keys) or "actions" in record:
        return True
    has_name = names.has("macro name", keys) or names.has("conversation", keys)
    return has_name and names.has("text", keys)


def as_table(records: Iterable[Record], names: Names, summary: FileSummary) -> Table:
    """A table with a column for each key that any record has."""
    flat = []
    for record, source in records:
        if not isinstance(record, dict):
            raise InputError(f"{source}: expected an object, like those above it")
        flat.append((_flat(record), source))
    keys = dict.fromkeys(chain.from_iterable(record for record, _ in flat))
    _, first_line = flat[0]
    header = Row(list(keys), first_line)
    return Table(header, _rows(flat, header, names), names, summary)


def canned_in(
    node: "Node", names: Names, title: str = "", depth: int = _DEEPEST
) -> Iterator[Record]:
    """The canned responses in YAML: a list of records, or texts or records by name."""
    plain = node.plain(_DEEPEST)
    # A record in a list may have no name, and its place then tells it from the others.
    name = {"title": title} if title else {"place in the file": str(node.source.line)}
    if isinstance(plain, dict) and is_row(name | plain, names):
        yield name | plain, node.source
    elif depth and node.is_list():
        for item in node.items("a list"):
            yield from canned_in(item, names, "", depth - 1)
    elif depth:
        fields = node.fields()
        are_replies = _are_replies(list(fields.values()))
        for key, value in fields.items():
            if are_replies:
                yield {"title": key, "answer": value.text()}, value.source
            else:
                yield from canned_in(value, names, key, depth - 1)


def _are_replies(values: list["Node"]) -> bool:
    """All must be texts, since a text beside a list or a section is the file's own description."""
    if not all(value.is_text() for value in values):
        return False
    return mostly(is_sentence, [value.text() for value in values])


def _flat(record: dict[str, Any], path: str = "", depth: int = _DEEPEST) -> _Flat:
    flat: _Flat = {}
    if not path and isinstance(record.get("actions"), list):
        flat = _of_actions(record["actions"])
    for key, value in record.items():
        if isinstance(value, dict):
            if depth:
                flat |= _flat(value, f"{path}{key}.", depth - 1)
            continue
        for item in as_list(value):
            text = as_text(item)
            if text is not None:
                flat.setdefault(f"{path}{key}", []).append(text)
    return flat


def _of_actions(actions: list[Any]) -> _Flat:
    """A Zendesk macro is a list of actions, of which some make its reply."""
    values = {}
    for action in actions:
        match action:
            # The reply may come after the channels that it is for.
            case {"field": str(field), "value": [*_, value] | value}:
                values[field] = as_text(value) or ""
    if not values:
        return {}
    return {
        "actions": [""],  # This column shows `Dialect` that the macros are Zendesk's.
        "answer": [values.get("comment_value_html") or values.get("comment_value", "")],
        "public": [values.get("comment_mode_is_public", "")],
    }


def _rows(flat: list[tuple[_Flat, FileLine]], header: Row, names: Names) -> Iterator[Row]:
    """A list of questions or of answers gives a row for each. Any other list is one cell."""
    question = names.column("question", header.cells, header.source)
    answer = names.column("answer", header.cells, header.source)
    for record, source in flat:
        choices = []
        for position, key in enumerate(header.cells):
            texts = record.get(key, [""])
            choices.append(texts if position in (question, answer) else [", ".join(texts)])
        for cells in product(*choices):
            yield Row(list(cells), source)
