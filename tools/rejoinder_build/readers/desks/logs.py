"""Joins desks' messages into conversations, which may go on in a later page or another file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from pathlib import Path

from rejoinder.text.markup import html_to_text
from rejoinder_build.corpus import Conversation, FileLine, FileSummary, LoggedTurn
from rejoinder_build.readers.causes import FORWARDS
from rejoinder_build.readers.columns import Names, StatusColumn
from rejoinder_build.readers.desks.folder import IMPORTED_FROM
from rejoinder_build.readers.desks.mappings import CUSTOMER, DESKS, SEEN, TEAM, ZENDESK, JsonMapping
from rejoinder_build.readers.desks.messages import DeskMessage, as_message
from rejoinder_build.readers.desks.objects import NestedObject, objects_in
from rejoinder_build.readers.desks.zendesk_team import UNKNOWN_SIDE, ZendeskTeam
from rejoinder_build.readers.notes import why_unsent
from rejoinder_build.readers.speakers import first_customer
from rejoinder_build.readers.structured.json_records import Record
from rejoinder_build.readers.tabular.times import dates_of

_OBJECTS_SEEN = 5000
# An owner who has added one of these to a desk's messages has said who wrote them.
_SPEAKER_KEYS = frozenset(("role", "speaker", "author_role", "author_type"))
_VISIBILITY_MARKS = ("visibility", "public", "private")


def desk_of(records: Sequence[object], names: Names) -> JsonMapping | None:
    """The desk that a file's first records came from, unless the owner has made a table of them."""
    for found in islice(objects_in(list(records)), _OBJECTS_SEEN):
        keys = found.fields.keys()
        if desk := DESKS.get(found.get(IMPORTED_FROM)):
            return desk
        for desk in DESKS.values():
            if any(keys >= sign for sign in desk.signs):
                has_chosen_column = not found.holders and any(map(names.is_chosen, keys))
                return None if has_chosen_column or keys & _SPEAKER_KEYS else desk
    return None


class DeskLogs:
    """Give it every file with `read`, and then take `conversations`."""

    def __init__(self, names: Names) -> None:
        self._names = names
        # Two accounts number their conversations alike, so only one folder's files are joined.
        self._accounts: dict[tuple[Path, str], _Account] = {}
        self.summaries: dict[str, FileSummary] = {}

    def read(self, desk: JsonMapping, records: Iterable[Record], summary: FileSummary) -> None:
        summary.kind = f"{desk.name}'s conversations"
        self.summaries[summary.name] = summary
        key = Path(summary.name).absolute().parent, desk.name
        account = self._accounts.setdefault(key, _Account(desk, self._names, self.summaries))
        for record, source in records:
            account.read(record, source)

    def conversations(self) -> Iterator[Conversation]:
        for account in self._accounts.values():
            yield from account.conversations()


class _Account:
    """The messages of one desk, from the files of one folder."""

    def __init__(
        self, desk: JsonMapping, names: Names, summaries: Mapping[str, FileSummary]
    ) -> None:
        self._desk = desk
        self._names = names
        self._summaries = summaries
        # Pages overlap, so each conversation's messages are kept by id. The last copy wins.
        self._messages: defaultdict[str, dict[str, DeskMessage]] = defaultdict(dict)
        self._metadata: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._team = ZendeskTeam() if desk is ZENDESK else None
        self._marks: dict[tuple[str, ...], list[StatusColumn]] = {}
        self._numbers = count()

    def read(self, record: object, source: FileLine) -> None:
        """Messages that name no conversation make one with the others of their record or file."""
        unnamed = f"record {next(self._numbers)}"
        for found in objects_in(record):
            if self._team:
                self._team.observe(found)
            is_message = found.fields.keys() >= self._desk.message
            if not is_message:
                continue
            key = found.get(self._desk.conversation)
            if not key:
                key = source.file if found.fields is record else unnamed
            own_id = found.get("id") or f"message {next(self._numbers)}"
            self._messages[key][own_id] = self._message(found, source)
            if self._names.columns.metadata:
                self._metadata[key] = self._metadata_of(found) | self._metadata[key]

    def conversations(self) -> Iterator[Conversation]:
        times = {}
        for key in self._messages:
            times[key] = self._put_in_order(key)
        if self._team:
            self._team.settle(self._messages)
            for summary in self._summaries.values():
                summary.agents |= self._team.names
        for key, by_id in self._messages.items():
            messages = [self._with_named_team(message) for message in by_id.values()]
            messages = _mark_forwards(messages)
            yield self._conversation(messages, times[key], self._metadata.get(key, {}))

    def _message(self, found: NestedObject, source: FileLine) -> DeskMessage:
        message = as_message(found, self._desk, source)
        if message.standing not in (TEAM, SEEN):
            return message
        # A file may also mark visibility with a key that its desk does not use.
        keys = tuple(found.fields)
        if keys not in self._marks:
            marks = self._names.marks(keys)
            self._marks[keys] = [mark for mark in marks if mark.kind in _VISIBILITY_MARKS]
        marked = [(mark, found.get_own(mark.name)) for mark in self._marks[keys]]
        cause = why_unsent(marked, is_reply=True, source=source)
        return message._replace(standing=cause) if cause else message

    def _metadata_of(self, found: NestedObject) -> dict[str, str]:
        """The values in the message and in the objects around it. The innermost one wins."""
        metadata = {}
        for fields in (*reversed(found.holders), found.fields):
            keys = list(fields)
            for name, position in self._names.metadata_columns(keys).items():
                if text := NestedObject(fields, ()).get_own(keys[position]):
                    metadata[name] = text
        return metadata

    def _put_in_order(self, key: str) -> list[float]:
        """Sorts a conversation's messages. Returns their times, if all of them have one."""
        entries = list(self._messages[key].items())
        if self._desk.is_newest_first:
            entries.reverse()
        times = dates_of([message.time for _, message in entries])
        if times:
            order = sorted(range(len(entries)), key=times.__getitem__)
            entries = [entries[position] for position in order]
        self._messages[key] = dict(entries)
        return sorted(times)

    def _with_named_team(self, message: DeskMessage) -> DeskMessage:
        """Counts an author whom `--assistant` names for Zendesk's team. Their notes stay notes."""
        if not self._names.columns.assistant or not self._team:
            return message
        # Both are asked for, since asking is what marks the option as matched.
        named_by_id = self._names.is_named_assistant(message.author)
        named_by_name = self._names.is_named_assistant(message.author_name)
        may_reply = message.standing in (UNKNOWN_SIDE, CUSTOMER)
        if (named_by_id or named_by_name) and may_reply and message.author != message.customer:
            return message._replace(standing=TEAM)
        return message

    def _conversation(
        self, messages: list[DeskMessage], times: list[float], metadata: dict[str, str]
    ) -> Conversation:
        turns = []
        kept_times = []
        for position, message in enumerate(messages):
            summary = self._summaries[message.source.file]
            if message.standing == TEAM:
                turns.append(LoggedTurn("assistant", message.text, message.source))
                summary.agents.add(message.author_name)
            elif message.standing == CUSTOMER:
                turns.append(LoggedTurn("user", html_to_text(message.text), message.source))
            else:
                summary.drop(message.standing, message.source, message.text)
                continue
            if times:
                kept_times.append(times[position])
        customers = [message.customer for message in messages]
        customers += [message.author for message in messages if message.standing == CUSTOMER]
        customer = first_customer(customers)
        return Conversation(turns, customer=customer, metadata=metadata, times=kept_times)


def _mark_forwards(messages: list[DeskMessage]) -> list[DeskMessage]:
    """Marks the mail between the team and a third party, such as a supplier, as forwards."""
    if messages[0].standing == FORWARDS:
        return [message._replace(standing=FORWARDS) for message in messages]
    customers: set[str] = set()  # Both sets hold mail addresses.
    outsiders: set[str] = set()
    marked = []
    for message in messages:
        is_forward = False
        if message.standing == CUSTOMER:
            is_forward = not outsiders.isdisjoint(message.mailed_from)
            if not is_forward:
                customers.update(message.mailed_from)
        elif customers and message.mailed_to and customers.isdisjoint(message.mailed_to):
            outsiders.update(message.mailed_to)
            is_forward = message.standing == TEAM
        marked.append(message._replace(standing=FORWARDS) if is_forward else message)
    return marked
