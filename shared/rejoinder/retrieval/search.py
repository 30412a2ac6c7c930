"""Stage 3: find the candidates, among the approved answers and in the core and a few clusters."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import log

import numpy as np

from rejoinder.release.cluster import StoredReply
from rejoinder.release.scorer import RIVALS, Features
from rejoinder.retrieval.call import Candidate, PredictedLookUp, Request, Suggestion
from rejoinder.retrieval.encode import QuestionVectors
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.ground import Grounded
from rejoinder.retrieval.index import Conversations, Index
from rejoinder.retrieval.narrowing import begun_rows, passing_rows
from rejoinder.retrieval.plugins import Context, Fetching
from rejoinder.retrieval.predict import Forecast, Predictor
from rejoinder.retrieval.read import CustomerMessage, Passage
from rejoinder.retrieval.scan import BETWEEN_ANSWERS, Likeness, Match, Scan
from rejoinder.retrieval.vetoes import Vetoes
from rejoinder.vectors import Query

# All of these are cosines.
_PART_DOUBT = 0.05  # a part says less than the whole, and has more chances
_SETTLED = 0.25  # this far above the FAQ threshold, a search of the logs would only cost a fetch
_LIVE_EXAMPLE = 1.05  # the score of a text that is all but one of an addition's examples
_BEARS_ON = 0.2  # a clause that scores less is about something else
_EARLIER_WEIGHT = 0.75  # of the earlier question, in a follow-up
_TYPED_LEEWAY = 0.5  # how much lower the floor is for a reply whose start the agent has typed
_NEAR_THE_FLOOR = 0.03  # from here down, a reply's chance falls steeply
_OWN_FIT = 0.05  # a follow-up's own words must fit this well, so that a new topic stays one

_TELLING_CHARACTERS = 10  # of a typed start. More say no more
_LIKELY_LOOK_UP = 0.5
_LEAST_UNFORESEEN = 0.02  # the chance that no prediction is right, however sure the network is


def search_answers(
    index: Index,
    message: CustomerMessage,
    questions: QuestionVectors,
    fill: Filler,
    vetoes: Vetoes,
    count: int,
) -> list[Candidate]:
    """For the whole message, and the best for each of its parts."""
    if not index.has_faq:
        return []
    floor = index.scorer.answer_floor

    def best(said: Passage, query: Query, count: int) -> list[Match]:
        bars = partial(vetoes.bars_answer, said)
        matches = _going_on(partial(questions.scan, query), count, fill, bars)
        return vetoes.with_stand_in(said, matches)

    def candidates(matches: list[Match], doubt: float = 0, **more: float) -> list[Candidate]:
        found = []
        for match in matches:
            fit = match.cosine - doubt - floor
            lag = matches[0].cosine - match.cosine
            features = Features(answer=1, answer_fit=fit, answer_lag=lag, **more)
            found.append(_candidate(match, matches[0], fill, features))
        return found

    own = questions(message.whole.text)
    whole = best(message.whole, own, count)
    if message.follows:
        both = own.vector + _EARLIER_WEIGHT * questions(message.follows).vector
        leaning = best(message.whole, Query(both / np.linalg.norm(both)), count)
        whole = _as_follow_up(leaning, questions.scan(own)) or whole
    parts = [(part, best(part, questions(part.text), 1)) for part in message.parts]
    found = candidates(whole)
    asks = any("asks" in part.acts for part in message.parts)
    for part, matches in parts:
        # Beside a question, a statement is mostly its background.
        doubt = _PART_DOUBT * (3 if asks and "asks" not in part.acts else 1)
        found += candidates(matches, doubt, part=1 + 2 * message.is_answered)
    if whole and (latest := message.latest) and not message.is_answered:
        matches = best(latest, questions(latest.text), 1)
        earlier = questions.scan(questions(message.unanswered)).top()
        if matches and _stands_alone(matches[0].cosine, earlier, whole[0].cosine):
            found += candidates(matches, _PART_DOUBT, new_question=1)
    if message.parts and index.overlay.added:
        found = [_if_about_it(index, message, questions, each) for each in found]
    if whole and whole[0].reply.id in index.overlay.removed and whole[0].cosine >= floor:
        # The message is about that answer. Only another part of it can be about something else.
        found = [
            each if each.is_barred or each.features.part else each.with_features(off_topic=1)
            for each in found
        ]
    return vetoes.with_refusals(found, whole, parts)


def _if_about_it(
    index: Index, message: CustomerMessage, questions: QuestionVectors, candidate: Candidate
) -> Candidate:
    """A live addition has few examples, so one clause may share words with them by chance."""
    key = candidate.reply.id
    if key not in index.overlay.added:
        return candidate
    fits = [questions.scan(questions(part.text)).cosine_of(key) for part in message.parts]
    if min(fits) >= _BEARS_ON or max(fits) >= _LIVE_EXAMPLE:
        return candidate
    return candidate.with_features(answer_fit=min(candidate.features.answer_fit, 0))


def _as_follow_up(matches: list[Match], alone: Scan) -> list[Match]:
    """Only the best for both questions together, since the others fit just one of the two."""
    if not matches or (own := alone.cosine_of(matches[0].reply.id)) < _OWN_FIT:
        return []
    # The earlier question must not lower the score of a message on a new subject.
    return [matches[0]._replace(cosine=max(own, matches[0].cosine))]


def _stands_alone(latest: float, earlier: float, together: float) -> bool:
    """Halves of one question fit better together than either does alone."""
    return max(latest, earlier) >= together and latest >= together - 2 * _PART_DOUBT


def is_settled(
    index: Index, request: Request, message: CustomerMessage, answers: Sequence[Candidate]
) -> bool:
    """Whether the logs can be left out. None of them should stand in for a removed answer."""
    if not answers or request.turns[-1].role == "tool" or message.requests:
        return False
    if answers[0].reply.id in index.overlay.removed:
        return answers[0].score >= index.scorer.answer_floor
    lead = answers[0].score - index.manifest.answers.threshold
    return lead >= _SETTLED and not (answers[0].is_barred or request.draft or request.exclude)


def search_logs(
    index: Index, store: Conversations, context: Context, fill: Filler, vetoes: Vetoes, count: int
) -> Fetching[tuple[list[Candidate], int]]:
    """For the whole conversation, and the best for each request. Also counts the rows scored."""
    clusters = [store.core, index.overlay.replies, *(yield from store.router.route(context))]
    rows = sum(map(len, clusters))
    found, scored = list[Candidate](), 0
    for number, position in enumerate([context.position, *context.parts]):
        queries = [position.step.query] if number else context.queries
        wanted = 1 if number else count
        scan = partial(Scan, clusters, queries, store.estimates)
        matches = (
            _going_on(scan, wanted, fill, vetoes.bars_logged, store.paraphrases) if rows else []
        )
        best = matches[0].cosine if matches else -1
        scored += rows
        forecast = None
        if store.sentences:
            predictor = Predictor(store.sentences, position, fill, vetoes.bars_logged)
            forecast = predictor.forecast(store.encoder, wanted)
            best = max(best, forecast.cosine)
            scored += len(store.sentences.meanings.vectors)
        floor = index.scorer.logged_floor
        if fill.is_known_opening:  # the logs answer these very words, so they are on topic
            floor = min(floor, best - _NEAR_THE_FLOOR)
        if forecast:
            predicted = _predicted(forecast, forecast.cosine - floor, fill, is_part=number > 0)
            found += (vetoes.unless_a_guess(each, fill.grounds) for each in predicted)
        for match in matches:
            fit = match.cosine - floor
            lag = best - match.cosine
            features = Features(logged=1, logged_fit=fit, logged_lag=lag, part=number > 0)
            found.append(_candidate(match, matches[0], fill, features))
    return found, scored


def next_look_up(
    store: Conversations, context: Context, message: CustomerMessage
) -> PredictedLookUp | None:
    """The tool that the agent is likely to use next, if the customer spoke last."""
    sentences, (step, _, _, history) = store.sentences, context.position
    if not (sentences and sentences.look_ups and history) or message.turns[-1].role != "user":
        return None
    name, chance = sentences.look_ups.likeliest(history, step.context)
    return PredictedLookUp(name, round(chance, 4)) if chance >= _LIKELY_LOOK_UP else None


def _going_on(
    new_scan: Callable[[], Scan],
    count: int,
    fill: Filler,
    bars: Callable[[StoredReply], bool],
    likeness: Likeness = BETWEEN_ANSWERS,
) -> list[Match]:
    """The best replies that the agent has begun, or else those that could come next."""
    draft = fill.draft

    def filtered() -> Scan:
        scan = new_scan()
        if fill.is_filtered:
            scan.keep_only(partial(passing_rows, passes=fill.passes, edited=fill.edited))
        return scan

    if draft.tails:
        scan = filtered()
        scan.keep_only(partial(begun_rows, tails=draft.tails, edited=fill.edited))
        if (matches := scan.best(count, fill.if_begun, bars, likeness)) or draft.begun:
            return matches
    # One that the draft has is barred, and not dropped: its rivals do not follow on from it.
    return filtered().best(count, fill, lambda r: bars(r) or draft.is_repeated_by(r.text), likeness)


def _candidate(match: Match, first: Match, fill: Filler, features: Features) -> Candidate:
    reply, score, is_barred = match
    grounded = fill.grounded[reply.text]
    typed = _typed(fill, reply)
    fit = features.answer_fit + features.logged_fit
    features = features._replace(
        typed=typed,
        off_topic=_off_topic(fit + _TYPED_LEEWAY * typed),
        stands_in=first.is_barred and not is_barred,
    )
    if fill.draft.text:
        reply = reply._replace(text=fill.draft.going_on_with(reply.text))
    return Candidate(reply, score, features, grounded, is_barred)


def _predicted(forecast: Forecast, fit: float, fill: Filler, is_part: bool) -> Iterator[Candidate]:
    foreseen = sum(prediction.chance for prediction in forecast.predictions[:RIVALS])
    unforeseen = max(1 - foreseen, _LEAST_UNFORESEEN)
    for place, prediction in enumerate(forecast.predictions):
        first, *later = choices = prediction.choices
        features = Features(
            predicted=1,
            predicted_fit=max(fit, 0) if fill.draft.begun else fit,
            predicted_odds=log(prediction.chance / unforeseen),
            predicted_later=place > 0,
            part=is_part,
            typed=_typed(fill, first.reply),
            off_topic=_off_topic(fit) if fill.draft.is_empty else 0,
            # Squared, since where agents word replies freely, some likely one often lacks a value.
            stands_in=0 if first.is_barred else forecast.ruled_out**2,
        )
        reply = first.reply._replace(text=prediction.text)
        grounded = Grounded.joined(prediction.text, [choice.grounded for choice in choices])
        later_ids = tuple(choice.reply.id for choice in later)
        yield Candidate(reply, forecast.cosine, features, grounded, first.is_barred, later_ids)


def _typed(fill: Filler, reply: StoredReply) -> float:
    return min(fill.draft.overlap(reply.text) / _TELLING_CHARACTERS, 1)


def _off_topic(fit: float) -> float:
    return max(_NEAR_THE_FLOOR - fit, 0)


def reranked(store: Conversations, found: list[Suggestion], context: Context) -> list[Suggestion]:
    """Logged replies change places among themselves."""
    places = [n for n, each in enumerate(found[: store.reranker.depth]) if not each.by_question]
    if not places:
        return found
    best = [found[place] for place in places]
    scores = np.array([each.score for each in best], np.float32)
    scores = store.reranker.rescore(scores, context.texts, [each.reply.text for each in best])
    moved = dict(zip(places, (best[n] for n in (-scores).argsort(stable=True)), strict=True))
    return [moved.get(place, each) for place, each in enumerate(found)]
