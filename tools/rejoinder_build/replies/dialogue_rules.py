"""Learns where in a dialogue a reply may come, from the turns that it followed in the logs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from rejoinder.release.rules import Rules
from rejoinder.text.acts import Objection, acts_of, objection_in
from rejoinder.text.normalising import normalise
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.replies.uses import Use

_LEAST_REPEATED_SHARE = 0.01  # a reply may be sent twice in a row if this share of its uses were
_OPENING_TURNS = 3


def with_dialogue_rules(rules: Rules, said: Sequence[tuple[Use, str]]) -> Rules:
    """`said` has each use of the reply, with the reply's text there."""
    uses = [use for use, _ in said]
    return replace(
        rules,
        repeats=_is_repeated(said),
        is_follow_up=_is_follow_up(uses) and not rules.records,
        never_after=_objections_never_met(uses),
    )


def _is_repeated(said: Sequence[tuple[Use, str]]) -> bool:
    repeated = sum(text in (use.last_reply or "") for use, text in said)
    return repeated > max(_LEAST_REPEATED_SHARE * len(said), 1)


def _is_follow_up(uses: Sequence[Use]) -> bool:
    """Whether a reply always follows one and the same reply.

    A greeting that opens every conversation does not count, since an app may not send it.
    """
    if len(uses) < MIN_CUSTOMERS or any(use.position < _OPENING_TURNS for use in uses):
        return False
    before = {use.last_reply for use in uses}
    return len(before) == 1 and None not in before


def _objections_never_met(uses: Sequence[Use]) -> tuple[Objection, ...]:
    """The kinds of refusal or complaint that a reply never followed.

    A reply that can open a conversation may follow any, since "it doesn't fit" can be a request.
    """
    if len(uses) < MIN_CUSTOMERS or any(use.last_reply is None for use in uses):
        return ()
    messages = {use.last_message for use in uses}
    met = {objection_in(acts_of(normalise(text))) for text in messages}
    return tuple(objection for objection in get_args(Objection) if objection not in met)
