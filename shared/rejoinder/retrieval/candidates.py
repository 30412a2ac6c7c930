"""What both searches share: finding stored replies that suit the draft, and their features."""

from collections.abc import Callable
from functools import partial

from rejoinder.release.cluster import StoredReply
from rejoinder.release.scorer import Features
from rejoinder.retrieval.call import Candidate
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.narrowing import begun_rows, passing_rows
from rejoinder.retrieval.scan import BETWEEN_ANSWERS, Likeness, Match, Scan

# The floor is the cosine under which a reply is about something else.
NEAR_THE_FLOOR = 0.03  # from here down, a reply's chance falls steeply
_TYPED_LEEWAY = 0.5  # how much lower the floor is for a reply whose start the agent has typed
_TELLING_CHARACTERS = 10  # a longer typed start is no better evidence


def best_matches(
    new_scan: Callable[[], Scan],
    count: int,
    fill: Filler,
    bars: Callable[[StoredReply], bool],
    likeness: Likeness = BETWEEN_ANSWERS,
) -> list[Match]:
    """The best replies that the agent has begun, or else those that could come next."""
    draft = fill.draft
    if draft.is_empty:
        return _filtered(new_scan(), fill).best(count, fill, bars, likeness)

    scan = _filtered(new_scan(), fill)
    scan.keep_only(partial(begun_rows, tails=draft.tails, edited=fill.edited))
    matches = scan.best(count, fill.if_begun, bars, likeness)
    if matches or draft.begun:
        return matches

    # A reply that the draft already has is barred, and not dropped. Otherwise its rivals would
    # be offered, though they do not follow on from it.
    def bars_or_repeats(reply: StoredReply) -> bool:
        return bars(reply) or draft.is_repeated_by(reply.text)

    return _filtered(new_scan(), fill).best(count, fill, bars_or_repeats, likeness)


def _filtered(scan: Scan, fill: Filler) -> Scan:
    if fill.is_filtered:
        scan.keep_only(partial(passing_rows, passes=fill.passes, edited=fill.edited))
    return scan


def as_candidate(match: Match, first: Match, fill: Filler, features: Features) -> Candidate:
    """Adds the features that every stored reply has. `first` is the best match of its search."""
    reply = match.reply
    grounded = fill.grounded[reply.text]
    typed = typed_share(fill, reply)
    fit = features.answer_fit + features.logged_fit
    features = features._replace(
        typed=typed,
        off_topic=off_topic(fit + _TYPED_LEEWAY * typed),
        stands_in=first.is_barred and not match.is_barred,
    )
    if fill.draft.text:
        reply = reply._replace(text=fill.draft.going_on_with(reply.text))
    return Candidate(reply, match.cosine, features, grounded, match.is_barred)


def typed_share(fill: Filler, reply: StoredReply) -> float:
    return min(fill.draft.overlap(reply.text) / _TELLING_CHARACTERS, 1)


def off_topic(fit: float) -> float:
    """`fit` is how far a cosine is above the floor."""
    return max(NEAR_THE_FLOOR - fit, 0)
