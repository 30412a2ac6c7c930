"""Tells which speakers are the assistant.

A wrong guess would offer customers' words as replies, so a name whose side is not clear stops the
build. Unknown names count as users only if `--assistant` names a speaker of the file, or if the
file has a usual name for the assistant and none for the user.
"""

from collections.abc import Iterable, Set

from rejoinder.errors import InputError
from rejoinder.text.messages import Role
from rejoinder_build.corpus import FileLine, FileSummary
from rejoinder_build.readers.columns import Names, name_key
from rejoinder_build.readers.errors import quoted
from rejoinder_build.readers.usual_names import BOTS, MACHINES, USUAL_ROLES

_NOBODY = frozenset(("", "0", "anonymous", "unknown", "none", "null", "nan", "n/a"))
_LONGEST_NAME = 200
_NAMES_SHOWN = 8


def is_role_word(name: str) -> bool:
    return len(name) <= _LONGEST_NAME and name_key(name) in USUAL_ROLES


def usual_role(name: str) -> Role | None:
    return USUAL_ROLES[name_key(name)] if is_role_word(name) else None


def first_customer(names: Iterable[str]) -> str | None:
    """The first name that identifies a customer. Many customers share a word such as `guest`."""
    for name in names:
        if not is_role_word(name) and name.casefold() not in _NOBODY:
            return name
    return None


class Speakers:
    """The speakers of one file. Call `require_clear_roles` once all have been seen."""

    def __init__(self, names: Names, summary: FileSummary, column: str = "") -> None:
        self._names = names
        self._summary = summary
        self._place = f" in the {column!r} column" if column else ""
        self._roles: dict[tuple[str, Role | None], Role | None] = {}  # by name and stated side
        # The speakers whose side no other column states, each with its first line.
        self._unsided: dict[str, FileLine] = {}
        self._named: dict[str, bool] = {}

    def is_named(self, speaker: str) -> bool:
        """Whether `--assistant` names the speaker. Asking also marks that option as matched."""
        if speaker not in self._named:
            self._named[speaker] = self._names.is_named_assistant(speaker)
        return self._named[speaker]

    def role(self, speaker: str, source: FileLine, side: Role | None = None) -> Role | None:
        """The speaker's role, or None if their messages are no part of the conversation.

        `side` is what another column says, such as `inbound`.
        """
        if (speaker, side) in self._roles:
            return self._roles[speaker, side]
        role = self._settle(speaker, source, side)
        self._roles[speaker, side] = role
        # An agent who also wrote in as a customer stays an agent in the summary.
        if speaker and (side != "user" or speaker not in self._summary.speakers):
            self._summary.speakers[speaker] = role
        if role == "assistant" and speaker and not is_role_word(speaker):
            self._summary.agents.add(speaker)
        return role

    def are_named_customers(self) -> bool:
        """Whether users have names of their own. One name for all is a role, such as `Gast`."""
        return list(self._roles.values()).count("user") > 1

    def bots_beside_people(self, repliers: Iterable[Set[str]]) -> set[str]:
        """The bots whose lines are to be dropped, given who replied in each conversation.

        A bot's own log gives replies. But if a bot and a person reply in one conversation, none of
        the file's bots do, unless `--assistant` names them.
        """
        bots = {name for name, _ in self._roles if name_key(name) in BOTS}
        bots = {name for name in bots if not self.is_named(name)}
        if not bots:
            return set()
        for names in repliers:
            if names & bots and any(name_key(name) not in MACHINES for name in names):
                self._summary.speakers.update(dict.fromkeys(bots, None))
                return bots
        return set()

    def require_clear_roles(self, why: str = "") -> None:
        """Refuses a file in which a speaker could be on either side."""
        if any(self._named.values()):
            return
        doubtful = self._doubtful()
        if not doubtful:
            return
        shown = ", ".join(map(quoted, doubtful[:_NAMES_SHOWN]))
        more = " and others" if len(doubtful) > _NAMES_SHOWN else ""
        raise InputError(
            f"{self._unsided[doubtful[0]]}: cannot tell which side {shown}{more}{self._place} "
            f"speak for{why}; name each speaker whose messages are replies with --assistant"
        )

    def _settle(self, speaker: str, source: FileLine, side: Role | None) -> Role | None:
        usual = USUAL_ROLES.get(name_key(speaker), side or "user")
        is_named = self.is_named(speaker)
        if side == "user" and (is_named or usual == "assistant"):
            return "user"  # One of the staff can be a customer too.
        if is_named:
            return "assistant"
        if side is None:
            self._unsided[speaker] = source
        elif side == "assistant" and usual == "user":
            if name_key(speaker) == "user":  # Chatwoot and Help Scout call an agent a user.
                return "assistant"
            raise InputError(
                f"{source}: {speaker!r}{self._place} is a customer, but the row is marked as "
                "outgoing; remove whichever column does not say who wrote a row"
            )
        return usual

    def _doubtful(self) -> list[str]:
        """The speakers who were taken for users, but who may be agents."""
        certain = set()
        for (name, side), role in self._roles.items():
            if side or is_role_word(name):
                certain.add((name_key(name), role))

        strangers = [name for name in self._unsided if not is_role_word(name)]
        if strangers:
            # `--assistant` may be for other files, while nobody answered the one speaker of this.
            is_unanswered = len(self._roles) == 1 and self._names.columns.assistant
            sides = {role for _, role in certain}
            lacks_only_users = "assistant" in sides and "user" not in sides
            return [] if is_unanswered or lacks_only_users else strangers

        # Beside `customer`, and with no other word for the staff, `user` may well be that word.
        has_staff = any(role == "assistant" and key not in BOTS for key, role in certain)
        if has_staff or ("customer", "user") not in certain:
            return []
        return [name for name in self._unsided if name_key(name) == "user"]
