"""The one spelling of a text that builds, servers and edges all agree on."""

import hashlib
import re
import unicodedata

# Controls, zero-width marks, variation selectors, lone surrogates and the replacement character.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069"
    "\ufe00-\ufe0f\ufeff\ufffd\ud800-\udfff]"
)
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")
_SENTENCE_END = re.compile(r"(?<=[.!?]) |(?<=[。!?])")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_EMOJI = "\u2600-\u27bf\U0001f000-\U0001faff"
_WORD = re.compile(f"[{_UNSPACED}{_EMOJI}]|[^\\W_{_UNSPACED}]+")


def normalise(text: str) -> str:
    """Fold away letter case, letter width, odd spaces and broken characters."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).translate(_PLAIN_QUOTES)
    return " ".join(text.casefold().split())


def words(normalised: str) -> list[str]:
    """Runs of letters and digits. An emoji, or a character of an unspaced script, stands alone."""
    return _WORD.findall(normalised)


def closing_question(normalised: str) -> str:
    """The last sentence that asks something, or else the last sentence."""
    sentences = [part.strip() for part in _SENTENCE_END.split(normalised) if words(part)]
    questions = [sentence for sentence in sentences if sentence.endswith("?")]
    return (questions or sentences or [normalised])[-1]


def reply_id(text: str) -> str:
    """The id of a reply that was given none. It depends on the text alone, so rebuilds keep it."""
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:16]
