"""Reads the response selection benchmarks: DailyDialog 1-in-10, Ubuntu v1 and v2, and Douban.

Ubuntu v2 is a CSV file. The others have `label<TAB>turns...<TAB>candidate` on each line, without
quoting. A validation file has ten rows for each context.
"""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rejoinder.errors import InputError
from rejoinder_build.corpus import Conversation, FileLine
from rejoinder_build.readers.files import InputFile
from rejoinder_build.readers.speakers import is_role_word
from rejoinder_build.readers.tabular.delimited import delimited_rows
from rejoinder_build.readers.text.dialogues import END_OF_UTTERANCE, alternating

_GROUP_SIZE = 10
_SUFFIXES = (".tsv", ".csv", ".txt", "")
_LABELLED_LINE = re.compile(r"[01]\t.*\t")
_UBUNTU_V2_HEADER = re.compile(
    r'"?context"?,"?(utterance"?,"?label|ground truth utterance)', re.IGNORECASE
)
_LABELS = {"0": False, "0.0": False, "1": True, "1.0": True}


class Group(NamedTuple):
    context: list[str]
    candidates: list[str]
    labels: list[bool]


class _Pair(NamedTuple):
    context: list[str]
    candidate: str
    label: bool
    source: FileLine


def is_ranking_file(path: Path) -> bool:
    """Whether the file has groups of ten. Training files have one or two rows to a context."""
    file = InputFile(path)
    if not is_benchmark(file):
        return False
    head = list(islice(_pairs(file), _GROUP_SIZE))
    return len(head) > 2 and all(pair.context == head[0].context for pair in head)


def read_groups(path: Path) -> list[Group]:
    pairs = _pairs(InputFile(path))
    groups = []
    while rows := list(islice(pairs, _GROUP_SIZE)):
        first = rows[0]
        size = [row.context for row in rows].count(first.context)
        if size != _GROUP_SIZE:
            raise InputError(
                f"{first.source}: expected {_GROUP_SIZE} rows with this context, but found {size}"
            )
        candidates = [row.candidate for row in rows]
        labels = [row.label for row in rows]
        groups.append(Group(first.context, candidates, labels))
    if not groups:
        raise InputError(f"{path}: the file has no groups")
    return groups


def is_benchmark(file: InputFile) -> bool:
    head = file.first_lines(_GROUP_SIZE) if file.suffix in _SUFFIXES else []
    if not head:
        return False
    if not all(map(_LABELLED_LINE.match, head)):
        return _is_ubuntu_v2(file)
    # A chat export with no header looks the same, with conversation 1 and then a speaker.
    return not all(map(_names_a_speaker, head))


def _names_a_speaker(line: str) -> bool:
    return any(map(is_role_word, line.split("\t")))


def read_true_conversations(file: InputFile) -> Iterator[Conversation]:
    """Each row that is labelled 1, as a conversation that ends in its candidate."""
    file.summary.kind = "response selection benchmark"
    for context, candidate, label, source in _pairs(file):
        if label:
            yield alternating((text, source) for text in [*context, candidate])
        else:
            file.summary.drop("rows labelled 0", source, candidate)


def _is_ubuntu_v2(file: InputFile) -> bool:
    return bool(_UBUNTU_V2_HEADER.match(file.first_line()))


def _pairs(file: InputFile) -> Iterator[_Pair]:
    return _ubuntu_v2_pairs(file) if _is_ubuntu_v2(file) else _labelled_pairs(file)


def _labelled_pairs(file: InputFile) -> Iterator[_Pair]:
    for line, source in file.lines():
        if not _LABELLED_LINE.match(line):
            raise InputError(f"{source}: expected 0 or 1, turns and a candidate, parted by tabs")
        label, *turns, candidate = (cell.strip() for cell in line.split("\t"))
        yield _Pair([turn for turn in turns if turn], candidate, _LABELS[label], source)


def _ubuntu_v2_pairs(file: InputFile) -> Iterator[_Pair]:
    rows = delimited_rows(file, ",")
    header = next(rows).cells
    for cells, source in rows:
        if len(cells) != len(header):
            raise InputError(f"{source}: expected {len(header)} cells, but found {len(cells)}")
        context = [turn for turn in map(_unmarked, cells[0].split("__eot__")) if turn]
        if header[-1].lower() != "label":  # A validation row has all ten, the right one first.
            for position, candidate in enumerate(cells[1:]):
                yield _Pair(context, _unmarked(candidate), position == 0, source)
        elif cells[-1] in _LABELS:
            yield _Pair(context, _unmarked(cells[1]), _LABELS[cells[-1]], source)
        else:
            raise InputError(f"{source}: the label must be 0 or 1, not {cells[-1]!r}")


def _unmarked(turn: str) -> str:
    return " ".join(turn.replace(END_OF_UTTERANCE, " ").split())
