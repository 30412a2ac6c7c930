"""Who is the assistant. A wrong guess would offer customers' words as replies, so none is made."""

from rejoinder.errors import InputError
from rejoinder.text.messages import Role
from rejoinder_build.corpus import FileSummary, Source
from rejoinder_build.readers.columns import Names, name_key

_USUAL_SPEAKERS: dict[Role | None, str] = {
    "user": "user human customer client visitor guest caller enduser requester",
    "assistant": "assistant agent bot chatbot gpt chatgpt model support supportagent operator",
    "tool": "tool function observation toolresult toolresponse functionresponse ipython",
    None: "system developer functioncall toolcall tooluse",
}
_USUAL_ROLES = {key: role for role, keys in _USUAL_SPEAKERS.items() for key in keys.split()}
_NOBODY = frozenset(("", "0", "anonymous", "unknown", "none", "null", "nan", "n/a"))
_NAMES_SHOWN = 8


def as_customer(name: str) -> str | None:
    """A word such as `guest` is shared by many customers, and so names none."""
    key = name_key(name)
    return None if key in _USUAL_ROLES or key in _NOBODY else name


class Speakers:
    """The speakers of one file. Call `require_clear_roles` once all have been seen."""

    def __init__(self, names: Names, summary: FileSummary) -> None:
        self._names = names
        self._summary = summary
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
            self._summary.speakers[speaker] = self._roles[speaker]
        return self._roles[speaker]

    def are_named_customers(self) -> bool:
        """One unknown name for every user is a word for the role, such as `Kunde`."""
        return len(self._strangers) > 1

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
