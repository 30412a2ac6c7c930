"""`intents.json`: each intent has the patterns that ask for it, and responses to choose from."""

from collections.abc import Iterator

from rejoinder.errors import InputError
from rejoinder_build.corpus import Answer, FileLine
from rejoinder_build.readers.structured.json_records import as_text

_PATTERN_KEYS = ("patterns", "examples", "utterances", "questions", "text")
_RESPONSE_KEYS = ("responses", "response")


def is_intents(record: object) -> bool:
    match record:
        case {"messages": _} | {"conversations": _}:
            return False
        case {"intents": list()} | {"patterns": list(), "responses": _}:
            return True
    return False


def read_intents(record: object, source: FileLine) -> Iterator[Answer]:
    match record:
        case {"intents": list(intents)}:
            pass
        case _:
            intents = [record]
    for number, intent in enumerate(intents, 1):
        patterns, responses = (_texts(intent, keys) for keys in (_PATTERN_KEYS, _RESPONSE_KEYS))
        if patterns is None or responses is None:
            raise InputError(
                f'{source}: intent {number} needs "patterns" and "responses", each a list of texts'
            )
        if responses:
            yield from (Answer(text, source, examples=patterns.copy()) for text in responses)
        else:
            yield from (Answer("", source, examples=[pattern]) for pattern in patterns)


def _texts(intent: object, keys: tuple[str, ...]) -> list[str] | None:
    if not isinstance(intent, dict) or not (key := next(filter(intent.__contains__, keys), None)):
        return None
    given = intent[key]
    texts = [as_text(value) for value in (given if isinstance(given, list) else [given])]
    return None if None in texts else list(filter(None, texts))
