"""A reply without a name that the request does not give: the customer's, or the agent's."""

import re

from rejoinder.text.acts import does
from rejoinder.text.splitting import split_sentences

_BARE_GREETING = re.compile(
    r"(?i)(?:hi|hello|hey|thanks|thank you|ok|okay|hallo|hola|bonjour|ciao)"
)
_PAUSE = re.compile(r" ?(?:[,:;.!?，：。！？、]|\n|$)")
_SENTENCE_START = re.compile(r"(?:^|[.!?]\s+|\n)(?=[^.!?\n]{0,30}$)")


def without_name(text: str, name: str) -> str | None:
    """None where the name is part of what the text says, as in "It is booked under {name}"."""
    before, found, after = text.partition(name)
    if not (found and (pause := _PAUSE.match(after))):
        return None
    if before.rstrip().endswith((",", "，", "、")):
        return before.rstrip()[:-1] + after
    if not (start := _SENTENCE_START.search(before[-40:])):
        return None
    opening = before[-40:][start.end() :]
    if _BARE_GREETING.fullmatch(opening.strip()):
        return before.rstrip() + after
    # "Dear Mr" cannot stand alone, so all of the salutation goes.
    rest = after[pause.end() :].lstrip()
    if rest and (does("courtesy", opening.split()[0]) if opening else pause[0] in ",，、"):
        return before.removesuffix(opening) + rest[0].upper() + rest[1:]
    return None


def without_sentence(text: str, name: str) -> str | None:
    """Without the sentence that has the name. None where that is all that the text says."""
    for sentence in split_sentences(text):
        if name in sentence:
            before, _, after = text.partition(sentence)
            text = before + after.lstrip()
    return text.rstrip() or None
