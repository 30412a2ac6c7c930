"""What the owner supplied, whichever files it came from."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

from rejoinder.text import messages
from rejoinder.text.messages import Role

if TYPE_CHECKING:  # reading files needs none of a release's libraries
    from rejoinder.release.rules import Rules

_RECENT_TURNS = 30


class FileLine(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


class LoggedTurn(NamedTuple):
    role: Role
    text: str  # of a tool: its result, as JSON or plain text
    source: FileLine
    tool: str = ""
    arguments: str = ""
    failed: bool = False

    def as_sent(self) -> messages.Turn:
        """As a request would have it."""
        return messages.Turn(self.role, self.text, self.tool, self.arguments, self.failed)


@dataclass(frozen=True, slots=True)
class Conversation:
    """Turns in order. Where the file names no roles, they alternate, starting with the user."""

    turns: list[LoggedTurn]
    has_roles: bool = True
    # What the desk knew of this conversation, such as the customer's name.
    variables: dict[str, str] = field(default_factory=dict)
    customer: str | None = None  # where the file says who it is
    metadata: dict[str, str] = field(default_factory=dict)
    # When each turn was sent, in seconds since 1970. Empty where the file does not say.
    times: list[float] = field(default_factory=list)
    # The positions of replies that were no longer true. They stay, corrected, only as context.
    outdated: set[int] = field(default_factory=set)

    def revise(self, texts: Mapping[int, str]) -> None:
        """New texts, by position. A turn that is left with none goes."""
        for position, text in texts.items():
            turn = self.turns[position]
            self.turns[position] = LoggedTurn(turn.role, text, *turn[2:])
        if not all(texts.values()):
            kept = [texts.get(position) != "" for position in range(len(self.turns))]
            self.turns[:], self.times[:] = compress(self.turns, kept), compress(self.times, kept)

    def heard_before(self, position: int) -> list[LoggedTurn]:
        """The user's and the tools' recent turns. One WhatsApp chat can go on for years."""
        recent = self.turns[max(0, position - _RECENT_TURNS) : position]
        return [turn for turn in recent if turn.role != "assistant"]

    def reply_positions(self) -> list[int]:
        """The turns that may be offered as replies."""
        if not self.has_roles:
            return list(range(1, len(self.turns)))
        return [
            i
            for i, turn in enumerate(self.turns)
            if turn.role == "assistant" and i not in self.outdated
        ]

    def call_positions(self) -> list[int]:
        """The turns that an app would have asked for: the assistant's, after the user or a tool."""
        return [
            i
            for i in range(1, len(self.turns))
            if self.turns[i].role == "assistant" and self.turns[i - 1].role != "assistant"
            if i not in self.outdated
        ]


@dataclass(slots=True)
class Answer:
    """A reply approved as written, with the messages that it answers, if any were given."""

    text: str
    source: FileLine
    id: str | None = None
    examples: list[str] = field(default_factory=list)
    # A list where its rows give several values, as when two brands share it.
    metadata: dict[str, str | list[str]] = field(default_factory=dict)
    logged_as: list[str] = field(default_factory=list)  # the wordings behind a review sheet's row
    title: str = ""
    short_code: str = ""
    keywords: list[str] = field(default_factory=list)

    def descriptions(self) -> list[str]:
        """What it is for, in the owner's words, where no example question shows that."""
        names = [name for name in (self.title, *self.keywords) if name]
        return [] if self.examples or not names else [*dict.fromkeys([", ".join(names), *names])]


@dataclass(slots=True)
class ApprovedCorrection:
    """A reply that was approved for one point of a conversation, and is no answer elsewhere."""

    answer: Answer  # whose examples, if any, only help to find the conversation
    turns: Sequence[messages.Turn] = ()
    logged_at: FileLine | None = None  # where the turns are, if they are not given
    variables: Mapping[str, Any] = field(default_factory=dict)
    rules: "Rules | None" = None  # of one that a server has made a template of already
    by_words: bool = False
    confirmed: Sequence[str] = ()  # values of the conversation that devices may have


@dataclass(slots=True)
class FileSummary:
    """How one file was read, for its owner to check."""

    name: str
    kind: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # a header, and what it was taken for
    speakers: dict[str, Role | None] = field(default_factory=dict)  # None: left out
    counts: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)  # by cause
    samples: list[tuple[str, str]] = field(default_factory=list)  # a message, and its reply
    first_dropped: dict[str, tuple[FileLine, str]] = field(default_factory=dict)  # by cause
    agents: set[str] = field(default_factory=set)  # the names of those who wrote its replies

    def drop(self, cause: str, source: FileLine, text: str = "") -> None:
        self.dropped[cause] += 1
        if cause not in self.first_dropped:
            self.first_dropped[cause] = source, text


@dataclass(slots=True)
class Corpus:
    conversations: list[Conversation] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    # Questions whose answer cell is empty: in a validation file, those that should be refused.
    unanswered: list[tuple[str, FileLine]] = field(default_factory=list)
    corrected: list[ApprovedCorrection] = field(default_factory=list)
    files: list[FileSummary] = field(default_factory=list)

    def texts(self) -> Iterator[str]:
        for conversation in self.conversations:
            yield from (turn.text for turn in conversation.turns)
        for answer in self.answers:
            yield from (answer.text, *answer.examples)
