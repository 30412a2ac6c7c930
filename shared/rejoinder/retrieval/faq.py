"""Stage 2: match the message alone against approved answers and silenced topics."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import NamedTuple

from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import Message
from rejoinder.retrieval.scan import BETWEEN_ANSWERS, Match, Scan
from rejoinder.text.tokens import MAX_TOKENS
from rejoinder.vectors import Query


class FaqMatches(NamedTuple):
    matches: Iterable[Match] = ()  # best first, and found only as they are asked for
    best: float = -1.0
    is_silenced: bool = False
    scored: int = 0


def match_faq(index: Index, message: Message) -> FaqMatches:
    if not index.has_faq:
        return FaqMatches()
    encoder, levels = index.question_encoder(), index.manifest.thresholds
    length = len(encoder.tokens(message.text))
    queries = [Query(encoder(text)) for text in message.readings(length > levels.long_question)]
    scan, *closing = (_scan(index, query) for query in queries)
    margin = 0 if length >= MAX_TOKENS else levels.closing_margin
    if closing and closing[0].top() > scan.top() + margin:
        scan = closing[0]
    matches = scan.matches(index.overlay.apply, BETWEEN_ANSWERS)
    first = list(islice(matches, 1))
    best = first[0].cosine if first else -1.0

    silenced = index.input_filter.silenced
    silence = max(query.cosines(silenced).max() for query in queries) if len(silenced) else -1
    level = levels.answered_silent_from if message.is_answered else levels.silent_from
    is_silenced = silence >= min(max(level, best), levels.always_silent_from)
    return FaqMatches(chain(first, matches), best, is_silenced, len(scan.scores))


def _scan(index: Index, query: Query) -> Scan:
    scan = Scan([index.answers, index.overlay.answers], [query])
    if len(index.overlay.answers):
        scan.scores[len(index.answers) :] += index.manifest.answers.newcomer_bonus
    return scan
