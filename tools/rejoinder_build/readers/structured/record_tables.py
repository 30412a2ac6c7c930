"""Flat records in JSON or YAML, such as a desk's canned responses, read as a table would be."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import TYPE_CHECKING, Any

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileLine, FileSummary
from rejoinder_build.readers.columns import Names
from rejoinder_build.readers.prose import is_sentence, mostly
from rejoinder_build.readers.structured.json_records import as_text
from rejoinder_build.readers.tabular.tables import Row, Table

if TYPE_CHECKING:
    from rejoinder_build.readers.structured.yaml_nodes import Node

Record = tuple[dict[str, Any], FileLine]

# A record with one of these logs a call to a model. What it answered is not approved.
_OF_A_MODEL = frozenset(("prompt", "completion", "instruction", "input", "output", "model"))
_DEEPEST = 3


def is_row(record: object, names: Names) -> bool:
    """Whether it has an answer, a named text, or a message and its conversation's id."""
    if not isinstance(record, dict):
        return False
    keys = list(_flat(record))
    if not _OF_A_MODEL.isdisjoint(keys):
        return False
    found = {
        kind for kind in ("answer", "text", "macro name", "conversation") if names.has(kind, keys)
    }
    return "answer" in found or "actions" in record or ("text" in found and len(found) > 1)


def as_table(
    records: Iterable[tuple[object, FileLine]], names: Names, summary: FileSummary
) -> Table:
    flat = []
    for record, source in records:
        if not isinstance(record, dict):
            raise InputError(f"{source}: expected an object, like those above it")
        flat.append((_flat(record), source))
    header = list(dict.fromkeys(key for record, _ in flat for key in record))
    return Table(Row(header, flat[0][1]), _rows(flat, header, names), names, summary)


def canned_in(
    node: "Node", names: Names, title: str = "", depth: int = _DEEPEST
) -> Iterator[Record]:
    """YAML's responses: a list of records, or texts or records by name, under any headings."""
    fields, plain = node.fields(), node.plain(_DEEPEST)
    # A record in a list may have no name, and its place then tells it from the others.
    name = {"title": title} if title else {"place in the file": str(node.source.line)}
    if isinstance(plain, dict) and is_row(name | plain, names):
        yield name | plain, node.source
    elif depth and node.is_list():
        for item in node.items("a list"):
            yield from canned_in(item, names, "", depth - 1)
    elif depth:
        texts = {key: each for key, each in fields.items() if each.is_text()}
        # Beside a list or a section, a text is the file's own description.
        if len(texts) == len(fields) and mostly(is_sentence, [t.text() for t in texts.values()]):
            yield from (({"title": key, "answer": t.text()}, t.source) for key, t in texts.items())
        for key, each in fields.items():
            yield from canned_in(each, names, key, depth - 1)


def _flat(record: dict[str, Any], path: str = "", depth: int = _DEEPEST) -> dict[str, list[str]]:
    """Each field's texts, under a dotted name."""
    flat: dict[str, list[str]] = {}
    if isinstance(actions := record.get("actions"), list) and not path:
        flat = _of_actions(actions)
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{path}{key}.", depth - 1) if depth else {}
            continue
        for item in value if isinstance(value, list) else [value]:
            if (text := as_text(item)) is not None:
                flat.setdefault(f"{path}{key}", []).append(text)
    return flat


def _of_actions(actions: list[Any]) -> dict[str, list[str]]:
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
        "actions": [""],
        "answer": [values.get("comment_value_html") or values.get("comment_value", "")],
        "public": [values.get("comment_mode_is_public", "")],
    }


def _rows(
    flat: list[tuple[dict[str, list[str]], FileLine]], header: list[str], names: Names
) -> Iterator[Row]:
    """A list of questions or of answers gives a row for each. Any other list is one cell."""
    spread = {names.column(kind, header, flat[0][1]) for kind in ("question", "answer")}
    for record, source in flat:
        cells = (record.get(key, [""]) for key in header)
        choices = [each if at in spread else [", ".join(each)] for at, each in enumerate(cells)]
        yield from (Row(list(row), source) for row in product(*choices))
