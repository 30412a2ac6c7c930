"""Whether any sentence of the message is about a silenced topic."""

import re
from collections.abc import Callable, Iterable, Iterator

from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import Message
from rejoinder.text.splitting import clauses_of
from rejoinder.vectors import Query

_PASSAGE = 180  # characters, which the encoder reads whole
_MOST_READ_ALONE = 48
_UP_TO_A_PASSAGE = re.compile(rf"\S.{{,{_PASSAGE}}}(?!\S)|\S{{1,{_PASSAGE}}}")


def is_silenced(
    index: Index, message: Message, embed: Callable[[str], Query], best: Callable[[str], float]
) -> bool:
    """`best` gives the cosine of a text's best approved answer, which can clear it."""
    silenced, levels = index.input_filter.silenced, index.manifest.thresholds
    if not len(silenced) or levels.parts is None:
        return False

    def nearness(text: str) -> float:
        return float(embed(text).cosines(silenced).max())

    def is_near(text: str, level: float) -> bool:
        near = nearness(text)
        return near >= level and near >= min(best(text), levels.always_silent_from)

    level = levels.answered_silent_from if message.is_answered else levels.silent_from
    if is_near(message.text, level):
        return True
    level = max(level, levels.parts.silent_from)
    return any(is_near(text, level) for text in _suspects(message, nearness))


def _suspects(message: Message, nearness: Callable[[str], float]) -> list[str]:
    """Every sentence and clause. A long text is first read by passages, to find where to look."""
    if len(message.text) <= 8 * _PASSAGE:
        return list(dict.fromkeys(_pieces(message.sentences)))
    passages = sorted(_passages(message.sentences), key=lambda p: -nearness(" ".join(p)))
    nearest = (sentence for passage in passages[:_MOST_READ_ALONE] for sentence in passage)
    return list(dict.fromkeys(_pieces(nearest)))[:_MOST_READ_ALONE]


def _pieces(sentences: Iterable[str]) -> Iterator[str]:
    for sentence in sentences:
        yield sentence
        yield from clauses_of(sentence, without_joints=True)
        if len(sentence) > _PASSAGE:
            yield from _cuts(sentence)


def _cuts(sentence: str) -> list[str]:
    return _UP_TO_A_PASSAGE.findall(sentence)


def _passages(sentences: Iterable[str]) -> Iterator[list[str]]:
    passage: list[str] = []
    length = 0
    for piece in (cut for sentence in sentences for cut in _cuts(sentence)):
        if passage and length + len(piece) > _PASSAGE:
            yield passage
            passage, length = [], 0
        passage.append(piece)
        length += len(piece) + 1
    yield passage
