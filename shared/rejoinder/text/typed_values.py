"""Values that can be told by their shape: times, dates, amounts, numbers and names."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from rejoinder.text.acts import does
from rejoinder.text.spans import Phrases, Span, Token, Words, names_and_numbers, tokens_of, words_of

TIME = "time"
DATE = "date"
AMOUNT = "amount"
KNOWN = "known"  # a value that look-ups often return
# After one of these, it is the word before it that says what a value is: "my zip is 90210".
LINKING_VERBS = frozenset(words_of("is s was be are ist es est è"))
_PRONOUNS = frozenset(words_of("it that this here there will would should das c"))
_NUMBER_WORDS = words_of("one two three four five six seven eight nine ten eleven twelve")
SPELT_NUMBERS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS, 1)}

_QUESTION_CHARACTERS = 100
_QUESTION_WORDS = 3  # the last ones, which mostly say what is asked for
_DENIAL_CHARACTERS = 20  # before a value, in which a negation applies to it
_CLAUSE_END = re.compile(r"[,.;!?]")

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
    if "9" in shape:
        return "number"
    return "name" if "Aa" in shape else shape


def shape_of(value: str) -> str | None:
    """Whether a value is a time, a date or an amount."""
    match = _SHAPED.fullmatch(value)
    return match.lastgroup if match else None


def values_in(
    text: str, tokens: list[Token], ordinary: Container[str], known: Phrases[str]
) -> list[Span[str]]:
    """A text's values in order, with their shapes. `known` are those that look-ups often return."""
    words = tuple(token.word for token in tokens)
    starts = {token.start: place for place, token in enumerate(tokens)}
    found = []
    for match in _SHAPED.finditer(text):
        own = tokens_of(match[0])
        if (first := starts.get(match.start() + own[0].start)) is not None:
            found.append(Span(first, min(first + len(own), len(words)), str(match.lastgroup)))
    others = list(names_and_numbers(text, tokens, ordinary))
    others += [span._replace(value=KNOWN) for span in known.find(words)]
    for place, word in enumerate(words):
        if word in SPELT_NUMBERS:
            others.append(Span(place, place + 1, "9"))
    taken: set[int] = set()
    for span in found:
        taken.update(range(span.first, span.stop))
    for span in others:
        if taken.isdisjoint(places := range(span.first, span.stop)):
            taken.update(places)
            found.append(span)
    return sorted(found)


def extent(text: str, tokens: list[Token], span: Span[str]) -> tuple[int, int]:
    """Where a value starts and ends in the text, an amount's sign included."""
    start = tokens[span.first].start
    end = tokens[span.stop - 1].end
    if span.value == AMOUNT and start and text[start - 1] in "$€£¥":
        start -= 1
    elif span.value == AMOUNT and text[end : end + 2].lstrip().startswith("€"):
        end = text.index("€", end) + 1
    return start, end


def typed_in(
    text: str, question: str, ordinary: Container[str], known: Phrases[str]
) -> Iterator[Typed]:
    """`question` is what the assistant said last. A value that is being denied has no cues."""
    tokens = tokens_of(text)
    asked = words_of(question[-_QUESTION_CHARACTERS:])
    for span in values_in(text, tokens, ordinary, known):
        start, end = extent(text, tokens, span)
        clause = _CLAUSE_END.split(text[max(start - _DENIAL_CHARACTERS, 0) : start])[-1]
        settings = () if does("negated", clause) else _settings_of(span, tokens, asked)
        cues = frozenset(f"{span.value}|{setting}" for setting in settings)
        value = text[start:end]
        yield Typed(SPELT_NUMBERS.get(value.lower(), value), span.value, cues)


def _settings_of(span: Span[str], tokens: list[Token], asked: Words) -> set[str]:
    """The one or two words before a value, the word after it, and the question that it answers."""
    first, stop, shape = span
    before = [token.word for token in tokens[max(first - 2, 0) : first]]
    settings = {before[-1], " ".join(before)} if before else set()
    if stop < len(tokens):
        settings.add(f">{tokens[stop].word}")
    is_code = "9" in shape and "A" in shape
    if is_code or shape in (TIME, DATE, AMOUNT):  # such a shape is cue enough
        settings.add("")
    is_named = len(before) == 2 and before[1] in LINKING_VERBS and before[0] not in _PRONOUNS
    is_answer = not is_named or before[0] in asked
    is_name_among_words = "Aa" in shape and stop - first < len(tokens)
    if asked and is_answer and not is_name_among_words:
        settings.add(f"? {' '.join(asked[-_QUESTION_WORDS:])}")
    return settings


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
