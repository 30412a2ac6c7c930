"""Values that can be told by their shape: times, dates, amounts, numbers and names."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from rejoinder.text.acts import does
from rejoinder.text.spans import Phrases, Span, Token, names_and_numbers, tokens_of, words_of

TIME, DATE, AMOUNT, KNOWN = "time", "date", "amount", "known"
# After one of these, it is the word before it that says what a value is: "my zip is 90210".
LINKING_VERBS = frozenset(words_of("is s was be are ist es est è"))
_PRONOUNS = frozenset(words_of("it that this here there will would should das c"))
SPELT_NUMBERS = {
    word: str(number)
    for number, word in enumerate(
        words_of("one two three four five six seven eight nine ten eleven twelve"), 1
    )
}

_HOUR = rf"(?:\d\d?|{'|'.join(SPELT_NUMBERS)})"
_DAYTIME = r"(?: in the (?:morning|afternoon|evening)| at night)"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|(?-i:May)|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)"
_SHAPED = re.compile(
    rf"(?<!\w)(?:(?P<{TIME}>(?:half|(?:a )?quarter) (?:past|to) {_HOUR}{_DAYTIME}?"
    rf"|{_HOUR}(?:[:.]\d\d)?(?: ?[ap]\.?m\b| o.?clock{_DAYTIME}?|{_DAYTIME})"
    r"|\d\d?:\d\d|noon|midnight)"
    rf"|(?P<{DATE}>{_MONTH} (?:the )?(?:{_DAY}|\d\d?)|(?:the )?(?:{_DAY}|\d\d?) (?:of )?{_MONTH}"
    rf"|(?:the )?{_DAY}(?: of (?:this|next) month)?"
    r"|(?:the )?day after tomorrow|tomorrow|today|tonight"
    r"|(?:(?:this|next) )?(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"(?: (?:of )?(?:this|next) week)?"
    r"|\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{2,4})"
    rf"|(?P<{AMOUNT}>[$€£¥] ?\d[\d,]{{0,15}}(?:\.\d\d)?"
    r"|\d[\d,]{0,15}(?:\.\d\d)? ?(?:dollars|bucks|euros?|pounds|€)))(?!\w)",
    re.IGNORECASE,
)


class Typed(NamedTuple):
    """A value that a customer typed."""

    text: str
    shape: str
    # Its shape with what stands around it, such as `99999|order`. A build learns which to trust.
    cues: frozenset[str]


def kind_of(shape: str) -> str:
    return "number" if "9" in shape else "name" if "Aa" in shape else shape


def shape_of(value: str) -> str | None:
    """Of a time, a date or an amount."""
    match = _SHAPED.fullmatch(value)
    return match.lastgroup if match else None


def values_in(
    text: str, tokens: list[Token], ordinary: Container[str], known: Phrases[str]
) -> list[Span[str]]:
    """Each with its shape, in order. `known` has the values that look-ups often return."""
    words = tuple(token.word for token in tokens)
    starts = {token.start: place for place, token in enumerate(tokens)}
    found = []
    for match in _SHAPED.finditer(text):
        own = tokens_of(match[0])
        if (first := starts.get(match.start() + own[0].start)) is not None:
            found.append(Span(first, min(first + len(own), len(words)), str(match.lastgroup)))
    others = [
        *names_and_numbers(text, tokens, ordinary),
        *(span._replace(value=KNOWN) for span in known.find(words)),
        *(Span(place, place + 1, "9") for place, word in enumerate(words) if word in SPELT_NUMBERS),
    ]
    taken = {place for first, stop, _ in found for place in range(first, stop)}
    for span in others:
        if taken.isdisjoint(places := range(span.first, span.stop)):
            taken.update(places)
            found.append(span)
    return sorted(found)


def extent(text: str, tokens: list[Token], span: Span[str]) -> tuple[int, int]:
    """Where a value starts and ends in the text, an amount's sign included."""
    start, end = tokens[span.first].start, tokens[span.stop - 1].end
    if span.value == AMOUNT and start and text[start - 1] in "$€£¥":
        start -= 1
    elif span.value == AMOUNT and text[end : end + 2].lstrip().startswith("€"):
        end = text.index("€", end) + 1
    return start, end


def typed_in(
    text: str, question: str, ordinary: Container[str], known: Phrases[str]
) -> Iterator[Typed]:
    """`question` is what the assistant said last. A value that is being denied has no cues."""
    tokens, asked = tokens_of(text), " ".join(words_of(question[-100:])[-3:])
    for span in values_in(text, tokens, ordinary, known):
        first, stop, shape = span
        start, end = extent(text, tokens, span)
        before = [token.word for token in tokens[max(first - 2, 0) : first]]
        settings = {
            " ".join(before),
            *before[-1:],
            *(f">{t.word}" for t in tokens[stop : stop + 1]),
        }
        settings -= {""}
        if shape in (TIME, DATE, AMOUNT) or ("9" in shape and "A" in shape):  # cue enough
            settings.add("")
        is_named = len(before) == 2 and before[1] in LINKING_VERBS and before[0] not in _PRONOUNS
        is_answer = not is_named or before[0] in words_of(question[-100:])
        if asked and is_answer and ("Aa" not in shape or stop - first == len(tokens)):
            settings.add(f"? {asked}")
        clause = re.split(r"[,.;!?]", text[max(start - 20, 0) : start])[-1]
        cues = () if does("negated", clause) else (f"{shape}|{each}" for each in settings)
        value = text[start:end]
        yield Typed(SPELT_NUMBERS.get(value.lower(), value), shape, frozenset(cues))


def latest_typed(
    messages: Iterable[Sequence[Typed]], cues: frozenset[str], all_cues: frozenset[str]
) -> Typed | None:
    """Of messages that come newest first, the last value with one of `cues`, unless in doubt."""
    kinds = {kind_of(cue.partition("|")[0]) for cue in cues} - {"name"}
    for values in messages:
        if found := {each.text: each for each in values if not cues.isdisjoint(each.cues)}:
            return found.popitem()[1] if len(found) == 1 else None
        # A later value that nothing accounts for may well be a correction.
        if any(all_cues.isdisjoint(each.cues) and kind_of(each.shape) in kinds for each in values):
            return None
    return None
