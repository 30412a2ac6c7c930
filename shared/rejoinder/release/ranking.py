from rejoinder.release.blobs import Frozen


class Ranking(Frozen):
    # Within this of the FAQ threshold, approved answers and logged replies compete for each place.
    faq_overlap: float
    # How much a logged reply's margin counts there, beside an approved answer's cosine.
    logged_weight: float
    # A reply with these log-odds of being sent is offered, even on a call that is far from sure.
    plausible_log_odds: float
    # Each of a draft's first characters adds this to the scores of the replies that start so.
    draft_evidence: float
    draft_characters: int
    # One request among several gets a place for its best reply from this confidence up.
    part_confidence: float


RANKING_1 = Ranking(
    faq_overlap=0,
    logged_weight=0,
    plausible_log_odds=0,
    draft_evidence=0.05,
    draft_characters=10,
    part_confidence=0.3,
)
RANKING = Ranking(
    faq_overlap=0.15,
    logged_weight=1.0,
    plausible_log_odds=-4.5,
    draft_evidence=0.05,
    draft_characters=10,
    part_confidence=0.3,
)
