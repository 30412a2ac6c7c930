"""The fixed levels at which a call decides. Each release stores its own, so it answers alike in
every later version. Levels that a build measures are in the manifest, beside their index.
"""

from rejoinder.release.blobs import Frozen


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
CURRENT = FORMAT_1.model_copy()
