"""The conversations and approved answers that the owner supplied, in one form for every file."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from rejoinder.text import messages
from rejoinder.text.messages import Role

if TYPE_CHECKING:  # reading files needs none of a release's libraries
    from rejoinder.release.rules import Rules

# How far back a reply's context is searched. One WhatsApp chat can go on for years.
_RECENT_TURNS = 30


class FileLine(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


class LoggedTurn(NamedTuple):
    role: Role
    text: str  # A tool's text is its result, as JSON or plain text.
    source: FileLine
    tool: str = ""
    arguments: str = ""
    failed: bool = False

    def as_sent(self) -> messages.Turn:
        """The turn in the form that a request carries."""
        return messages.Turn(self.role, self.text, self.tool, self.arguments, self.failed)

    def with_text(self, text: str) -> "LoggedTurn":
        return LoggedTurn(self.role, text, self.source, self.tool, self.arguments, self.failed)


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
        """Gives the turns at these positions new texts. An empty text removes its turn."""
        for position, text in texts.items():
            self.turns[position] = self.turns[position].with_text(text)
        if all(texts.values()):
            return
        kept = [position for position in range(len(self.turns)) if texts.get(position) != ""]
        self.turns[:] = [self.turns[position] for position in kept]
        if self.times:
            self.times[:] = [self.times[position] for position in kept]

    def heard_before(self, position: int) -> list[LoggedTurn]:
        """The recent turns of the user and the tools before this position."""
        recent = self.turns[max(0, position - _RECENT_TURNS) : position]
        return [turn for turn in recent if turn.role != "assistant"]

    def assistant_texts(self) -> list[str]:
        return [turn.text for turn in self.turns if turn.role == "assistant"]

    def reply_positions(self) -> list[int]:
        """The positions of the turns that may be offered as replies."""
        if not self.has_roles:
            return list(range(1, len(self.turns)))
        positions = []
        for position, turn in enumerate(self.turns):
            if turn.role == "assistant" and position not in self.outdated:
                positions.append(position)
        return positions

    def call_positions(self) -> list[int]:
        """The positions at which an app would ask for a reply: after the user or a tool."""
        positions = []
        for position in range(1, len(self.turns)):
            is_reply = self.turns[position].role == "assistant" and position not in self.outdated
            if is_reply and self.turns[position - 1].role != "assistant":
                positions.append(position)
        return positions


@dataclass(slots=True)
class Answer:
    """A reply approved as written, with the messages that it answers, if any were given."""

    text: str
    source: FileLine
    id: str | None = None
    examples: list[str] = field(default_factory=list)
    # A value is a list if the answer's rows give several, as when two brands share it.
    metadata: dict[str, str | list[str]] = field(default_factory=dict)
    logged_as: list[str] = field(default_factory=list)  # the wordings behind a review sheet's row
    title: str = ""
    short_code: str = ""
    keywords: list[str] = field(default_factory=list)

    def descriptions(self) -> list[str]:
        """The title and keywords, together and singly, of an answer that has no examples."""
        names = [name for name in (self.title, *self.keywords) if name]
        if self.examples or not names:
            return []
        together = ", ".join(names)
        return list(dict.fromkeys([together, *names]))


@dataclass(slots=True)
class ApprovedCorrection:
    """A reply that was approved for one point of a conversation, and is no answer elsewhere."""

    answer: Answer  # Its examples, if any, only help to find the conversation.
    turns: Sequence[messages.Turn] = ()
    logged_at: FileLine | None = None  # where the logs have the turns, if they are not given
    variables: Mapping[str, Any] = field(default_factory=dict)
    rules: "Rules | None" = None  # set if a server has already made a template of the reply
    by_words: bool = False
    confirmed: Sequence[str] = ()  # values of the conversation that devices may have


Item = Conversation | Answer | ApprovedCorrection  # what a file's reader gives


@dataclass(slots=True)
class FileSummary:
    """How one file was read, for its owner to check."""

    name: str
    kind: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # a header, and what it was taken for
    speakers: dict[str, Role | None] = field(default_factory=dict)  # None for those left out
    counts: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)  # by cause
    samples: list[tuple[str, str]] = field(default_factory=list)  # a message, and its reply
    first_dropped: dict[str, tuple[FileLine, str]] = field(default_factory=dict)  # by cause
    agents: set[str] = field(default_factory=set)  # the names of those who wrote its replies

    def drop(self, cause: str, source: FileLine, text: str = "") -> None:
        """Counts something that was left out, and keeps the first example of each cause."""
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
            for turn in conversation.turns:
                yield turn.text
        for answer in self.answers:
            yield answer.text
            yield from answer.examples
