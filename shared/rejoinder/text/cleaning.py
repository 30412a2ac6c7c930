"""Finds the message in what was sent: without HTML, quoted history, signature or pleasantries.

Each part is known by its place and its shape. What might be a sentence of the body is kept.
"""

import re

from rejoinder.text.markup import html_to_text
from rejoinder.text.preambles import subject_in, without_preamble
from rejoinder.text.quoting import own_lines
from rejoinder.text.signatures import (
    LAST_LINES,
    LONGEST_LABEL,
    OWN_WORDS,
    after_salutation,
    is_courtesy,
    is_personal,
    is_sentence,
    signature_start,
)
from rejoinder.text.splitting import split_sentences

# What mail programs add: how it was sent, and then the name of a product or a device.
_FOOTER = re.compile(
    r"[-_*(\[ ]*+(?:(?i:sent|envoyé|enviado|inviato|verzonden|verstuurd|skickat|gesendet)"
    r" (?i:from|via|with|using|on|by|de|depuis|desde|do|da|vanaf|från|von|mit) "
    r"(?:\w++ ){0,2}(?:i?[A-Z]|\w*(?:phone|pad|mobile|tablet|android|mail)\b)"
    r"|(?:Get|Download) \w++(?: \w++)? for (?:iOS|Android|Mac|Windows)"
    r"|Von meinem .* gesendet|发自我的|从我的.*发送|\w++から送信)"
)
_HANDLES = re.compile(r"\.?(?:@\w[\w.]*+(?:[,:]?\s++|$))++")
# Small print speaks of the message itself, or of its recipient.
_SMALL_PRINT = re.compile(
    r"(?=.*\b(?:this|these) (?:e-?mail|message|communication|transmission))"
    r".*\b(?:confidential|privileged|intended|virus|printing|in error|disclos)"
    r"|.*\b(?:intended recipient|before printing|registered (?:office|in \w+ ))",
    re.I,
)


def clean(text: str) -> str:
    """A mail's subject and own words. A plain line loses only its handles."""
    subject, body = _subject_and_body(text)
    if "\n" in body:
        body = "\n".join(_without_pleasantries(body.split("\n")))
    return _joined(subject, body)


def body_of(text: str) -> str:
    """Like `clean`, but it keeps greetings and thanks."""
    return _joined(*_subject_and_body(text))


def _joined(subject: str, body: str) -> str:
    return f"{subject}\n{body}" if subject and body else subject or body


def without_handles(text: str) -> str:
    """Drops each @name at the start, by which a post on social media is addressed."""
    handles = _HANDLES.match(text)
    return text[handles.end() :] if handles else text


def _subject_and_body(text: str) -> tuple[str, str]:
    text = without_handles(text) or text
    if text.isprintable() and "<" not in text and "&" not in text:
        return "", text
    subject, lines = subject_in(text.split("\n"))
    body = _body("\n".join(lines))
    return (subject, body) if subject or body else ("", _body(text))


def _body(text: str) -> str:
    text = html_to_text(text).strip()
    lines = [line.strip() for line in text.splitlines()]
    if len(lines) < 2:
        return text
    lines = without_footers(own_lines(without_preamble(lines)))
    start = signature_start(lines)
    postscripts = filter(is_sentence, lines[start + 1 :])
    kept = [line for line in (*lines[:start], *postscripts) if line]
    return "\n".join(kept) or text


def without_footers(lines: list[str]) -> list[str]:
    """Small print is dropped from its first line to the end of its paragraph."""
    first = next((place for place, line in enumerate(lines) if line), 0)
    start = max(first + 1, len(lines) - LAST_LINES)
    kept = lines[:start]
    for paragraph in "\n".join(lines[start:]).split("\n\n") if lines[start:] else ():
        own = [line for line in paragraph.split("\n") if not _is_footer(line)]
        flowing = " ".join(own)
        stands_apart = not (kept[-1] and own and own[0])
        if not (stands_apart and _SMALL_PRINT.match(flowing) and not OWN_WORDS.search(flowing)):
            kept += own
        kept.append("")
    return kept


def _is_footer(line: str) -> bool:
    footer = _FOOTER.match(line) if len(line) <= LONGEST_LABEL else None
    return bool(footer and not is_personal(line[footer.end() :]))


def _without_pleasantries(lines: list[str]) -> list[str]:
    """Drops greetings and thanks at either end. A message that has nothing else keeps them."""
    lines = [line for line in (after_salutation(lines[0]), *lines[1:]) if line] or lines
    body = lines.copy()
    for end in (0, -1):
        for _ in range(min(len(body), LAST_LINES)):
            said = split_sentences(body[end])
            count = len(said)
            while said and is_courtesy(said[end]):
                del said[end]
            if said:
                body[end] = " ".join(said) if len(said) < count else body[end]
                break
            del body[end]
    return body or lines
