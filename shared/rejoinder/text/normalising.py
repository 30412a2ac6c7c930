"""The one spelling of a text that builds, servers and edges all agree on."""

import hashlib
import re
import unicodedata

# Controls, zero-width marks, variation selectors, lone surrogates and the replacement character.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069"
    "\ufe00-\ufe0f\ufeff\ufffd\ud800-\udfff]"
)
_PLAIN_QUOTES = dict(zip("‘’“”", "''\"\"", strict=True))
# Unicode's limit for stream-safe text. Sorting a longer run of marks takes quadratic time.
_LONG_RUN = re.compile(r"[^\x00-\x7f]{31,}")
_MOST_MARKS = 30
_PHRASE_LIGATURE = "\ufdfa"  # unfolds to 18 characters, so a page of it would become a book
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
EMOJI = "\u2600-\u27bf\U0001f000-\U0001faff"
# `\w` leaves out accents that stand apart, and the vowel signs of Arabic and of India's scripts.
MARKS = "\u0300-\u036f\u064b-\u0652\u0900-\u0903\u093a-\u094f\u0951-\u0963\u0981-\u0dff"
LETTER = f"(?:[^\\W_{UNSPACED}]|[{MARKS}])"  # or a digit
WORD = re.compile(f"[{UNSPACED}{EMOJI}]|{LETTER}+")
_MARKS_AS_SPACES = re.sub(rb"[^a-zA-Z0-9]", b" ", bytes(range(256)))  # for `translate`


def normalise(text: str) -> str:
    """Fold away letter case, letter width, odd spaces and broken characters."""
    if not (text.isascii() and text.isprintable()):
        text = _LONG_RUN.sub(_without_excess_marks, _INVISIBLE.sub("", text))
        if text.count(_PHRASE_LIGATURE) > _MOST_MARKS:
            text = text.replace(_PHRASE_LIGATURE, " ")
        text = unicodedata.normalize("NFKC", text)
        for curly, plain in _PLAIN_QUOTES.items():  # many times quicker than `translate`
            text = text.replace(curly, plain)
    return " ".join(text.casefold().split())


def _without_excess_marks(run: re.Match[str]) -> str:
    marks = set(filter(_is_mark, set(run[0])))
    if not marks:
        return run[0]
    kept = []
    count = 0
    for character in run[0]:
        count = count + 1 if character in marks else 0
        if count <= _MOST_MARKS:
            kept.append(character)
    return "".join(kept)


def _is_mark(character: str) -> bool:
    return bool(unicodedata.combining(unicodedata.normalize("NFKD", character)[0]))


def words(normalised: str) -> list[str]:
    """Runs of letters and digits. An emoji, or a character of an unspaced script, stands alone."""
    if normalised.isascii():  # the same, several times quicker
        return normalised.encode().translate(_MARKS_AS_SPACES).decode().split()
    return WORD.findall(normalised)


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.casefold().split())


def reply_id(text: str) -> str:
    """The id of a reply that was given none. It depends on the text alone, so rebuilds keep it."""
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:16]
