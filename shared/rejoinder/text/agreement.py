"""Makes the English words beside a placeholder agree with its value."""

import re
from collections.abc import Container, Mapping

_ARTICLE = re.compile(r"\b([Aa])(n?)(?= \{([\w.]+)\})")
# A number after one of these counts something. After a noun it is a label: "Option 1 costs".
_COUNTED = re.compile(
    r"(\b(?:has|have|with|and|for|of|found|got|want|need|like|in|about|only|just) \{([\w.]+)\} )"
    r"(people|[a-z]{2,}[^\Wsuia]s)\b"
)


def in_agreement(template: str, values: Mapping[str, str | None], words: Container[str]) -> str:
    """`words` are those of the language, which a singular must be among."""

    def singular(found: re.Match[str]) -> str:
        before, name, plural = found.groups()
        return before + (_singular(plural, words) if values.get(name) == "1" else plural)

    template = _ARTICLE.sub(lambda found: _article(found, values.get(found[3]) or ""), template)
    return _COUNTED.sub(singular, template) if "1" in values.values() else template


def _singular(plural: str, words: Container[str]) -> str:
    if plural == "people":
        return "person"
    forms = plural[:-1], plural[:-2], f"{plural[:-3]}y"
    return next((form for form in forms if form in words), plural)


def _article(found: re.Match[str], value: str) -> str:
    """Chooses "a" or "an". Where spelling does not tell, as with "Uber" or "8", it stays."""
    start = value.lower()
    is_unclear = (
        not start[:1].isalpha() or start.startswith(("u", "h", "eu", "one")) or value[:2].isupper()
    )
    if is_unclear:
        return found[0]
    return f"{found[1]}n" if start[0] in "aeio" else found[1]
