"""Conversations that name no roles, such as DailyDialog's."""

from collections.abc import Iterable, Iterator
from itertools import cycle

from rejoinder.text.messages import Role
from rejoinder_build.corpus import Conversation, Source, Turn
from rejoinder_build.readers.files import InputFile

END_OF_UTTERANCE = "__eou__"
_ROLES: tuple[Role, Role] = ("user", "assistant")


def alternating(messages: Iterable[tuple[str, Source]]) -> Conversation:
    spoken = ((text.strip(), source) for text, source in messages if text.strip())
    turns = [Turn(role, *message) for role, message in zip(cycle(_ROLES), spoken)]
    return Conversation(turns, has_roles=False)


def read_daily_dialog(file: InputFile) -> Iterator[Conversation]:
    for line, source in file.lines():
        yield alternating((text, source) for text in line.split(END_OF_UTTERANCE))
