"""The fixed levels at which a call decides. Each release stores its own, so it answers alike in
every later version. Levels that a build measures are in the manifest, beside their index.
"""

from rejoinder.release.blobs import Frozen, added


class PartThresholds(Frozen):
    """For reading a message by its parts, and with the turns around it."""

    # A part says less than the whole, and has more chances, so this comes off a statement's cosine.
    margin: float
    # It must fit this much better than the whole for its answer to come first.
    lead: float = 0.15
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
    addition_copy_from: float = 1.09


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
        )
    }
)
