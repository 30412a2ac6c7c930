"""Stage 5: from the candidates to the suggestions, by one fitted scorer."""

from collections.abc import Sequence
from operator import itemgetter

from rejoinder.release.scorer import Scorer, chances_of
from rejoinder.retrieval.call import Candidate, Suggestion


def decide(scorer: Scorer, candidates: Sequence[Candidate], threshold: float) -> list[Suggestion]:
    """The candidates that are likely enough to be right, best first."""
    suggestions = []
    # Barred candidates stay in the softmax, so that a weaker reply does not inherit their chance.
    for candidate, chance in ranked(scorer, candidates):
        confidence = round(chance, 4)
        if confidence >= threshold and not candidate.is_barred:
            suggestions.append(candidate.suggested(confidence))
    return suggestions


def ranked(scorer: Scorer, candidates: Sequence[Candidate]) -> list[tuple[Candidate, float]]:
    """Each reply once, however many searches found it, with its chance."""
    scored = [(scorer.logit(candidate.features), candidate) for candidate in candidates]
    scored.sort(key=itemgetter(0), reverse=True)
    distinct: dict[object, Candidate] = {}
    logits = []
    for logit, candidate in scored:
        key = candidate.reply.id, candidate.later_ids, candidate.is_barred
        if key not in distinct:
            distinct[key] = candidate
            logits.append(logit)
    return list(zip(distinct.values(), chances_of(logits), strict=True))
