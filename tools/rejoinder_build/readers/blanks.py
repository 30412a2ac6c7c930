"""Turns the blanks that an agent types over, such as `[AMOUNT]` and `XXX`, into placeholders.

Brackets that hold a link's text, a button ("Press [POWER]") or an abbreviation stay as they are,
and so does a pattern that the text describes ("it looks like XXX-XXX").
"""

import re
from itertools import count

from rejoinder.text.normalising import word_set
from rejoinder.text.placeholders import placeholder

_LABEL = r"[^\W\d_][\w '’/#.-]{1,58}+"
_BLANK = re.compile(
    # [LABEL] or [[LABEL]], unless it is a Markdown link or an index such as items[ID].
    rf"(?<![\w\]])\[\[?(?P<label>{_LABEL})\]\]?(?![(\[\]]|: *http)"
    rf"|<<?(?P<angled>{_LABEL})>>?"
    # XX/XX, XXX, $XX, or XX before a unit.
    r"|(?<!\w)(?<!X[.,:/-])(?:XX++(?:[.,:/-]XX++)++|XXX++|(?<=[$£€#])(?i:XX++(?:[.,]XX)?)"
    r"|XX(?= ?[%€]| (?:business |working )?(?:minutes|hours|days|weeks|months)))(?!-?\w)"
    # A run of underscores within a line.
    r"|(?<=\S )_{3,20}+(?!\w)"
)
# Brackets also set off buttons and asides, so a label must ask for a value, or be in capitals.
_FIRST_WORDS = word_set("insert enter add your customer customers client agent")
_LAST_WORDS = word_set(
    """name amount date time number id link url address email price total product item reason
    day days code reference carrier eta sku nombre fecha importe número nom montant numéro datum
    betrag nummer nome data valor"""
)
_LONGEST_ABBREVIATION = 3  # as in [OK], [F5] and [EUR]
_BEFORE_A_BUTTON = re.compile(
    r"(?i)(?:\b(?:press|click|tap|hit|hold|select|choose|go to|drück\w+|klick\w+|puls[ae]|clic"
    r"|cliquez|appuyez|clique)(?: (?:on|the|sie|auf|sur|en|em))*+|[\]>] ?[+>→]) ?\W?$"
)
_AFTER_A_BUTTON = re.compile(r"(?i) ?(?:key|button|tab|menu|field|box|icon|tag|element|option)s?\b")
_BEFORE_A_PATTERN = re.compile(
    r"(?i)\b(?:looks? like|format|form|pattern|example|e\.g\.|such as)"
    r"(?: is| this)?\W{1,3}(?:\w+-)?$"
)
_CONTEXT = 40  # how many characters before a blank are searched for those words


def with_blanks_as_placeholders(text: str) -> str:
    """Placeholders are named in capitals, so that `[name]` is not filled with the wrong name.

    Blanks that have no label become `{XXX}`, `{XXX_2}` and so on.
    """
    numbers = count(1)

    def replace(found: re.Match[str]) -> str:
        before = text[max(0, found.start() - _CONTEXT) : found.start()]
        if _BEFORE_A_PATTERN.search(before) or _AFTER_A_BUTTON.match(text, found.end()):
            return found[0]
        label = found["label"] or found["angled"]
        if label is None:
            number = next(numbers)
            return placeholder("XXX" if number == 1 else f"XXX_{number}")
        # Angle brackets around small letters hold a tag or a command's argument.
        is_tag = found["angled"] and not label.isupper()
        if is_tag or not _is_blank(label, before):
            return found[0]
        return placeholder("_".join(re.findall(r"\w+", label)).upper())

    return _BLANK.sub(replace, text)


def _is_blank(label: str, before: str) -> bool:
    words = re.findall(r"[^\W_]+", label.lower())
    names_a_value = words[-1] in _LAST_WORDS or words[0] == "xxx"
    asks_for_a_value = len(words) > 1 and words[0] in _FIRST_WORDS
    if names_a_value or asks_for_a_value:
        return True
    is_word_in_capitals = label.isupper() and len(label) > _LONGEST_ABBREVIATION
    return is_word_in_capitals and not _BEFORE_A_BUTTON.search(before)
