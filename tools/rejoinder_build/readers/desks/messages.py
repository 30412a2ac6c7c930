"""The one record that every desk's messages become."""

import re
from typing import NamedTuple

from rejoinder_build.corpus import FileLine
from rejoinder_build.readers.desks.mappings import (
    ABSENT,
    SEEN,
    TEAM,
    UNKNOWN,
    JsonMapping,
    StatusField,
)
from rejoinder_build.readers.desks.objects import NestedObject
from rejoinder_build.readers.errors import unknown_visibility
from rejoinder_build.readers.prose import plain_number
from rejoinder_build.readers.reply_markup import markdown_to_reply

_ADDRESS = re.compile(r"[\w.+'-]{1,64}+@[\w.-]++")


class DeskMessage(NamedTuple):
    # It is CUSTOMER or TEAM, or SEEN if the side is not known, or the cause for leaving it out.
    standing: str
    time: str
    text: str
    source: FileLine
    author: str
    author_name: str
    customer: str
    channel: str
    mailed_from: tuple[str, ...]
    mailed_to: tuple[str, ...]


def as_message(found: NestedObject, desk: JsonMapping, source: FileLine) -> DeskMessage:
    text = found.get(desk.text)
    return DeskMessage(
        standing=_standing(found, desk, source) if text else "messages with no text",
        time=found.get(desk.time),
        text=markdown_to_reply(text) if desk.is_markdown else text,
        source=source,
        author=found.get(desk.author),
        author_name=found.get(desk.author_name),
        customer=found.get(desk.customer),
        channel=found.get(desk.channel).lower(),
        mailed_from=_addresses(found, desk.mailed_from),
        mailed_to=_addresses(found, desk.mailed_to),
    )


def _standing(found: NestedObject, desk: JsonMapping, source: FileLine) -> str:
    if cause := _first_meaning(found, desk.marks, source):
        return cause
    side = _first_meaning(found, (desk.speaker,), source) or SEEN
    if side == TEAM:
        return _first_meaning(found, desk.reply_marks, source) or TEAM
    return side


def _first_meaning(
    found: NestedObject, marks: tuple[StatusField, ...], source: FileLine
) -> str | None:
    """The first meaning other than SEEN that these fields have."""
    for mark in marks:
        value = found.get(mark.paths)
        meaning = mark.meanings.get(plain_number(value).lower(), mark.otherwise)
        if meaning == UNKNOWN:
            known = ", ".join(each for each in mark.meanings if each != ABSENT)
            field = mark.paths.split()[0]
            raise unknown_visibility(field, value, source, f"the known values are {known}")
        if meaning != SEEN:
            return meaning
    return None


def _addresses(found: NestedObject, fields: tuple[str, ...]) -> tuple[str, ...]:
    text = " ".join(map(found.get, fields))
    return tuple(_ADDRESS.findall(text.lower()))
