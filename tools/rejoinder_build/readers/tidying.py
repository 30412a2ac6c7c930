"""Takes HTML, quoted history, @handles, reasoning, footers and signatures off logged replies.

A reply is offered to be sent as it is, so it keeps its wording, greeting and line breaks. This cuts
less than `clean` does from a user's message.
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
    """Tidies the turns in place, and drops those that turn out to be no replies.

    Users' turns lose only their handles, because the build cleans them later as the edge does.
    """
    revised = {}
    for position, turn in enumerate(conversation.turns):
        text = turn.text
        cause = None
        if not conversation.has_roles:
            text = _own_words(_visible_text(text))
        elif turn.role == "assistant":
            text = _visible_text(text)
            cause = why_no_reply(text)
            text = "" if cause else _own_words(text)
        elif turn.role == "user":
            text = without_handles(text)
        if text != turn.text:
            revised[position] = text
            if not text:
                summary.drop(cause or "messages with no words of their own", turn.source, turn.text)
    conversation.revise(revised)


def _visible_text(text: str) -> str:
    if "<" in text:
        text = _REASONING.sub("", text).strip()
    if not _has_code(text):
        text = html_to_reply(text).strip()
    return without_handles(text)


def _has_code(text: str) -> bool:
    """Tags and `>` in a block of code are content, so such a reply keeps its HTML and quotes."""
    return "```" in text


def _own_words(text: str) -> str:
    if _has_code(text):
        return text
    if "\n" in text:
        text = _own_lines(text)
    return without_initials(text)


def _own_lines(text: str) -> str:
    """The text without quoted history, footers and signature. Its lines keep their indents."""
    written = text.splitlines()
    lines = [line.strip() for line in written]
    body = "\n".join(without_footers(own_lines(lines))).strip()
    kept = without_signature(body.split("\n"))
    if kept == lines:
        return text
    as_written = dict(zip(lines, written, strict=True))
    as_written[""] = ""
    return "\n".join(as_written.get(line, line) for line in kept).strip()
