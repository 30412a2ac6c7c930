"""Fetches a Chatwoot account's canned responses and conversations.

Chatwoot lists conversations by their last activity, newest first, and each takes a request of its
own. A later run fetches a changed conversation's last page of messages again, and so it notices a
deleted message only on that page.
"""

import math
from collections.abc import Callable
from http import HTTPStatus
from itertools import count
from typing import Any, NamedTuple

from rejoinder.errors import ServiceError
from rejoinder.text.message_parts import Json
from rejoinder_build.importing.archive import Archive
from rejoinder_build.importing.client import DeskClient

_MESSAGES_A_PAGE = 20
# Conversations move up the list while it is read. Each further pass is short, and finds those.
_MOST_PASSES = 3


class _ListedConversation(NamedTuple):
    id: int
    active_at: float
    last_message: int
    contact: int | None


class _SavedConversation(NamedTuple):
    active_at: float
    last_message: int


def headers(token: str) -> dict[str, str]:
    return {"api_access_token": token}


def fetch(
    client: DeskClient, archive: Archive, account: int, advance: Callable[[int, int | None], None]
) -> dict[str, int]:
    base = f"api/v1/accounts/{account}"
    macros = client.get(f"{base}/canned_responses", {}, _macros)
    archive.begin(macros)
    history = _History(client, archive, f"{base}/conversations", advance)
    for _ in range(_MOST_PASSES):
        if not history.fetch_changes():
            break
    return {
        "macros": len(macros),
        "conversations": len(history.saved),
        "new_or_changed": history.fetched,
    }


class _History:
    """The conversations that the archive has, and the fetching of those that it lacks."""

    def __init__(
        self,
        client: DeskClient,
        archive: Archive,
        path: str,
        advance: Callable[[int, int | None], None],
    ) -> None:
        self._client = client
        self._archive = archive
        self._path = path
        self._advance = advance
        self.saved: dict[int, _SavedConversation] = {}
        self.fetched = 0
        self._whole_until = 0.0  # Every conversation last active before this is saved.
        for record in archive.records():
            self._remember(record)

    def fetch_changes(self) -> bool:
        """Goes down the list until the rest of it is saved. Returns whether anything was new."""
        fetched_before = self.fetched
        newest = 0.0
        oldest = math.inf
        is_in_order = True
        previous: list[_ListedConversation] = []
        for number in count(1):
            query = {"status": "all", "sort_by": "last_activity_at_desc", "page": number}
            page, total = self._client.get(self._path, query, _conversations)
            if not page or page == previous:
                break
            changed = [each for each in page if self._has_changed(each)]
            for conversation in changed:
                self._save(conversation)
                self._advance(len(self.saved), total)
            for conversation in page:
                is_in_order = is_in_order and conversation.active_at <= oldest
                oldest = conversation.active_at
            newest = newest or page[0].active_at
            has_all = len(self.saved) >= (total or 0)
            # The rest of the list is only known to be older if it has come in order so far.
            is_rest_saved = is_in_order and oldest < self._whole_until
            if is_rest_saved and has_all and not changed:
                break
            previous = page
        if newest > self._whole_until:
            self._add({"whole_until": newest})
        self._advance(len(self.saved), len(self.saved))
        return self.fetched > fetched_before

    def _has_changed(self, conversation: _ListedConversation) -> bool:
        saved = self.saved.get(conversation.id)
        if saved is None or conversation.active_at != saved.active_at:
            return True
        return conversation.last_message > saved.last_message

    def _save(self, conversation: _ListedConversation) -> None:
        saved = self.saved.get(conversation.id)
        known = saved.last_message if saved else 0
        try:
            messages = self._messages_after(known, conversation.id)
        except ServiceError as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
            return  # It was deleted since it was listed.
        self._add(
            {
                "id": conversation.id,
                "last_activity_at": conversation.active_at,
                "meta": {"contact": {"id": conversation.contact}},
                "payload": messages,
            }
        )
        self.fetched += 1

    def _messages_after(self, known: int, conversation: int) -> list[Json]:
        """Pages backwards to the last known message, since older versions have no `after`."""
        messages: dict[int, Json] = {}
        query: dict[str, int] = {}
        while True:
            page = self._client.get(f"{self._path}/{conversation}/messages", query, _messages)
            is_new = not page.keys() <= messages.keys()
            messages |= page
            if not is_new or len(page) < _MESSAGES_A_PAGE or min(page) <= known:
                return [messages[key] for key in sorted(messages)]
            query = {"before": min(page)}

    def _add(self, record: Json) -> None:
        self._archive.add(record)
        self._remember(record)

    def _remember(self, record: Json) -> None:
        self._whole_until = record.get("whole_until", self._whole_until)
        if "payload" in record:
            last = max((message["id"] for message in record["payload"]), default=0)
            self.saved[record["id"]] = _SavedConversation(record["last_activity_at"], last)


def _macros(answer: Any) -> list[Json]:
    if not isinstance(answer, list):
        raise TypeError
    return [dict(macro) for macro in answer]


def _conversations(answer: Any) -> tuple[list[_ListedConversation], int | None]:
    """One page of the list, and the number of conversations in all, if the answer gives it."""
    page = []
    for fields in answer["data"]["payload"]:
        sender = (fields.get("meta") or {}).get("sender") or {}
        latest = [int(message["id"]) for message in fields.get("messages") or () if message]
        active_at = float(fields.get("last_activity_at") or fields.get("timestamp") or 0)
        last_message = max(latest, default=0)
        page.append(
            _ListedConversation(int(fields["id"]), active_at, last_message, sender.get("id"))
        )
    total = (answer["data"].get("meta") or {}).get("all_count")
    return page, None if total is None else int(total)


def _messages(answer: Any) -> dict[int, Json]:
    """A page of messages by id. Attachments are left out, as their links open them for anyone."""
    messages = {}
    for fields in answer["payload"]:
        key = int(fields["id"])
        messages[key] = {name: value for name, value in fields.items() if name != "attachments"}
        messages[key]["id"] = key
    return messages
