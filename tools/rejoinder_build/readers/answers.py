"""Merges the approved answers of all of a build's files, and checks their ids."""

from collections import defaultdict
from collections.abc import Iterable

from rejoinder.errors import InputError
from rejoinder.text.normalising import reply_id
from rejoinder_build.corpus import Answer
from rejoinder_build.readers.errors import quoted

_MAX_ID_LENGTH = 200


def merge_answers(rows: Iterable[Answer]) -> list[Answer]:
    """Joins rows with the same text. The first wording and id win, and metadata is pooled."""
    rows_by_text: defaultdict[str, list[Answer]] = defaultdict(list)
    owners: dict[str, Answer] = {}  # by id
    for row in rows:
        if row.id is not None:
            _claim_id(row.id, row, owners)
        rows_by_text[reply_id(row.text)].append(row)
    answers = []
    for default_id, same_text in rows_by_text.items():
        answer = _merged(same_text)
        if answer.id is None:
            _claim_id(default_id, answer, owners)
        answers.append(answer)
    return answers


def _merged(rows: list[Answer]) -> Answer:
    """The first row, changed in place to hold what the others add."""
    first = rows[0]
    for row in rows[1:]:
        first.id = first.id or row.id
        first.examples += row.examples
        first.logged_as += row.logged_as
        _merge_names(first, row)
    first.metadata.update(_pooled_metadata(rows))
    return first


def _pooled_metadata(rows: list[Answer]) -> dict[str, str | list[str]]:
    """Each name's one value, or the list of its values where the rows differ."""
    given: dict[str, list[str]] = {}
    for row in rows:
        for name, value in row.metadata.items():
            given.setdefault(name, []).extend([value] if isinstance(value, str) else value)
    pooled: dict[str, str | list[str]] = {}
    for name, values in given.items():
        distinct = list(dict.fromkeys(values))
        pooled[name] = distinct if len(distinct) > 1 else distinct[0]
    return pooled


def _merge_names(first: Answer, other: Answer) -> None:
    """A second title or short code becomes a keyword, so that a search still finds it."""
    first.title = first.title or other.title
    first.short_code = first.short_code or other.short_code
    for word in (*other.keywords, other.title, other.short_code):
        if word and word not in (first.title, first.short_code, *first.keywords):
            first.keywords.append(word)


def _claim_id(id_: str, answer: Answer, owners: dict[str, Answer]) -> None:
    """Refuses an id that cannot be part of a URL, or that names another answer already."""
    # Clients resolve dot segments before they send a URL, quoted or not.
    if len(id_) > _MAX_ID_LENGTH or not id_.isprintable() or id_ in (".", ".."):
        raise InputError(
            f"{answer.source}: the id {quoted(id_)} cannot be part of a URL; "
            f"use up to {_MAX_ID_LENGTH} printable characters, other than . and .."
        )
    owner = owners.setdefault(id_, answer)
    if owner is not answer and reply_id(owner.text) != reply_id(answer.text):
        raise InputError(
            f"{answer.source}: the id {id_!r} is given to {quoted(answer.text)} here, but to "
            f"{quoted(owner.text)} at {owner.source}; change one, or choose another --id-column"
        )
