"""Fetches a Zendesk account's macros, team and tickets.

Zendesk gives all its tickets' events as one stream that can start at any time, so a later run goes
on from where the archive ends.
"""

import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from typing import Any, NamedTuple

import httpx

from rejoinder.errors import ServiceError, UnavailableError
from rejoinder.text.message_parts import Json
from rejoinder_build.importing.archive import Archive
from rejoinder_build.importing.client import DeskClient
from rejoinder_build.readers.desks.mappings import ZENDESK
from rejoinder_build.readers.desks.zendesk_team import CHANGES_READ, STAFF_ROLES

_EVENTS = "api/v2/incremental/ticket_events"
_WITH_COMMENTS = {"include": "comment_events"}
_PAGE_SIZE = {"page[size]": "100"}
_LEAST_AGE = 61  # seconds. Zendesk refuses a start within the last minute.
_EVENT_KEYS = ("id", "ticket_id", "timestamp", "created_at", "updater_id", "via")
_USER_KEYS = ("id", "name", "role")


class _ApiPage(NamedTuple):
    items: list[Json]
    # The query of the link to the next page. The link's host is ignored, to keep the token safe.
    following: httpx.QueryParams | None
    end_time: int = 0  # Only a page of events has one.


def headers(token: str) -> dict[str, str]:
    """The header for an OAuth token, or for an API token written as `EMAIL/token:TOKEN`."""
    if "/token:" in token:
        return {"Authorization": f"Basic {b64encode(token.encode()).decode()}"}
    return {"Authorization": f"Bearer {token}"}


@dataclass
class _StreamState:
    """What the archive holds so far."""

    tickets: set[int] = field(default_factory=set)
    team: list[Json] = field(default_factory=list)
    end_time: int = 0
    # A page starts with the events of the second at which the last one ended, so those repeat.
    last_event_ids: set[int] = field(default_factory=set)

    def note_events(self, events: list[Json]) -> None:
        self.tickets.update(event["ticket_id"] for event in events)
        if events:
            self.last_event_ids = {event["id"] for event in events}


def fetch(
    client: DeskClient,
    archive: Archive,
    advance: Callable[[int, int | None], None],
    note: Callable[[str], None],
) -> dict[str, int]:
    macros = _all_listed(client, "macros", _PAGE_SIZE)
    archive.begin(macros)
    saved = _saved_state(archive)
    team = _team(client, note)
    if team and team != saved.team:
        archive.add({"users": team})

    changed: set[int] = set()
    query = {"start_time": min(saved.end_time, int(time.time()) - _LEAST_AGE)}
    for page in _pages(client, _EVENTS, query, _events, _WITH_COMMENTS):
        events = [event for event in page.items if event["id"] not in saved.last_event_ids]
        end_time = max(saved.end_time, page.end_time)
        if events or end_time > saved.end_time:
            archive.add({"ticket_events": events, "end_time": end_time})
        saved.end_time = end_time
        saved.note_events(page.items)
        changed.update(event["ticket_id"] for event in events)
        advance(len(saved.tickets), None)
    total = len(saved.tickets)
    advance(total, total)
    return {"macros": len(macros), "conversations": total, "new_or_changed": len(changed)}


def _saved_state(archive: Archive) -> _StreamState:
    saved = _StreamState()
    for record in archive.records():
        saved.note_events(record.get("ticket_events", []))
        saved.team = record.get("users", saved.team)
        saved.end_time = record.get("end_time", saved.end_time)
    return saved


def _team(client: DeskClient, note: Callable[[str], None]) -> list[Json]:
    try:
        users = _all_listed(client, "users", {"role[]": STAFF_ROLES, **_PAGE_SIZE})
    except ServiceError as refusal:
        if refusal.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            raise
        note("Zendesk does not list its agents, so they will be told by what they did.")
        return []
    team = []
    for user in users:
        if user.get("role") in STAFF_ROLES:
            team.append({key: user.get(key) for key in _USER_KEYS})
    return team


def _all_listed(client: DeskClient, resource: str, query: Json) -> list[Json]:
    items = []
    for page in _pages(client, f"api/v2/{resource}", query, partial(_listed, resource)):
        items += page.items
    return items


def _pages(
    client: DeskClient,
    path: str,
    first: Json,
    read: Callable[[Any], _ApiPage],
    always: Json | None = None,
) -> Iterator[_ApiPage]:
    """Follows the pages from the `first` query on. The query `always` is added to each."""
    query: httpx.QueryParams | None = httpx.QueryParams(first)
    asked = set()
    while query is not None:
        query = query.merge(always)
        if query in asked:
            raise UnavailableError(f"Zendesk's pages of {path} go round in a circle")
        asked.add(query)
        page = client.get(path, query, read)
        yield page
        query = page.following


def _listed(key: str, answer: Any) -> _ApiPage:
    """A page of a list, which Zendesk pages by cursor or by offset."""
    items = [dict(item) for item in answer[key]]
    meta = answer.get("meta") or {}
    if "has_more" in meta:
        following = _query_of(answer["links"]["next"]) if meta["has_more"] else None
    else:
        following = _query_of(answer["next_page"]) if answer.get("next_page") else None
    return _ApiPage(items, following)


def _events(answer: Any) -> _ApiPage:
    events = [event for event in map(_trimmed, answer["ticket_events"]) if event]
    is_last = answer.get("end_of_stream", not answer["ticket_events"]) or not answer["next_page"]
    following = None if is_last else _query_of(answer["next_page"])
    return _ApiPage(events, following, int(answer.get("end_time") or 0))


def _query_of(link: str) -> httpx.QueryParams:
    return httpx.QueryParams(link.partition("?")[2])


def _trimmed(event: Json) -> Json | None:
    """The event with only what the readers use, or None if that is nothing.

    Most of the stream is tags, fields, and copies of each comment in three forms.
    """
    children = []
    for child in event.get("child_events") or ():
        if child.keys() >= ZENDESK.message:
            children.append(_trimmed_comment(child))
        elif child.keys() & CHANGES_READ:
            children.append(child)
    if not children:
        return None
    kept = {key: event[key] for key in _EVENT_KEYS if key in event}
    # The ids are taken again so that an event without one is refused as a wrong answer.
    return kept | {"id": event["id"], "ticket_id": event["ticket_id"], "child_events": children}


def _trimmed_comment(comment: Json) -> Json:
    unread = {"attachments", "plain_body"}
    if comment.get("html_body"):
        unread.add("body")
    return {key: value for key, value in comment.items() if key not in unread}
