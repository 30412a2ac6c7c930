"""Who is the assistant. A wrong guess would offer customers' words as replies, so none is made."""

from typing import Literal

from rejoinder.errors import InputError
from rejoinder_build.corpus import Source
from rejoinder_build.readers.columns import Names, name_key

Role = Literal["user", "assistant"]

_USUAL_SPEAKERS: dict[Role | None, str] = {
    "user": "user human customer client visitor guest caller enduser requester",
    "assistant": "assistant agent bot chatbot gpt chatgpt model support supportagent operator",
    None: "system developer tool function functioncall observation",
}
_USUAL_ROLES = {key: role for role, keys in _USUAL_SPEAKERS.items() for key in keys.split()}
_NAMES_SHOWN = 8


class Speakers:
    """The speakers of one file. Call `require_clear_roles` once all have been seen."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._roles: dict[str, Role | None] = {}
        self._strangers: dict[str, Source] = {}
        self._has_named_assistant = False

    def role(self, speaker: str, source: Source) -> Role | None:
        """None for a speaker whose messages are no part of the conversation."""
        if speaker not in self._roles:
            if self._names.is_named_assistant(speaker):
                self._has_named_assistant = True
                self._roles[speaker] = "assistant"
            else:
                self._roles[speaker] = _USUAL_ROLES.get(name_key(speaker), "user")
                if name_key(speaker) not in _USUAL_ROLES:
                    self._strangers[speaker] = source
        return self._roles[speaker]

    def require_clear_roles(self) -> None:
        """Unknown names can only pass as users where the other side is accounted for."""
        if not self._strangers or self._has_named_assistant:
            return
        known = {role for speaker, role in self._roles.items() if speaker not in self._strangers}
        if "assistant" in known and "user" not in known:
            return
        strangers = list(self._strangers)
        shown = ", ".join(map(repr, strangers[:_NAMES_SHOWN]))
        more = " and others" if len(strangers) > _NAMES_SHOWN else ""
        raise InputError(
            f"{self._strangers[strangers[0]]}: cannot tell which side {shown}{more} speak for; "
            "name each speaker whose messages are replies with --assistant"
        )
