"""Conversations that name no roles, such as DailyDialog's."""

import re
from collections.abc import Iterable, Iterator
from itertools import cycle

from rejoinder.text.messages import Role
from rejoinder_build.corpus import Conversation, FileLine, LoggedTurn
from rejoinder_build.readers.files import InputFile

END_OF_UTTERANCE = "__eou__"
# Some copies have the topic, acts and emotions after the last turn.
_LABELS = re.compile(r" *+\t\s*+\S.*|[\s,;|]*+\d[\d\s,;|]*+")
_ROLES: tuple[Role, Role] = ("user", "assistant")
_LINES_JUDGED = 10


def alternating(messages: Iterable[tuple[str, FileLine]]) -> Conversation:
    """A conversation whose messages take turns, starting with the user. Empty ones are skipped."""
    roles = cycle(_ROLES)
    turns = []
    for text, source in messages:
        if text.strip():
            turns.append(LoggedTurn(next(roles), text.strip(), source))
    return Conversation(turns, has_roles=False)


def is_daily_dialog(file: InputFile) -> bool:
    return any(END_OF_UTTERANCE in line for line in file.first_lines(_LINES_JUDGED))


def read_daily_dialog(file: InputFile) -> Iterator[Conversation]:
    file.summary.kind = "DailyDialog"
    for line, source in file.lines():
        *texts, rest = line.split(END_OF_UTTERANCE)
        if texts and _LABELS.fullmatch(rest):
            file.summary.drop("labels after a dialogue", source, rest)
        else:
            texts.append(rest)
        yield alternating((text, source) for text in texts)
