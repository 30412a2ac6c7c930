"""Whether any sentence of the message is about a silenced topic."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice

from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import Message
from rejoinder.text.normalising import words
from rejoinder.text.splitting import clauses_of
from rejoinder.vectors import Query

_MOST_READ = 96  # sentences and clauses, which bounds the encoder's work
# As much as the encoder reads whole: about 25 words, or 40 characters of a text without spaces.
_STRETCH = re.compile(r"(?:\S{1,40}+(?: |$)){1,25}|\S{1,40}")


def is_silenced(
    index: Index, message: Message, embed: Callable[[str], Query], best: Callable[[str], float]
) -> bool:
    """`best` gives the cosine of a text's best approved answer, which can clear it."""
    known, levels = index.input_filter, index.manifest.thresholds
    if not len(known.silenced) or levels.parts is None:
        return False

    def is_near(text: str, level: float) -> bool:
        near = float(embed(text).cosines(known.silenced).max())
        return near >= level and near >= min(best(text), levels.always_silent_from)

    level = levels.answered_silent_from if message.is_answered else levels.silent_from
    if is_near(message.text, level):
        return True
    level = max(level, levels.parts.silent_from)
    pieces = islice(_pieces(message.sentences, known.warning_words), _MOST_READ)
    return any(is_near(piece, level) for piece in pieces if piece != message.text)


def _pieces(sentences: Sequence[str], warning_words: Mapping[str, int]) -> Iterator[str]:
    """Each sentence and its clauses. Those with a word near a silenced topic come first."""

    def nearness(text: str) -> int:
        return max((warning_words[word] for word in warning_words.keys() & words(text)), default=0)

    stretches = [each.rstrip() for sentence in sentences for each in _STRETCH.findall(sentence)]
    if len(stretches) > 1:
        stretches = sorted(dict.fromkeys(stretches), key=nearness, reverse=True)
    for stretch in stretches:
        yield stretch
        yield from clauses_of(stretch, without_joints=True)
