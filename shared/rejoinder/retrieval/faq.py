"""Stage 2: match the message against approved answers and silenced topics."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from rejoinder.release.cluster import Reply
from rejoinder.release.thresholds import PartThresholds
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import Message
from rejoinder.retrieval.scan import BETWEEN_ANSWERS, Match, Scan
from rejoinder.retrieval.silence import is_silenced
from rejoinder.retrieval.vetoes import Vetoes
from rejoinder.text.splitting import is_question
from rejoinder.text.stance import lacks_subject, rejects
from rejoinder.text.tokens import MAX_TOKENS
from rejoinder.vectors import Query

Admits = Callable[[Reply], bool]


class FaqMatches(NamedTuple):
    # In the order to offer them, with falling cosines, and found only as they are asked for.
    matches: Iterable[Match] = ()
    best: float = -1.0
    is_silenced: bool = False
    scored: int = 0
    # The message asks for an answer that has been removed, so no logged reply should stand in.
    is_withdrawn: bool = False


class Reading(NamedTuple):
    """The message, or a part of it, with the answers that it may have."""

    text: str
    first: Match | None
    others: Iterator[Match]
    removed: float  # the cosine of the removed answer that it asks for, or -1

    @property
    def cosine(self) -> float:
        return self.first.cosine if self.first else -1.0


def match_faq(index: Index, message: Message, admits: Admits = lambda _: True) -> FaqMatches:
    """Answers that `admits` refuses are treated as if the release did not have them."""
    if not index.has_faq:
        return FaqMatches()
    if levels := index.manifest.thresholds.parts:
        return _Matcher(index, message, admits, levels).match()
    return _match_as_format_1(index, message, admits)


class _Matcher:
    def __init__(self, index: Index, message: Message, admits: Admits, levels: PartThresholds):
        self._index, self._message, self._admits, self._levels = index, message, admits, levels
        self._vetoes = Vetoes(index.input_filter, message)
        self._floor = index.manifest.answers.scale.cosine(index.manifest.threshold)
        self._queries: dict[str, Query] = {}
        self._scored = 0

    def match(self) -> FaqMatches:
        message = self._message
        if is_silenced(self._index, message, self._embed, self._best_cosine):
            return FaqMatches(is_silenced=True, scored=self._scored)
        whole = self._follow_up() or self._reading(message.text, self._embed(message.text))
        parts = [self._reading(part, self._embed(part)) for part in message.parts]
        rejected = self._rejected([whole, *parts]) if self._vetoes.is_negated else set()
        firsts = self._firsts(whole, parts) if parts or message.latest else [whole.first]
        if parts and len(self._index.overlay.answers):
            firsts = self._with_additions_doubted([*filter(None, firsts)])
        if rejected and whole.first and whole.first.reply.id in rejected:
            whole = whole._replace(others=iter(()))
        matches = _in_order(chain(filter(None, firsts), whole.others), rejected)
        first = next(matches, None)
        if first is None:
            least = self._floor if message.is_answered else self._index.manifest.answers.takeover
            removed = max(reading.removed for reading in (whole, *parts))
            return FaqMatches(scored=self._scored, is_withdrawn=removed >= least)
        return FaqMatches(chain([first], matches), first.cosine, False, self._scored)

    def _firsts(self, whole: Reading, parts: list[Reading]) -> list[Match | None]:
        """The best answer to each thing that is asked, the likeliest to be meant first."""
        margin, message = self._levels.margin, self._message
        # An addition is often a special case of a built answer, which one part then fits better.
        is_added = whole.first and whole.first.reply.id in self._added
        ranked = [(np.inf if message.is_answered or is_added else whole.cosine, whole.first)]
        asks = any(is_question(part.text) for part in parts)
        for part in parts:
            # Beside a question, a statement is mostly its background.
            doubt = margin * (3 if asks and not is_question(part.text) else 1)
            if part.first and part.cosine - doubt >= max(self._floor, whole.removed):
                cosine = part.cosine - (0 if is_question(part.text) else margin)
                match = part.first._replace(cosine=cosine)
                ranked.append((part.cosine - doubt + margin - self._levels.lead, match))
        if latest := self._new_question(whole):
            ranked.insert(0, (np.inf, latest))
        return [match for _, match in sorted(ranked, key=lambda pair: -pair[0])]

    def _new_question(self, whole: Reading) -> Match | None:
        """The answer to the last of several messages, if it does not go on from the others."""
        message = self._message
        if not message.latest or message.is_answered:
            return None
        latest = self._reading(message.latest, self._embed(message.latest))
        if latest.cosine < self._floor + self._levels.margin:
            return None
        # Halves of one question fit better together than either does alone.
        apart = max(latest.cosine, self._best_cosine(message.unanswered))
        stands_alone = latest.cosine >= whole.cosine - self._levels.new_question_slack
        return latest.first if stands_alone and apart >= whole.cosine else None

    def _follow_up(self) -> Reading | None:
        """The message read with the question before it, unless it has a subject of its own."""
        message, levels = self._message, self._levels
        if not message.follows:
            return None
        is_bare = lacks_subject(message.text)
        weight = 1.0 if is_bare else levels.follow_up_weight
        both = self._embed(message.text).vector + weight * self._embed(message.follows).vector
        reading = self._reading(message.text, Query(both / np.linalg.norm(both)))
        if reading.first is None:
            return None
        fit = self._fit(reading.first.reply, message.text)
        if fit < levels.follow_up_from and not is_bare:
            return None
        # A new subject fits better alone, and should not lose by the company.
        first = reading.first._replace(cosine=max(fit, reading.cosine))
        # The others fit only the earlier question, or only the words without their subject.
        unlikely = self._floor - levels.margin
        others = (match._replace(cosine=min(match.cosine, unlikely)) for match in reading.others)
        return reading._replace(first=first, others=others)

    def _with_additions_doubted(self, firsts: list[Match]) -> list[Match | None]:
        """An addition has few examples, and may share words with a message about something else.

        Unless some part is all but an example, or every part bears on it, it only just qualifies.
        """
        sure, doubted, least = [], [], self._index.manifest.answers.takeover
        copy = self._levels.addition_copy_from + self._index.manifest.answers.newcomer_bonus
        for first in firsts:
            parts = self._message.parts if first.reply.id in self._added else ()
            fits = [self._fit(first.reply, part) for part in parts]
            if fits and max(fits) < copy and min(fits) < self._levels.follow_up_from:
                doubted.append(first._replace(cosine=min(first.cosine, least)))
            else:
                sure.append(first)
        return [*sure, *doubted]

    def _rejected(self, readings: list[Reading]) -> set[str]:
        """The answers that one part turns down, and no other part asks for more clearly."""
        whole, *parts = readings
        rejected = set()
        for reading in [part for part in parts if rejects(part.text)] or [whole]:
            if reading.first and self._vetoes.is_rejected(reading.first.reply, reading.text):
                key = reading.first.reply.id
                wanting = (p for p in parts if p.first and p.first.reply.id == key)
                if not any(p.cosine > reading.cosine and not rejects(p.text) for p in wanting):
                    rejected.add(key)
        return rejected

    def _reading(self, text: str, query: Query) -> Reading:
        """Where the best answer is removed or ruled out, its weaker neighbours do not step in."""
        index, scan = self._index, self._scan(query)
        barred: list[tuple[float, bool]] = []

        def edit(stored: Reply) -> Reply | None:
            reply = index.overlay.apply(stored)
            if not self._admits(reply or stored):
                return None
            if reply and not self._vetoes.rule_out(reply, text):
                return reply
            if not barred:
                barred.append((scan.top(), reply is None))
            return None

        matches = scan.matches(edit, BETWEEN_ANSWERS)
        first = next(matches, None)
        if not barred or barred[0][0] < self._floor:
            return Reading(text, first, matches, -1.0)
        cosine, is_removed = barred[0]
        least = cosine - self._levels.stand_in_margin
        if first and (first.cosine >= least or self._is_meant_instead(first, text)):
            return Reading(text, first, matches, -1.0)
        return Reading(text, None, iter(()), cosine if is_removed else -1.0)

    def _is_meant_instead(self, match: Match, text: str) -> bool:
        """Whether the owner has added it since the build, or the text has its very details."""
        if match.cosine < self._floor:
            return False
        return self._vetoes.names(match.reply, text) or match.reply.id in self._added

    @cached_property
    def _added(self) -> set[str]:
        return {reply.id for reply in self._index.overlay.answers.replies()}

    def _fit(self, reply: Reply, text: str) -> float:
        scan = self._scan(self._embed(text))
        return next(scan.matches(lambda r: r if r.id == reply.id else None, BETWEEN_ANSWERS)).cosine

    def _best_cosine(self, text: str) -> float:
        """Removed answers count, so that an edit silences nothing."""
        scan = self._scan(self._embed(text))
        best = next(scan.matches(lambda r: r if self._admits(r) else None, BETWEEN_ANSWERS), None)
        return best.cosine if best else -1.0

    def _embed(self, text: str) -> Query:
        if text not in self._queries:
            self._queries[text] = Query(self._index.question_encoder()(text))
        return self._queries[text]

    def _scan(self, query: Query) -> Scan:
        scan = _scan(self._index, query)
        self._scored += len(scan.scores)
        return scan


def _in_order(matches: Iterable[Match], rejected: set[str]) -> Iterator[Match]:
    """Each answer once, and none more confident than the one before it."""
    seen, ceiling = set(rejected), np.inf
    for match in matches:
        if match.reply.id not in seen:
            seen.add(match.reply.id)
            ceiling = min(ceiling, match.cosine)
            yield match if match.cosine == ceiling else match._replace(cosine=ceiling)


def _match_as_format_1(index: Index, message: Message, admits: Admits) -> FaqMatches:
    def edit(stored: Reply) -> Reply | None:
        reply = index.overlay.apply(stored)
        return reply if reply and admits(reply) else None

    encoder, levels = index.question_encoder(), index.manifest.thresholds
    length = len(encoder.tokens(message.text))
    queries = [Query(encoder(text)) for text in message.readings(length > levels.long_question)]
    scan, *closing = (_scan(index, query) for query in queries)
    margin = 0 if length >= MAX_TOKENS else levels.closing_margin
    if closing and closing[0].top() > scan.top() + margin:
        scan = closing[0]
    matches = scan.matches(edit, BETWEEN_ANSWERS)
    first = list(islice(matches, 1))
    best = first[0].cosine if first else -1.0

    silenced = index.input_filter.silenced
    silence = max(query.cosines(silenced).max() for query in queries) if len(silenced) else -1
    level = levels.answered_silent_from if message.is_answered else levels.silent_from
    is_silent = silence >= min(max(level, best), levels.always_silent_from)
    return FaqMatches(chain(first, matches), best, is_silent, len(scan.scores))


def _scan(index: Index, query: Query) -> Scan:
    scan = Scan([index.answers, index.overlay.answers], [query])
    if len(index.overlay.answers):
        scan.scores[len(index.answers) :] += index.manifest.answers.newcomer_bonus
    return scan
