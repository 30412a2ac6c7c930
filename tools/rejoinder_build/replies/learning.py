"""All that the logs teach about single wordings: their values, their groups and their rules."""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

from rejoinder.release.catalogue import Entry
from rejoinder.release.rules import Rules, ValueSource
from rejoinder.text.contact_details import contact_detail
from rejoinder.text.spans import Words, tokens_of
from rejoinder.text.splitting import sentence_starts
from rejoinder.text.typed_values import values_in
from rejoinder_build.replies.field_slots import TokenisedTurn, field_slots
from rejoinder_build.replies.groups import Embed, Group, Grouper
from rejoinder_build.replies.logs import Logs
from rejoinder_build.replies.macros import Macros
from rejoinder_build.replies.mentions import Mentions
from rejoinder_build.replies.occasions import Occasions
from rejoinder_build.replies.privacy import (
    MIN_CUSTOMERS,
    CommonRuns,
    Metadata,
    shared_metadata,
)
from rejoinder_build.replies.record_conditions import RecordConditions, Ties, stated_keys
from rejoinder_build.replies.typed_slots import CUSTOMERS_NAME, add_typed_slots
from rejoinder_build.replies.uses import Use
from rejoinder_build.replies.wordings import (
    SLOT,
    Utterance,
    Wording,
    as_spoken,
    frame_of,
    sentences_of,
    whole_turn,
    wordings_of,
)
from rejoinder_build.vocabulary import given_names

RARE = f"fewer than {MIN_CUSTOMERS} customers were sent this wording"
UNSOURCED = "has a value that the conversation does not show"
NO_WORDS = "has no words of its own"

_OWN_SHARE = 0.3
_BORNE_OUT = 0.3  # of a wording's uses must show where a typed value came from


class Associations(NamedTuple):
    """What the uses of one thing, in all its wordings, go with."""

    ties: Ties
    echoes: frozenset[str]


class Learnt:
    def __init__(
        self,
        logs: Logs,
        approved: Sequence[Entry],
        logged_as: Mapping[str, Sequence[str]],
        embed: Embed,
    ) -> None:
        self._logs, uses = logs, logs.uses
        texts = [_text_of(use, logs) for use in uses]
        slots = field_slots(texts, [c.variables for c in logs.conversations])
        self.cues = add_typed_slots(texts, slots, given_names())
        self.sources = {use: [s.source for s in own] for use, own in zip(uses, slots, strict=True)}
        quoted = {use: [*stated_keys(own)] for use, own in self.sources.items()}
        self.conditions = RecordConditions(uses, quoted)
        self._mentions = Mentions(texts, logs.schema, logs.languages)

        self.turns = {use: whole_turn(use, own) for use, own in zip(uses, slots, strict=True)}
        self.sentences = {u: [*sentences_of(u, own)] for u, own in zip(uses, slots, strict=True)}
        said = [each for own in self.sentences.values() for each in own]
        self.runs = CommonRuns(
            ((s.use.customer, self.metadata_of(s.use), frame_of(s.pieces)) for s in said),
            {key for conversation in logs.conversations for key in conversation.metadata},
        )
        macros = Macros(approved, logged_as, logs.languages, self._is_usable)
        turns = macros.absorb(wordings_of(self.turns.values()))
        repeated = [wording for wording in turns if self._is_repeated_turn(wording)]
        sentences = macros.absorb(wordings_of(said))
        self._most_values = {
            _fixed_words(wording): len(wording.sources)
            for wording in sorted(sentences, key=lambda wording: len(wording.sources))
            if wording.is_established
        }
        self.reasons = {wording: self._reason(wording) for wording in sentences}
        self.grouper = Grouper([*sentences, *repeated], embed, Occasions(uses))
        self.groups = self.grouper.groups(
            [wording for wording in sentences if not self.reasons[wording]],
            [wording for wording in sentences if self.reasons[wording]],
        )
        whole = _macros_among(repeated, self.groups, self.sentences)
        self._whole_of = {use: wording for wording in whole for use in wording.uses}
        self.reasons |= dict.fromkeys(whole)
        self.groups[:0] = self.grouper.groups(whole, [])  # before the sentences that they have
        self._wording_of = {id(said): wording for wording in sentences for said in wording.said}

    def wordings_in(self, use: Use) -> list[Wording]:
        """One for each sentence of a turn. A whole macro takes the place of its first."""
        first, *rest = (self._wording_of[id(said)] for said in self.sentences[use])
        return [self._whole_of.get(use, first), *rest]

    def place_in_macro(self, wording: Wording) -> tuple[Wording, int]:
        """Of a sentence that is never sent alone: a macro, and its sentences before this one."""
        said = wording.said[0]
        macro, logged = self._whole_of[said.use], self.sentences[said.use]
        is_aligned = len(logged) == len(sentence_starts(as_spoken(macro.pieces)))
        return macro, logged.index(said) if is_aligned else 0

    def is_sent_alone(self, wording: Wording) -> bool:
        """Otherwise it is only a part of a macro, and an edit to that macro must reach it."""
        return any(self._whole_of.get(use, wording) is wording for use in wording.uses)

    def metadata(self, wording: Wording) -> Metadata | None:
        """The values, such as brands, under which it passes the privacy rule."""
        if wording.entry:
            return {}
        sentences = [frame_of(said.pieces) for said in self.sentences[wording.uses[0]]]
        frames = sentences if self._whole_of.get(wording.uses[0]) is wording else [wording.frame]
        return shared_metadata(
            map(self.metadata_of, wording.uses),
            lambda *scope: all(self.runs.has(frame, scope) for frame in frames),
        )

    def metadata_of(self, use: Use) -> dict[str, str]:
        return self._logs.conversations[use.conversation].metadata

    def rules(self, wording: Wording, usage: Associations) -> Rules | None:
        """All but its sources. None if its own uses leave nothing safe to say."""
        text = as_spoken(wording.pieces)
        records = self.conditions.expected(
            wording.uses, text, wording.sources, wording.frame, usage.ties
        )
        if records is None:
            return None
        return Rules(
            records=records,
            mentions=() if wording.entry else self._mentions.needed_by(wording, usage.echoes),
        )

    def usage(self, said: Sequence[Utterance]) -> Associations:
        framed = [(each.use, frame_of(each.pieces)) for each in said]
        return Associations(self.conditions.ties(framed), self._mentions.echoes_in(framed))

    def _is_repeated_turn(self, turn: Wording) -> bool:
        """Whether it has several sentences, and is approved or was sent whole to many."""
        # A value can be a sentence of its own, which the template does not show.
        logged = median(len(self.sentences[use]) for use in turn.uses)
        if max(logged, len(sentence_starts(as_spoken(turn.pieces)))) == 1:
            return False
        return bool(turn.entry) or (turn.is_established and not self._unfit(turn))

    def _reason(self, wording: Wording) -> str | None:
        """Why a sentence may not be offered."""
        if wording.entry:
            return None
        # Such as a macro that was sent with a blank in it: "It is on , at {time}."
        lacks_a_value = len(wording.sources) < self._most_values.get(_fixed_words(wording), 0)
        is_rare = not self.runs.has(wording.frame) or (lacks_a_value and not wording.is_established)
        return self._unfit(wording) or (RARE if is_rare else None)

    def _unfit(self, wording: Wording) -> str | None:
        text = "".join(piece if isinstance(piece, str) else SLOT for piece in wording.pieces)
        if detail := contact_detail(text):
            return f"has a {detail}".replace(" a e", " an e")
        states_a_field = any(source.kind == "field" for source in wording.sources)
        if not (states_a_field or any(map(str.isalpha, "".join(_fixed_words(wording))))):
            return NO_WORDS
        return None if all(self._is_usable(wording, s) for s in wording.sources) else UNSOURCED

    def _is_usable(self, wording: Wording, source: ValueSource) -> bool:
        if source.kind == "field":  # its name can be a customer's own, as in `accounts.ada.balance`
            return source.key in self.conditions.public
        if source.kind == "variable":
            is_written = any(
                source.key in each.text for each in wording.said
            )  # as `{agent_name}` is
            return source == CUSTOMERS_NAME or source.key in self._logs.variables or is_written
        explained = sum(source not in each.unexplained for each in wording.said)
        return source.key in self.cues and explained >= _BORNE_OUT * len(wording.said)


def _macros_among(
    turns: Sequence[Wording], groups: Sequence[Group], sentences: Mapping[Use, Sequence[Utterance]]
) -> list[Wording]:
    """The turns that stay whole: those that agents paste, and do not just happen to assemble.

    A pasted turn has some sentence whose like is seldom sent in any other.
    """
    times_sent = {}  # by the `id` of what was said: the uses of its whole group
    for group in groups:
        said = [each for wording in group for each in wording.said]
        times_sent.update(dict.fromkeys(map(id, said), len(said)))

    def is_pasted(turn: Wording) -> bool:
        rarest = min(times_sent.get(id(said), 0) for said in sentences[turn.uses[0]])
        return len(turn.uses) >= _OWN_SHARE * rarest

    return [turn for turn in turns if turn.entry or is_pasted(turn)]


def _fixed_words(wording: Wording) -> Words:
    return tuple(word for word in wording.frame if word != SLOT)


def _text_of(use: Use, logs: Logs) -> TokenisedTurn:
    tokens, schema = tokens_of(use.turn.text), logs.schema
    shaped = values_in(use.turn.text, tokens, schema.ordinary_words, schema.known)
    return TokenisedTurn(use, tokens, tuple(token.word for token in tokens), shaped)
