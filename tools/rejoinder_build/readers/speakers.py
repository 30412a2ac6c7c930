"""Who is the assistant. A wrong guess would offer customers' words as replies, so none is made."""

from collections.abc import Iterable, Set

from rejoinder.errors import InputError
from rejoinder.text.messages import Role
from rejoinder_build.corpus import FileLine, FileSummary
from rejoinder_build.readers.columns import Names, name_key
from rejoinder_build.readers.usual_names import BOTS, MACHINES, USUAL_ROLES

_NOBODY = frozenset(("", "0", "anonymous", "unknown", "none", "null", "nan", "n/a"))
_LONGEST_NAME = 200
_NAMES_SHOWN = 8


def is_role_word(name: str) -> bool:
    return len(name) <= _LONGEST_NAME and name_key(name) in USUAL_ROLES


def usual_role(name: str) -> Role | None:
    return USUAL_ROLES[name_key(name)] if is_role_word(name) else None


def as_customer(name: str) -> str | None:
    """A word such as `guest` is shared by many customers, and so names none."""
    return None if is_role_word(name) or name.casefold() in _NOBODY else name


class Speakers:
    """The speakers of one file. Call `require_clear_roles` once all have been seen."""

    def __init__(self, names: Names, summary: FileSummary, column: str = "") -> None:
        self._names, self._summary = names, summary
        self._place = f" in the {column!r} column" if column else ""
        self._roles: dict[tuple[str, Role | None], Role | None] = {}
        self._unsided: dict[str, FileLine] = {}  # those whose side only their name can tell
        self._named: dict[str, bool] = {}

    def is_named(self, speaker: str) -> bool:
        """By `--assistant`. Asking is what tells that option that it has matched."""
        if speaker not in self._named:
            self._named[speaker] = self._names.is_named_assistant(speaker)
        return self._named[speaker]

    def role(self, speaker: str, source: FileLine, side: Role | None = None) -> Role | None:
        """None for a speaker whose messages are no part of the conversation.

        `side` is what another column says, such as `inbound`.
        """
        if (speaker, side) not in self._roles:
            role = self._roles[speaker, side] = self._settle(speaker, source, side)
            if speaker and (side != "user" or speaker not in self._summary.speakers):
                self._summary.speakers[speaker] = role
            if role == "assistant" and speaker and not is_role_word(speaker):
                self._summary.agents.add(speaker)
        return self._roles[speaker, side]

    def are_named_customers(self) -> bool:
        """One unknown name for every user is a word for the role, such as `Gast`."""
        return sum(role == "user" for role in self._roles.values()) > 1

    def bots_beside_people(self, repliers: Iterable[Set[str]]) -> set[str]:
        """By who replied in each conversation. A bot that hands over to people gives no replies."""
        bots = {name for name, _ in self._roles if name_key(name) in BOTS}
        bots = {name for name in bots if not self.is_named(name)}
        for names in repliers if bots else ():
            if names & bots and any(name_key(name) not in MACHINES for name in names):
                self._summary.speakers.update(dict.fromkeys(bots))
                return bots
        return set()

    def require_clear_roles(self, why: str = "") -> None:
        """Unknown names can only pass as users where the other side is accounted for."""
        if any(self._named.values()) or not (doubtful := self._doubtful()):
            return
        shown = ", ".join(repr(name[:40]) for name in doubtful[:_NAMES_SHOWN])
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
            if name_key(speaker) == "user":  # of the desk, as Chatwoot and Help Scout have it
                return "assistant"
            raise InputError(
                f"{source}: {speaker!r}{self._place} is a customer, but the row is marked as "
                "outgoing; remove whichever column does not say who wrote a row"
            )
        return usual

    def _doubtful(self) -> list[str]:
        strangers = [name for name in self._unsided if not is_role_word(name)]
        known = {
            (name_key(name), role)
            for (name, side), role in self._roles.items()
            if side or is_role_word(name)
        }
        sides = {role for _, role in known}
        if strangers:
            # Among a customer's chats, one may have had no answer.
            is_unanswered = len(self._roles) == 1 and self._names.columns.assistant
            return (
                [] if is_unanswered or ("assistant" in sides and "user" not in sides) else strangers
            )
        # Beside `customer`, and with no other word for the staff, `user` may well be that word.
        has_staff = any(role == "assistant" and key not in BOTS for key, role in known)
        if has_staff or ("customer", "user") not in known:
            return []
        return [name for name in self._unsided if name_key(name) == "user"]
