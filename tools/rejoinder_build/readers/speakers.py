"""Who is the assistant. A wrong guess would offer customers' words as replies, so none is made."""

from rejoinder.errors import InputError
from rejoinder.text.messages import Role
from rejoinder_build.corpus import FileSummary, Source
from rejoinder_build.readers.columns import Names, name_key

_USUAL_SPEAKERS: dict[Role | None, str] = {
    "user": "user human customer client visitor guest caller enduser requester lead contact",
    "assistant": "assistant agent bot chatbot gpt chatgpt model support supportagent operator "
    "admin teammate team staff agentbot",
    "tool": "tool function observation toolresult toolresponse functionresponse ipython",
    None: "system developer functioncall toolcall tooluse activity note internalnote privatenote",
}
_USUAL_ROLES = {key: role for role, keys in _USUAL_SPEAKERS.items() for key in keys.split()}
_NOBODY = frozenset(("", "0", "anonymous", "unknown", "none", "null", "nan", "n/a"))
_LONGEST_NAME = 200
_NAMES_SHOWN = 8


def is_role_word(name: str) -> bool:
    return len(name) <= _LONGEST_NAME and name_key(name) in _USUAL_ROLES


def usual_role(name: str) -> Role | None:
    return _USUAL_ROLES[name_key(name)] if is_role_word(name) else None


def as_customer(name: str) -> str | None:
    """A word such as `guest` is shared by many customers, and so names none."""
    return None if is_role_word(name) or name.casefold() in _NOBODY else name


class Speakers:
    """The speakers of one file. Call `require_clear_roles` once all have been seen."""

    def __init__(self, names: Names, summary: FileSummary) -> None:
        self._names = names
        self._summary = summary
        self._roles: dict[tuple[str, Role | None], Role | None] = {}
        self._strangers: dict[str, Source] = {}
        self._has_named_assistant = False

    def role(self, speaker: str, source: Source, side: Role | None = None) -> Role | None:
        """None for a speaker whose messages are no part of the conversation.

        `side` is what another column says, such as `inbound`. It settles who an unknown name is.
        """
        if (speaker, side) not in self._roles:
            role: Role | None = _USUAL_ROLES.get(name_key(speaker), side or "user")
            if self._names.is_named_assistant(speaker):
                self._has_named_assistant = True
                role = "assistant"
            elif side is None and not is_role_word(speaker):
                self._strangers[speaker] = source
            self._roles[speaker, side] = role
            if speaker:
                self._summary.speakers[speaker] = role
        if self._roles[speaker, side] is None:
            self._summary.dropped[f"{speaker} messages"] += 1
        return self._roles[speaker, side]

    def are_named_customers(self) -> bool:
        """One unknown name for every user is a word for the role, such as `Kunde`."""
        return sum(role == "user" for role in self._roles.values()) > 1

    def require_clear_roles(self) -> None:
        """Unknown names can only pass as users where the other side is accounted for."""
        if not self._strangers or self._has_named_assistant:
            return
        known = {role for (name, _), role in self._roles.items() if name not in self._strangers}
        if "assistant" in known and "user" not in known:
            return
        # Among a customer's chats, one may have had no answer.
        if len(self._roles) == 1 and self._names.columns.assistant:
            return
        strangers = list(self._strangers)
        shown = ", ".join(repr(name[:40]) for name in strangers[:_NAMES_SHOWN])
        more = " and others" if len(strangers) > _NAMES_SHOWN else ""
        raise InputError(
            f"{self._strangers[strangers[0]]}: cannot tell which side {shown}{more} speak for; "
            "name each speaker whose messages are replies with --assistant"
        )
