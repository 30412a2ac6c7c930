"""All that the logs teach about single wordings: their values, their groups and their rules."""

from collections.abc import Mapping, Sequence
from itertools import chain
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
from rejoinder_build.replies.record_conditions import RecordConditions, stated_keys
from rejoinder_build.replies.record_states import Ties
from rejoinder_build.replies.typed_slots import CUSTOMERS_NAME, add_typed_slots
from rejoinder_build.replies.uses import Use
from rejoinder_build.replies.wordings import (
    SLOT,
    Utterance,
    Wording,
    as_spoken,
    frame_of,
    sentences_of,
    utterances_of,
    whole_turn,
    with_values_as,
    wordings_of,
)

RARE = f"fewer than {MIN_CUSTOMERS} customers were sent this wording"
UNSOURCED = "has a value that the conversation does not show"
NO_WORDS = "has no words of its own"

_PASTED_SHARE = 0.3  # a pasted turn accounts for this share of the uses of its rarest sentence
_LEAST_EXPLAINED_SHARE = 0.3  # this share of a wording's uses must show a typed value's origin


class Associations(NamedTuple):
    """What the uses of a group go with: the look-ups before them, and the words that they echo."""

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
        self._logs = logs
        texts = [_text_of(use, logs) for use in logs.uses]
        slots = field_slots(texts, [conversation.variables for conversation in logs.conversations])
        self.cues = add_typed_slots(texts, slots)
        self._mentions = Mentions(texts, logs.schema, logs.languages)

        self.sources: dict[Use, list[ValueSource]] = {}
        self.sentences: dict[Use, list[Utterance]] = {}
        whole_turns = []
        for use, own_slots in zip(logs.uses, slots, strict=True):
            self.sources[use] = [slot.source for slot in own_slots]
            self.sentences[use] = list(sentences_of(use, own_slots))
            whole_turns.append(whole_turn(use, own_slots))
        quoted = {use: stated_keys(sources) for use, sources in self.sources.items()}
        self.conditions = RecordConditions(logs.uses, quoted)
        all_sentences = list(chain.from_iterable(self.sentences.values()))
        self._runs = self._common_runs(all_sentences)

        macros = Macros(approved, logged_as, logs.languages, self._is_usable)
        turns = macros.absorb(wordings_of(whole_turns))
        repeated_turns = [wording for wording in turns if self._is_repeated_turn(wording)]
        sentences = macros.absorb(wordings_of(all_sentences))
        self._most_values = _most_values(sentences)
        self._wording_of: dict[int, Wording] = {}  # by the `id` of an utterance
        for wording in sentences:
            self._wording_of |= dict.fromkeys(map(id, wording.said), wording)
        # Why each wording may not be offered, or None if it may.
        self.reasons = {wording: self._reason(wording) for wording in sentences}

        self.grouper = Grouper(sentences + repeated_turns, embed, Occasions(logs.uses))
        offerable = [wording for wording in sentences if not self.reasons[wording]]
        others = [wording for wording in sentences if self.reasons[wording]]
        sentence_groups = self.grouper.groups(offerable, others)
        pasted_turns = _macros_among(repeated_turns, sentence_groups, self.sentences)
        self._whole_of: dict[Use, Wording] = {}
        for wording in pasted_turns:
            self._whole_of |= dict.fromkeys(wording.uses, wording)
            self.reasons[wording] = None
        # Whole turns come first, since the sentences within them take over their rules.
        self.groups = self.grouper.groups(pasted_turns, []) + sentence_groups

    def wordings_in(self, use: Use) -> list[Wording]:
        """A wording for each sentence of a turn. A whole macro takes the place of the first."""
        first, *rest = (self._wording_of[id(said)] for said in self.sentences[use])
        return [self._whole_of.get(use, first), *rest]

    def place_in_macro(self, wording: Wording) -> tuple[Wording, int]:
        """The macro that has this sentence, and the number of sentences before it there."""
        said = wording.said[0]
        macro = self._whole_of[said.use]
        logged = self.sentences[said.use]
        is_aligned = len(logged) == len(sentence_starts(as_spoken(macro.pieces)))
        return macro, logged.index(said) if is_aligned else 0

    def is_sent_alone(self, wording: Wording) -> bool:
        """False if it is only ever part of a macro, so that edits to the macro must reach it."""
        return any(self._whole_of.get(use, wording) is wording for use in wording.uses)

    def metadata(self, wording: Wording) -> Metadata | None:
        """The metadata values, such as brands, under which a wording passes the privacy rule."""
        if wording.entry:
            return {}
        first_use = wording.uses[0]
        frames = [wording.frame]
        if self._whole_of.get(first_use) is wording:
            frames = [frame_of(said.pieces) for said in self.sentences[first_use]]

        def is_shared(key: str, value: str) -> bool:
            return all(self._runs.has(frame, (key, value)) for frame in frames)

        return shared_metadata(map(self._logs.metadata_of, wording.uses), is_shared)

    def rules(self, wording: Wording, associations: Associations) -> Rules | None:
        """The records and mentions that a wording needs, or None if no conditions make it safe."""
        text = as_spoken(wording.pieces)
        records = self.conditions.expected(
            wording.uses, text, wording.sources, wording.frame, associations.ties
        )
        if records is None:
            return None
        mentions = () if wording.entry else self._mentions.needed_by(wording, associations.echoes)
        return Rules(records=records, mentions=mentions)

    def associations(self, group: Group) -> Associations:
        framed = [(said.use, frame_of(said.pieces)) for said in utterances_of(group)]
        return Associations(self.conditions.ties(framed), self._mentions.echoes_in(framed))

    def _common_runs(self, sentences: Sequence[Utterance]) -> CommonRuns:
        keys: set[str] = set()
        for conversation in self._logs.conversations:
            keys.update(conversation.metadata)
        sent = (
            (said.use.customer, self._logs.metadata_of(said.use), frame_of(said.pieces))
            for said in sentences
        )
        return CommonRuns(sent, keys)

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
        if reason := self._unfit(wording):
            return reason
        # A rare wording that lacks a common one's value was probably sent with a blank in it, as
        # in "It is on , at {time}."
        lacks_a_value = len(wording.sources) < self._most_values.get(_fixed_words(wording), 0)
        if not self._runs.has(wording.frame) or (lacks_a_value and not wording.is_established):
            return RARE
        return None

    def _unfit(self, wording: Wording) -> str | None:
        """Why a wording may not be offered, however many customers were sent it."""
        if detail := contact_detail(with_values_as(wording.pieces, lambda _: SLOT)):
            article = "an" if detail.startswith("e") else "a"
            return f"has {article} {detail}"
        states_a_field = any(source.kind == "field" for source in wording.sources)
        has_letters = any(map(str.isalpha, "".join(_fixed_words(wording))))
        if not (states_a_field or has_letters):
            return NO_WORDS
        if not all(self._is_usable(wording, source) for source in wording.sources):
            return UNSOURCED
        return None

    def _is_usable(self, wording: Wording, source: ValueSource) -> bool:
        """Whether a device may know of this source, and could fill a placeholder from it."""
        if source.kind == "field":
            # A field's name can be private, as in `accounts.ada.balance`.
            return source.key in self.conditions.public
        if source.kind == "variable":
            # The logs themselves may have a placeholder, such as `{agent_name}`.
            is_written = any(source.key in said.text for said in wording.said)
            return source == CUSTOMERS_NAME or source.key in self._logs.variables or is_written
        explained = sum(source not in said.unexplained for said in wording.said)
        return source.key in self.cues and explained >= _LEAST_EXPLAINED_SHARE * len(wording.said)


def _macros_among(
    turns: Sequence[Wording], groups: Sequence[Group], sentences: Mapping[Use, Sequence[Utterance]]
) -> list[Wording]:
    """The turns that stay whole: those that agents paste, and do not just happen to assemble.

    A pasted turn has some sentence whose like is seldom sent in any other.
    """
    times_sent = {}  # by the `id` of an utterance, the number of utterances in its group
    for group in groups:
        said = utterances_of(group)
        times_sent.update(dict.fromkeys(map(id, said), len(said)))

    def is_pasted(turn: Wording) -> bool:
        rarest = min(times_sent.get(id(said), 0) for said in sentences[turn.uses[0]])
        return len(turn.uses) >= _PASTED_SHARE * rarest

    return [turn for turn in turns if turn.entry or is_pasted(turn)]


def _most_values(wordings: Sequence[Wording]) -> dict[Words, int]:
    """By their fixed words, the most values that established wordings have."""
    most: dict[Words, int] = {}
    for wording in wordings:
        if wording.is_established:
            words = _fixed_words(wording)
            most[words] = max(most.get(words, 0), len(wording.sources))
    return most


def _fixed_words(wording: Wording) -> Words:
    return tuple(word for word in wording.frame if word != SLOT)


def _text_of(use: Use, logs: Logs) -> TokenisedTurn:
    tokens = tokens_of(use.turn.text)
    shaped = values_in(use.turn.text, tokens, logs.schema.ordinary_words, logs.schema.known)
    return TokenisedTurn(use, tokens, tuple(token.word for token in tokens), shaped)
