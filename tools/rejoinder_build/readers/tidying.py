"""Takes off a logged reply what belongs to one sending of it, and leaves its wording alone.

A reply is offered to be sent as it is, so this cuts less than `clean` does from a user's message.
"""

import re

from rejoinder.text.cleaning import without_footers, without_handles
from rejoinder.text.quoting import own_lines
from rejoinder_build.corpus import Conversation, FileSummary
from rejoinder_build.readers.notices import why_no_reply
from rejoinder_build.readers.reply_markup import html_to_reply
from rejoinder_build.readers.signatures import without_initials, without_signature

_REASONING = re.compile(r"(?ms)^<(think|thinking|reasoning|tool_call)>.*?(?:</\1>|\Z)")


def tidy_conversation(conversation: Conversation, summary: FileSummary) -> None:
    """Users' turns lose only their handles: the build cleans them as the edge does."""
    revised = {}
    for position, turn in enumerate(conversation.turns):
        text, cause = turn.text, None
        if turn.role == "assistant" or not conversation.has_roles:
            text = _as_seen(text)
            cause = why_no_reply(text) if conversation.has_roles else None
            text = "" if cause else _own_words(text)
        elif turn.role == "user":
            text = without_handles(text)
        if text != turn.text:
            revised[position] = text
            if not text:
                summary.drop(cause or "messages with no words of their own", turn.source, turn.text)
    conversation.revise(revised)


def _as_seen(text: str) -> str:
    if "<" in text:
        text = _REASONING.sub("", text).strip()
    # Tags and `>` in a block of code are what the reply says.
    return without_handles(text if "```" in text else html_to_reply(text).strip())


def _own_words(text: str) -> str:
    if "```" in text:
        return text
    return without_initials(_own_lines(text) if "\n" in text else text)


def _own_lines(text: str) -> str:
    written = text.splitlines()
    lines = [line.strip() for line in written]
    own = without_signature("\n".join(without_footers(own_lines(lines))).strip().split("\n"))
    if own == lines:
        return text
    indented = dict(zip(lines, written, strict=True))
    return "\n".join(line and indented.get(line, line) for line in own).strip()
