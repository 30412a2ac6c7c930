"""Parquet files: a table, or conversations in the shape that JSON logs have."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped]
from pyarrow.parquet import ParquetFile  # type: ignore[import-untyped]

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileLine
from rejoinder_build.readers.columns import Names
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.structured.json_chats import MESSAGE_LISTS
from rejoinder_build.readers.tabular.tables import Row, Table, filled_rows

_ROWS_A_BATCH = 4096


def has_conversations(file: InputFile) -> bool:
    fields = _nested_fields(file)
    return any(field.name in MESSAGE_LISTS or _is_list_of_messages(field.type) for field in fields)


def _nested_fields(file: InputFile) -> list[Any]:
    return [field for field in _open(file).schema_arrow if pa.types.is_nested(field.type)]


def _is_list_of_messages(arrow_type: Any) -> bool:
    item = getattr(arrow_type, "value_type", None)
    if item is None or not pa.types.is_struct(item):
        return False
    return any(field.name == "role" for field in item)


def read_parquet_records(file: InputFile) -> Iterator[tuple[dict[str, Any], FileLine]]:
    """Each row as an object, with the row's number in place of a line."""
    with _reading(file):
        batches = _open(file).iter_batches(batch_size=_ROWS_A_BATCH, use_threads=False)
        records = chain.from_iterable(batch.to_pylist() for batch in batches)
        for number, record in enumerate(records, 1):
            yield record, FileLine(file.name, number)


def read_parquet_table(file: InputFile, names: Names) -> Table:
    header = Row(_open(file).schema_arrow.names, FileLine(file.name, 1))
    lists = [field.name for field in _nested_fields(file)]
    for kind in ("question", "answer", "text"):
        at = names.column(kind, lists, header.source)
        if at is not None:
            raise InputError(
                f"{file.name}: the column {lists[at]!r} holds lists or objects; "
                "give each text a row of its own"
            )
    records = read_parquet_records(file)
    rows = filled_rows((map(_text, record.values()), source) for record, source in records)
    return Table(header, rows, names, file.summary)


def _text(value: object) -> str:
    match value:
        case str():
            return value.replace("\r\n", "\n")
        case bytes():
            return value.decode(errors="replace")
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
    # pandas may save a gap as NaN, which alone is unequal to itself.
    return "" if value is None or value != value else str(value)


def _open(file: InputFile) -> Any:
    with _reading(file):
        return ParquetFile(pa.BufferReader(file.data))


@contextmanager
def _reading(file: InputFile) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{file.name}: not a Parquet file, or damaged ({error})") from error
