"""The fixed levels at which a call decides. Each release stores its own, so it answers alike in
every later version. Levels that a build measures are in the manifest, beside their index.
"""

from rejoinder.release.blobs import Frozen, added


class PartThresholds(Frozen):
    """For reading a message by its parts, and with the turns around it."""

    # A part says less than the whole, and has more chances, so this comes off a statement's cosine.
    margin: float
    # It must fit this much better than the whole for its answer to come first.
    lead: float
    # As `Thresholds.silent_from`, for one sentence or clause of several.
    silent_from: float
    # The last of several messages is answered for itself if it fits within this of them all.
    new_question_slack: float
    # What the earlier question counts for, in a follow-up that may have a subject of its own.
    follow_up_weight: float
    # That follow-up's own words must fit an answer this well, so that a new topic stays one.
    follow_up_from: float
    # Where the best answer is removed or ruled out, another must fit within this of it.
    stand_in_margin: float
    # From this score, a part is all but an added reply's example. The example itself scores 1.12.
    addition_copy_from: float


class Thresholds(Frozen):
    # The share of a message's letters that must be spelt like the corpus's language.
    legible_share: float
    # Past this many tokens, a message's closing question is also matched by itself.
    long_question: int
    # "Why is that?" says less than the whole message, so it must fit this much better to be taken.
    closing_margin: float
    # A message this close to a silenced one gets no suggestion, unless an answer is closer still.
    silent_from: float
    # One that the corpus itself answers is probably harmless, and so has to be closer.
    answered_silent_from: float
    # A near copy of a silenced message is silenced in any case.
    always_silent_from: float
    # Logged replies this close in meaning, or sharing this much of their words, are paraphrases.
    paraphrase_cosine: float
    paraphrase_words: float
    # Without these, only the last turn is read, as a whole and by its closing question.
    parts: PartThresholds | None = added(None)


class Ranking(Frozen):
    """For putting approved answers and logged replies in one order."""

    # Up to this far above the FAQ threshold, and a third as far below it, an approved answer
    # competes with logged replies for each place.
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


# Format 1 stored none, and answered by these.
FORMAT_1 = Thresholds(
    legible_share=0.4,
    long_question=16,
    closing_margin=0.15,
    silent_from=0.45,
    answered_silent_from=0.6,
    always_silent_from=0.95,
    paraphrase_cosine=0.92,
    paraphrase_words=0.7,
)
RANKING_1 = Ranking(
    faq_overlap=0,
    logged_weight=0,
    plausible_log_odds=0,
    draft_evidence=0.05,
    draft_characters=10,
    part_confidence=0.3,
)

# What a build stores.
CURRENT = FORMAT_1.model_copy(
    update={
        "parts": PartThresholds(
            margin=0.05,
            lead=0.15,
            silent_from=0.45,
            new_question_slack=0.1,
            follow_up_weight=0.6,
            follow_up_from=0.25,
            stand_in_margin=0.03,
            addition_copy_from=1.09,
        )
    }
)
RANKING = RANKING_1.model_copy(
    update={"faq_overlap": 0.25, "logged_weight": 1.0, "plausible_log_odds": -4.5}
)
# Templates have had their rewordings merged, and those that are left differ in small things.
FOR_TEMPLATES = CURRENT.model_copy(update={"paraphrase_cosine": 0.97, "paraphrase_words": 0.85})
