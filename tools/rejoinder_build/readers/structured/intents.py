"""`intents.json`: each intent has the patterns that ask for it, and responses to choose from."""

from collections.abc import Iterable, Iterator

from rejoinder.errors import InputError
from rejoinder_build.corpus import Answer, FileLine, FileSummary
from rejoinder_build.readers.structured.json_records import Record, as_list, as_text

_PATTERN_KEYS = ("patterns", "examples", "utterances", "questions", "text")
_RESPONSE_KEYS = ("responses", "response")


def is_intents(record: object) -> bool:
    match record:
        case {"messages": _} | {"conversations": _}:
            return False
        case {"intents": list()} | {"patterns": list(), "responses": _}:
            return True
    return False


def read_intents(records: Iterable[Record], summary: FileSummary) -> Iterator[Answer]:
    """Each of an intent's responses is an answer, with the intent's patterns as its examples."""
    summary.kind = "intents"
    for record, source in records:
        for number, intent in enumerate(_intents_in(record), 1):
            yield from _answers_of(intent, number, source)


def _intents_in(record: object) -> list[object]:
    match record:
        case {"intents": list(intents)}:
            return intents
    return [record]


def _answers_of(intent: object, number: int, source: FileLine) -> list[Answer]:
    patterns = _texts(intent, _PATTERN_KEYS)
    responses = _texts(intent, _RESPONSE_KEYS)
    if patterns is None or responses is None:
        raise InputError(
            f'{source}: intent {number} needs "patterns" and "responses", each a list of texts'
        )
    if not responses:
        return [Answer("", source, examples=[pattern]) for pattern in patterns]
    return [Answer(text, source, examples=patterns.copy()) for text in responses]


def _texts(intent: object, keys: tuple[str, ...]) -> list[str] | None:
    """The texts under the first of these keys that it has, or None if those are not texts."""
    if not isinstance(intent, dict):
        return None
    present = [key for key in keys if key in intent]
    if not present:
        return None
    texts = [as_text(value) for value in as_list(intent[present[0]])]
    if None in texts:
        return None
    return [text for text in texts if text]
