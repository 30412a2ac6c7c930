"""Where each desk says who spoke, whether the customer saw it, when, and what was said.

A string of paths means the first of them that has a value. See `NestedObject.get`.
"""

from collections.abc import Mapping
from typing import NamedTuple

from rejoinder_build.readers.causes import (
    AUTOMATIC,
    CALLS,
    DELETED,
    DRAFTS,
    EVENTS,
    FAILED,
    FORWARDS,
    MERGES,
    NOTES,
    TRANSCRIPTS,
)

# A field's value means one of these four, or else gives a cause for leaving its message out.
CUSTOMER = "the customer"
TEAM = "the team"
SEEN = "seen"  # It neither hides the message nor tells its side.
UNKNOWN = "unknown"  # It stops the build.
ABSENT = ""  # the value of a field that a message lacks

CHATWOOT_BOTS = ("agentbot", "agent_bot", "captain::assistant", "captain_assistant")


class StatusField(NamedTuple):
    paths: str
    meanings: Mapping[str, str]  # by the value, in lower case
    otherwise: str = UNKNOWN


class JsonMapping(NamedTuple):
    name: str
    signs: tuple[set[str], ...]  # Some object in its files has all the keys of one of these.
    message: set[str]  # the keys that every message has
    conversation: str
    time: str
    text: str
    author: str
    author_name: str
    speaker: StatusField
    marks: tuple[StatusField, ...]
    reply_marks: tuple[StatusField, ...] = ()  # for the team's messages alone
    customer: str = ""  # Without it, the customer is the first to speak as one.
    channel: str = ""
    mailed_from: tuple[str, ...] = ()
    mailed_to: tuple[str, ...] = ()
    is_markdown: bool = False
    is_newest_first: bool = False


def _flag(paths: str, cause: str) -> StatusField:
    """A field that leaves its message out if it has any value other than false."""
    return StatusField(paths, {ABSENT: SEEN, "false": SEEN}, otherwise=cause)


CHATWOOT = JsonMapping(
    "Chatwoot",
    signs=({"message_type", "content", "private", "sender"},),
    message={"message_type"},
    conversation="conversation_id conversation.id ^id",
    time="created_at",
    text="content",
    author="sender.id sender_id",
    author_name="sender.name",
    customer="^meta.contact.id ^meta.sender.id conversation.meta.sender.id",
    speaker=StatusField(
        "message_type",
        {"0": CUSTOMER, "1": TEAM, "2": EVENTS, "3": AUTOMATIC}
        | {"incoming": CUSTOMER, "outgoing": TEAM, "activity": EVENTS, "template": AUTOMATIC},
    ),
    marks=(
        StatusField("private", {"false": SEEN, "true": NOTES}),
        StatusField("content_type", {"voice_call": CALLS}, otherwise=SEEN),
        _flag("content_attributes.deleted", DELETED),
    ),
    reply_marks=(
        # An echo is what someone on the team sent from the channel's own app. It has no sender.
        StatusField(
            "sender.type sender_type sender content_attributes.external_echo",
            {"user": SEEN, "agent": SEEN, "true": SEEN},
            otherwise=AUTOMATIC,
        ),
        StatusField("status", {"failed": FAILED, "3": FAILED}, otherwise=SEEN),
        _flag("content_attributes.external_error", FAILED),
        _flag("content_attributes.automation_rule_id additional_attributes.campaign_id", AUTOMATIC),
    ),
    mailed_from=("content_attributes.email.from", "sender.email"),
    mailed_to=("content_attributes.to_emails",),  # empty if it went to the contact
    is_markdown=True,
)

# A comment does not say which side its author is on. `zendesk_team.py` works that out.
ZENDESK = JsonMapping(
    "Zendesk",
    signs=(
        {"author_id", "public", "body"},
        {"ticket_events"},
        {"users", "next_page"},
        {"users", "links"},
    ),
    message={"author_id", "public"},
    conversation="ticket_id ^ticket_id ^ticket.id ^id",
    time="created_at ^created_at ^timestamp",
    text="html_body body plain_body",
    author="author_id",
    author_name="author.name author_name author",
    customer="^requester_id ^requester.id ^ticket.requester_id requester_id",
    channel="via.channel ^via.channel ^via",
    speaker=StatusField("author.role", {"end-user": CUSTOMER, "agent": TEAM, "admin": TEAM}, SEEN),
    marks=(
        StatusField("public", {"true": SEEN, "false": NOTES}),
        StatusField("type event_type", {"voicecomment": CALLS}, otherwise=SEEN),
        StatusField("author_id", {"-1": AUTOMATIC}, otherwise=SEEN),  # the system's own user
        StatusField(
            "via.channel ^via.channel ^via",
            {"voice": CALLS, "chat_transcript": TRANSCRIPTS, "side_conversation": FORWARDS}
            | dict.fromkeys(("rule", "system", "answer_bot", "sample_ticket"), AUTOMATIC),
            otherwise=SEEN,
        ),
        StatusField(
            "via.source.rel",
            {"merge": MERGES, "trigger": AUTOMATIC, "automation": AUTOMATIC},
            otherwise=SEEN,
        ),
    ),
)

INTERCOM = JsonMapping(
    "Intercom",
    signs=({"conversation_parts"}, {"part_type", "author"}, {"delivered_as", "author"}),
    message={"author", "body"},
    conversation="conversation_id ^id",
    time="created_at ^created_at",
    text="body",
    author="author.id",
    author_name="author.name",
    speaker=StatusField(
        "author.type",
        {"admin": TEAM, "bot": AUTOMATIC, "team": AUTOMATIC}
        | dict.fromkeys(("user", "lead", "contact", "visitor"), CUSTOMER),
    ),
    marks=(_flag("redacted", DELETED),),
    reply_marks=(
        # There are scores of types, and the text of an assignment may be meant for a colleague.
        StatusField(
            "part_type",
            dict.fromkeys((ABSENT, "comment", "open", "close", "quick_reply"), SEEN)
            | {"note": NOTES, "note_and_reopen": NOTES},
            otherwise=EVENTS,
        ),
        StatusField(
            "delivered_as",
            dict.fromkeys((ABSENT, "admin_initiated", "customer_initiated"), SEEN),
            otherwise=AUTOMATIC,
        ),
        _flag("author.from_ai_agent", AUTOMATIC),
        _flag("author.is_ai_answer", AUTOMATIC),
    ),
)

HELP_SCOUT = JsonMapping(
    "Help Scout",
    signs=({"createdBy", "type", "body"},),
    message={"createdBy", "body"},
    conversation="conversationId ^id",
    time="createdAt",
    text="body",
    author="createdBy.id",
    author_name="createdBy.first",
    customer="^primaryCustomer.id customer.id",
    speaker=StatusField(
        "createdBy.type", {"customer": CUSTOMER, "user": TEAM, "system_user": AUTOMATIC}
    ),
    marks=(
        StatusField(
            "type",
            dict.fromkeys(("customer", "message", "reply", "chat", "beaconchat"), SEEN)
            | {"note": NOTES, "phone": CALLS, "lineitem": EVENTS}
            | {"forwardparent": FORWARDS, "forwardchild": FORWARDS},
        ),
        StatusField(
            "state",
            {ABSENT: SEEN, "published": SEEN, "hidden": DELETED, "bounced": FAILED}
            | dict.fromkeys(("draft", "review", "underreview", "scheduled"), DRAFTS),
        ),
        StatusField("^state", {"deleted": DELETED}, otherwise=SEEN),
    ),
    reply_marks=(
        # An agent can type in a customer's words.
        StatusField("type", {"customer": CUSTOMER}, otherwise=SEEN),
        StatusField("source.type", {"workflows": AUTOMATIC}, otherwise=SEEN),
    ),
    is_newest_first=True,
)

ZAMMAD = JsonMapping(
    "Zammad",
    signs=(
        {"ticket_id", "internal", "body", "sender_id"},
        {"ticket_id", "internal", "body", "from"},
    ),
    message={"ticket_id", "body"},
    conversation="ticket_id",
    time="created_at",
    text="body",
    author="origin_by_id created_by_id",
    author_name="",
    speaker=StatusField(
        "sender sender_id",
        {"agent": TEAM, "customer": CUSTOMER, "system": AUTOMATIC}
        | {"1": TEAM, "2": CUSTOMER, "3": AUTOMATIC},
    ),
    # The type does not say who sees an article, since a note can be public and a mail internal.
    marks=(StatusField("internal", {"false": SEEN, "true": NOTES}),),
    reply_marks=(
        StatusField("type", {"phone": CALLS}, otherwise=SEEN),
        StatusField("preferences.delivery_status", {"fail": FAILED}, otherwise=SEEN),
    ),
    mailed_from=("from", "reply_to"),
    mailed_to=("to", "cc"),
)

DESKS = {desk.name: desk for desk in (CHATWOOT, INTERCOM, HELP_SCOUT, ZAMMAD, ZENDESK)}
