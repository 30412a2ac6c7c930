"""Works out who is on a Zendesk's team. Its comments do not say, and people in copy can comment.

The requester is the customer. The team is whoever is an agent or admin in a saved page of users, is
an assignee, or has, other than by mail, written a note on or set the status of someone else's
ticket. With no list of users, `_likely_team` adds to those, and anyone else's comments are dropped.
An integration that posts under an agent's account passes for that agent.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Mapping

from rejoinder_build.readers.causes import DELETED, NOTES
from rejoinder_build.readers.desks.mappings import CUSTOMER, SEEN, TEAM, ZENDESK
from rejoinder_build.readers.desks.messages import DeskMessage
from rejoinder_build.readers.desks.objects import NestedObject

UNKNOWN_SIDE = "comments from someone who may not be on the team (give its ids to --assistant)"
STAFF_ROLES = ("agent", "admin")
# An import keeps only the changes that have one of these keys.
CHANGES_READ = {"requester_id", "assignee_id", "status", "comment_id", "field_name"}

_AGENTS_STATUSES = ("pending", "hold", "solved")
# People in copy answer by mail, and Zendesk files a stranger's mail as a note.
_MAIL = ("email", "mail")


class ZendeskTeam:
    """Give it every object with `observe`. Then `settle` gives each comment its side."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self._members: set[str] = set()
        self._is_listed = False  # whether the files have a list of the team
        self._is_stream = False  # A stream of events may begin in the middle of a ticket.
        self._requesters: dict[str, str] = {}  # by ticket
        self._begun: set[str] = set()  # the tickets whose first event is in the files
        self._worked_on: set[tuple[str, str]] = set()  # a ticket, and who set its status
        self._deleted: set[str] = set()  # tickets
        self._made_private: set[str] = set()  # comments

    def observe(self, found: NestedObject) -> None:
        self._is_stream = self._is_stream or "child_events" in found.fields
        if found.get("role") in STAFF_ROLES:
            self._members.add(found.get("id"))
            self.names.add(found.get("name"))
            self._is_listed = True
        if assignee := _new_value(found, "assignee_id") or found.get("assignee.id"):
            self._members.add(assignee)
        kind = found.get("event_type type")
        if kind in ("Create", "Change"):
            self._observe_change(found, kind)
        elif kind == "CommentPrivacyChange" and found.get("public") == "false":
            self._made_private.add(found.get("comment_id"))

    def settle(self, tickets: Mapping[str, dict[str, DeskMessage]]) -> None:
        """Sets each comment's side in place. A ticket's comments must be in order, by their ids."""
        requesters = {key: self._requester(key, own.values()) for key, own in tickets.items()}
        team = self._surely_team(tickets, requesters)
        if not self._is_listed:
            whole = self._begun if self._is_stream else tickets.keys()
            team |= _likely_team(tickets, requesters, team, whole)
        for ticket, comments in tickets.items():
            requester = requesters[ticket]
            for key, comment in comments.items():
                standing = comment.standing
                if ticket in self._deleted:
                    standing = DELETED
                elif key in self._made_private:
                    standing = NOTES
                elif standing == SEEN:
                    standing = self._side(comment, requester, team)
                comments[key] = comment._replace(standing=standing, customer=requester)

    def _observe_change(self, change: NestedObject, kind: str) -> None:
        ticket = change.get(ZENDESK.conversation)
        if kind == "Create":
            self._begun.add(ticket)
        if requester := _new_value(change, "requester_id"):
            self._requesters[ticket] = requester
        status = _new_value(change, "status")
        if status == "deleted":
            self._deleted.add(ticket)
        elif status:
            self._deleted.discard(ticket)
        channel = change.get("via.channel via ^via.channel ^via").lower()
        if status in _AGENTS_STATUSES and channel not in (*_MAIL, "rule"):
            self._worked_on.add((ticket, change.get("^updater_id ^author_id")))

    def _requester(self, ticket: str, comments: Collection[DeskMessage]) -> str:
        """The stated requester, or else the first author from outside the team."""
        first = next(iter(comments))
        if stated := self._requesters.get(ticket) or first.customer:
            return stated
        if self._begun and ticket not in self._begun:
            return ""  # The export begins after the ticket was opened.
        for comment in comments:
            if comment.standing in (SEEN, CUSTOMER) and comment.author not in self._members:
                return comment.author
        return ""

    def _surely_team(
        self, tickets: Mapping[str, dict[str, DeskMessage]], requesters: Mapping[str, str]
    ) -> set[str]:
        """The known members, and whoever acted as an agent. A list lacks those who have left."""
        acts = set(self._worked_on)
        for ticket, comments in tickets.items():
            for comment in comments.values():
                if comment.standing == NOTES and comment.channel not in _MAIL:
                    acts.add((ticket, comment.author))
        team = set(self._members)
        for ticket, person in acts:
            requester = requesters.get(ticket)
            if requester and requester != person:
                team.add(person)
        return team

    def _side(self, comment: DeskMessage, requester: str, team: set[str]) -> str:
        if comment.author == requester:  # One of the team can be a customer too.
            return CUSTOMER
        if comment.author in team:
            return TEAM
        return CUSTOMER if self._is_listed else UNKNOWN_SIDE


def _likely_team(
    tickets: Mapping[str, dict[str, DeskMessage]],
    requesters: Mapping[str, str],
    known: set[str],
    whole: Container[str],
) -> set[str]:
    """Those who answer several requesters, or who answer first where no known agent does.

    Answers by mail do not count. `whole` has the tickets whose beginning is in the files.
    """
    customers = set(requesters.values())
    team = set()
    requesters_answered: defaultdict[str, set[str]] = defaultdict(set)
    for ticket, comments in tickets.items():
        seen = [comment for comment in comments.values() if comment.standing == SEEN]
        not_mailed = [comment for comment in seen if comment.channel not in _MAIL]
        answerers = [comment.author for comment in not_mailed if comment.author not in customers]
        if not answerers or not requesters[ticket]:
            continue
        if ticket in whole and known.isdisjoint(comment.author for comment in seen):
            team.add(answerers[0])
        for author in answerers:
            requesters_answered[author].add(requesters[ticket])
    return team | {author for author, answered in requesters_answered.items() if len(answered) > 1}


def _new_value(change: NestedObject, field: str) -> str:
    """The value that a change gives a field. Events have the field as a key, and audits by name."""
    return change.get("value" if change.fields.get("field_name") == field else field)
