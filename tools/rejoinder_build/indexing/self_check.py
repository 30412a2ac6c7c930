"""Replays the logs, and narrows the claims that come up where the agents said otherwise."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from rejoinder.local import LocalRelease
from rejoinder.release.cluster import Cluster
from rejoinder.release.sentence_model import SentenceModel
from rejoinder.retrieval.call import Request
from rejoinder.text.support import claims_in
from rejoinder_build.progress import track
from rejoinder_build.replies.logs import Logs
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.replies.rows import SelectedReplies
from rejoinder_build.replies.uses import Use
from rejoinder_build.sampling import evenly_spaced

_MOST_CALLS = 4000
_MOST_WRONG_SHARE = 0.5  # of the calls where a claim is the first suggestion


def narrowed(
    model: SentenceModel, release: LocalRelease, logs: Logs, replies: SelectedReplies
) -> SentenceModel:
    """Makes each claim that was mostly wrong wait until the agent begins to type it."""
    doubtful = _doubtful_groups(release, logs, replies)
    rows = []
    for meaning in replies.meanings:
        for row in meaning.rows:
            if meaning.group in doubtful and claims_in(row.entry.text):
                row.rules = replace(row.rules, needs=(*row.rules.needs, "begun"))
            rows.append(row.reply())
    return replace(model, replies=Cluster.of(rows, model.replies.vectors))


def _doubtful_groups(release: LocalRelease, logs: Logs, replies: SelectedReplies) -> set[int]:
    uses = [use for use in logs.uses if use.position]
    verdicts = defaultdict(list)
    for use in track(evenly_spaced(uses, _MOST_CALLS), "Checking claims"):
        for group, is_wrong in _claims_offered(release, logs, replies, use):
            verdicts[group].append(is_wrong)
    doubtful = set()
    for group, are_wrong in verdicts.items():
        wrong = sum(are_wrong)
        if wrong >= MIN_CUSTOMERS and wrong > _MOST_WRONG_SHARE * len(are_wrong):
            doubtful.add(group)
    return doubtful


def _claims_offered(
    release: LocalRelease, logs: Logs, replies: SelectedReplies, use: Use
) -> Iterator[tuple[int, bool]]:
    """The group of each claim in the first suggestion, and whether the agent said otherwise."""
    conversation = logs.conversations[use.conversation]
    turns = [turn.as_sent() for turn in conversation.turns[: use.position]]
    request = Request(
        turns, top_k=1, variables=conversation.variables, filter=conversation.metadata
    )
    for first in release.respond(request).suggestions:
        for key, part in zip(first.ids, first.grounded.parts, strict=False):
            offered = claims_in(part.text)
            if not offered:
                continue
            sent = claims_in(use.turn.text)
            group = replies.group_by_id[key]
            if part.records:
                # An agent need not tell all that a record shows, so only another claim counts.
                is_wrong = bool(sent) and group not in replies.groups_in(use)
            elif sent and "state" in offered | sent:
                # Different states are told on the same occasions, and so may share a group.
                is_wrong = not replies.would_do(key, use)
            else:
                is_wrong = group not in replies.groups_in(use)
            yield group, is_wrong
