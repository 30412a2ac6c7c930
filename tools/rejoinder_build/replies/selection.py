"""The replies that a release will hold, each with the logged turns that count for it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import mode
from typing import Any, NamedTuple

from rejoinder.release.catalogue import Entry
from rejoinder.release.cluster import StoredReply
from rejoinder.release.rules import NO_RULES, Rules, Schema, ValueSource
from rejoinder.text.normalising import reply_id
from rejoinder.text.records import AS_ASKED, EACH
from rejoinder.text.states import SORTS
from rejoinder.text.support import is_claim
from rejoinder.vectors import Floats
from rejoinder_build.corpus import Answer
from rejoinder_build.replies.groups import Embed
from rejoinder_build.replies.learning import Learnt
from rejoinder_build.replies.logs import Logs
from rejoinder_build.replies.meanings import Label, Meaning, MeaningClasses, Version, usual_gap
from rejoinder_build.replies.needs import needs_of, questions_before
from rejoinder_build.replies.priors import popularity_priors, wording_priors
from rejoinder_build.replies.privacy import MIN_CUSTOMERS, shared_metadata
from rejoinder_build.replies.record_conditions import (
    RecordConditions,
    is_follow_up,
    is_repeated,
    objections_never_met,
)
from rejoinder_build.replies.uses import Use
from rejoinder_build.replies.wordings import Wording, as_spoken, pieces_of, template_of

_NEXT_VERSION = 0.0003  # comes off the prior, so that a reply's versions come up in their order
_SHOWN_WORDINGS = 6
_REVIEWED_ROWS = 200
# Weights of a sentence's label.
_COVERED = 0.5
_WELL_COVERED = 0.6
# A macro is the desk's own wording. A reviewed row only fills in where there is none.
_PREFERENCE_BY_RANK = 2.0, 1.0, 0.8
_PREFERENCE_A_VALUE = 1.15  # a confirmation repeats as much as it safely can


@dataclass(eq=False)
class ReplyRow:
    """A reply in the conversation index. The versions of one reply share their `text`."""

    entry: Entry
    text: str  # as the encoder reads it
    uses: list[Use] = field(default_factory=list)
    rules: Rules = NO_RULES
    prior: float = 0.0
    does: object = None  # of the rows that share this, a call gets only one
    # The rest is for the sentence model. See `rejoinder.release.sentence_model.Rows`.
    reported: int = 0  # the times that apps said it was sent
    preference: float = 1.0
    gap: str = " "
    skipped: int = 0
    neighbours: dict[int, float] = field(default_factory=dict)

    def reply(self) -> StoredReply:
        return StoredReply(*self.entry[:3], self.rules)


class Learning(NamedTuple):
    """One meaning, as the sentence model needs it."""

    rows: list[ReplyRow]
    group: int
    vector: Floats  # by the base model


class LoggedSentence(NamedTuple):
    """One sentence of a logged turn."""

    text: str  # as the encoder reads it
    label: Label


class HeldBack(NamedTuple):
    """Sentences that do the same thing, none of which may be offered."""

    wordings: list[str]  # the commonest few
    uses: list[Use]
    reason: str
    saving: float  # the characters that agents typed of it, and that no reply would have spared


@dataclass
class SelectedReplies:
    approved: list[Entry]
    schema: Schema
    rows: list[ReplyRow] = field(default_factory=list)
    taught: dict[Use, ReplyRow] = field(default_factory=dict)  # the row that each turn starts with
    meanings: list[Learning] = field(default_factory=list)
    steps: dict[Use, list[LoggedSentence]] = field(default_factory=dict)
    held_back: list[HeldBack] = field(default_factory=list)
    logged_answers: set[str] = field(default_factory=set)  # the ids of those that the logs have
    # The assistant's turns, by whether they state a value and whether a reply covers them.
    turns: Counter[tuple[bool, bool]] = field(default_factory=Counter)

    @cached_property
    def group_by_id(self) -> dict[str, int]:
        return {
            row.entry.id: learning.group
            for learning in reversed(self.meanings)
            for row in learning.rows
            if not row.skipped
        }

    def groups_in(self, use: Use) -> list[int | None]:
        """For each sentence of a turn, its group. None where no reply would do for it."""
        labels = (step.label for step in self.steps.get(use, ()))
        return [self.meanings[n].group if weight >= _COVERED else None for n, weight in labels]

    def would_do(self, key: str, use: Use) -> bool:
        """Whether the reply with this id means what some sentence of a turn did."""
        likeness = self._rows_by_id[key].neighbours
        labels = (step.label for step in self.steps.get(use, ()))
        return any(weight * likeness.get(meaning, 0) >= _COVERED for meaning, weight in labels)

    @cached_property
    def _rows_by_id(self) -> dict[str, ReplyRow]:
        return {row.entry.id: row for row in self.rows}

    def has_wording_of(self, use: Use) -> bool:
        return use in self.steps and all(step.label.weight == 1 for step in self.steps[use])

    def logged(self) -> list[Entry]:
        approved = {entry.id for entry in self.approved}
        rows = {row.entry.id: row for row in reversed(self.rows) if row.entry.id not in approved}
        return [row.entry.with_rules(row.rules) for row in reversed(rows.values())]


def entry_of(answer: Answer) -> Entry:
    key, metadata = answer.id or reply_id(answer.text), dict[str, Any](answer.metadata)
    return Entry(key, answer.text, metadata, *answer.source, tuple(dict.fromkeys(answer.examples)))


def select_replies(
    answers: Sequence[Answer],
    logs: Logs,
    embed: Embed,
    approved_only: bool,
    usage: Mapping[str, int],
) -> SelectedReplies:
    """`usage` has the times that each reply was sent from a release, by id."""
    replies = SelectedReplies([*map(entry_of, answers)], logs.schema)
    if logs.keep_all or not logs.uses:
        alike = [[row] for row in _as_written(replies, logs, approved_only)]
    else:
        logged_as = {entry_of(answer).id: answer.logged_as for answer in answers}
        learnt = Learnt(logs, replies.approved, logged_as, embed)
        alike = _as_learnt(replies, logs, learnt, logged_as, approved_only)
    replies.logged_answers |= {r.entry.id for rows in alike for r in rows if not r.entry.logged}
    unused = (e for e in replies.approved if not (e.examples or e.id in replies.logged_answers))
    alike += [[ReplyRow(entry, as_spoken(pieces_of(entry.text)))] for entry in unused]
    replies.rows = [row for rows in alike for row in rows if not row.skipped]
    _set_priors(alike, replies.taught, usage, logs.keep_all)
    return replies


def _as_written(replies: SelectedReplies, logs: Logs, approved_only: bool) -> list[ReplyRow]:
    rows = {reply_id(entry.text): ReplyRow(entry, entry.text) for entry in replies.approved}
    for use in logs.uses:
        text, source = use.turn.text, use.turn.source
        if (key := reply_id(text)) not in rows and not approved_only:
            rows[key] = ReplyRow(Entry(key, text, {}, *source, logged=True), text)
        if key in rows:
            rows[key].uses.append(use)
            replies.taught[use] = rows[key]
        replies.turns[False, key in rows] += 1
    conditions = RecordConditions(logs.uses, {})
    used = [row for row in rows.values() if row.uses]
    for row in used:
        if row.entry.logged:
            sent_under = (logs.conversations[use.conversation].metadata for use in row.uses)
            metadata: Mapping[str, Any] = shared_metadata(sent_under, lambda *_: True) or {}
            row.entry.metadata.update(metadata)
        rules = NO_RULES
        is_common = len({use.customer for use in row.uses}) >= MIN_CUSTOMERS
        if any(use.reported for use in row.uses) and (is_common or is_claim(row.text)):
            ties = conditions.ties([(use, ()) for use in row.uses])
            rules = Rules(records=conditions.expected(row.uses, row.text, (), (), ties) or ())
        row.rules = _in_dialogue(rules, [(use, use.turn.text) for use in row.uses])
    replies.schema = _schema(logs, used, conditions, {}, [])
    return used


def _as_learnt(
    replies: SelectedReplies,
    logs: Logs,
    learnt: Learnt,
    logged_as: Mapping[str, Sequence[str]],
    approved_only: bool,
) -> list[list[ReplyRow]]:
    meanings = MeaningClasses(learnt, approved_only)
    replies.meanings = [*_learnings(meanings, learnt, logs)]
    labels = defaultdict(lambda: Label(0, 0), meanings.labels([*learnt.reasons]))
    for use, sentences in learnt.sentences.items():
        own = [labels[wording] for wording in learnt.wordings_in(use)]
        texts = [as_spoken(said.pieces) for said in sentences]
        replies.steps[use] = [*map(LoggedSentence, texts, own)]
        if own[0].weight >= _COVERED:
            replies.taught[use] = replies.meanings[own[0].meaning].rows[0]
        is_covered = all(label.weight >= _COVERED for label in own)
        replies.turns[bool(learnt.sources[use]), is_covered] += 1
    # A row of the review sheet belongs where the logs have it, and is no answer by itself.
    replies.logged_answers = {key for key, wordings in logged_as.items() if wordings}
    replies.held_back = _held_back(learnt, labels, logs, approved_only)
    stated = [source for own in learnt.sources.values() for source in own]
    rows = [row for each in replies.meanings for row in each.rows if not row.skipped]
    replies.schema = _schema(logs, rows, learnt.conditions, learnt.cues, stated)
    return [each.rows for each in replies.meanings]


def _held_back(
    learnt: Learnt, labels: Mapping[Wording, Label], logs: Logs, approved_only: bool
) -> list[HeldBack]:
    """The groups whose approval would save most typing."""
    reasons = {}
    for wording, reason in learnt.reasons.items():
        if approved_only and not wording.entry:
            reason = reason or "not an approved answer"
        if reason and labels[wording].weight < _WELL_COVERED and learnt.is_sent_alone(wording):
            reasons[wording] = reason
    found = []
    for group in learnt.grouper.for_review([*reasons]):
        texts = dict.fromkeys(template_of(each.pieces, logs.variables)[0] for each in group)
        uses = [use for wording in group for use in wording.uses]
        saving = sum(
            len(said.text) * (1 - labels[wording].weight)
            for wording in group
            for said in wording.said[wording is group[0] :]  # the first was typed either way
        )
        found.append(HeldBack([*texts][:_SHOWN_WORDINGS], uses, reasons[group[0]], saving))
    return sorted(found, key=lambda each: -each.saving)[:_REVIEWED_ROWS]


def _learnings(meanings: MeaningClasses, learnt: Learnt, logs: Logs) -> Iterator[Learning]:
    made: dict[Wording, ReplyRow] = {}
    for number, meaning in enumerate(meanings.all):
        text = as_spoken(meaning.lead.pieces)
        in_dialogue = _in_dialogue(NO_RULES, [(said.use, said.text) for said in meaning.occasions])
        moves_on = _moves_on([said.use for said in meaning.occasions])
        for version, alike in zip(meaning.versions, meanings.neighbours(number), strict=True):
            wording = version.wording
            if version.macro:
                entry, rules = made[version.macro].entry, made[version.macro].rules
            else:
                entry, rules = _stored(version, in_dialogue, moves_on, logs)
                rules = _with_needs(rules, wording, meaning)
            typed = {source for source in wording.sources if source.kind == "typed"}
            made[wording] = ReplyRow(
                entry,
                text,
                wording.uses,
                rules,
                does=meaning,
                preference=_PREFERENCE_BY_RANK[wording.rank] * _PREFERENCE_A_VALUE ** len(typed),
                gap=usual_gap(wording),
                skipped=version.skipped,
                neighbours=alike,
            )
        [vector] = learnt.grouper.vectors([meaning.lead])
        yield Learning([made[each.wording] for each in meaning.versions], meaning.group, vector)


def _stored(
    version: Version, in_dialogue: Rules, moves_on: set[int], logs: Logs
) -> tuple[Entry, Rules]:
    wording, own = version.wording, version.rules
    if wording.entry:
        entry, sources = wording.entry, {name: [s] for name, s in wording.bound.items()}
    else:
        template, sources = template_of(wording.pieces, logs.variables)
        metadata, source = dict[str, Any](version.metadata), wording.uses[0].turn.source
        entry = Entry(reply_id(template), template, metadata, *source, logged=True)
    stated = {source.record for source in wording.sources if source.kind == "field"}
    records = (
        replace(expected, is_next=number in stated & moves_on)
        for number, expected in enumerate(own.records)
    )
    return entry, replace(
        in_dialogue,
        sources=sources,
        records=tuple(records),
        mentions=own.mentions,
        language=mode(use.locale for use in wording.uses) if sources else NO_RULES.language,
        is_learnt=entry.logged and bool(sources),
        is_follow_up=in_dialogue.is_follow_up and not own.records,
    )


def _with_needs(rules: Rules, wording: Wording, meaning: Meaning) -> Rules:
    """A group can mix a claim with the question that leads to it, so its meaning says more."""
    uses = [use for version in meaning.versions for use in version.wording.uses]
    if len(uses) < MIN_CUSTOMERS:
        uses = [said.use for said in meaning.occasions]
    reports_a_record = any(not expected.is_optional for expected in rules.records)
    needs = needs_of(as_spoken(wording.pieces), uses, reports_a_record)
    return replace(rules, needs=needs, questions=questions_before(uses) if "yes" in needs else ())


def _moves_on(uses: Sequence[Use]) -> set[int]:
    """Which reported records agents mostly took from a list's next item, not its current one."""
    votes = Counter(
        (number, each.is_next) for use in uses for number, each in enumerate(use.reported)
    )
    return {number for number, _ in votes if votes[number, True] > votes[number, False]}


def _in_dialogue(rules: Rules, said: Sequence[tuple[Use, str]]) -> Rules:
    uses = [use for use, _ in said]
    return replace(
        rules,
        repeats=is_repeated(said),
        is_follow_up=is_follow_up(uses) and not rules.records,
        never_after=objections_never_met(uses),
    )


def _schema(
    logs: Logs,
    rows: Sequence[ReplyRow],
    conditions: RecordConditions,
    cues: Mapping[str, frozenset[str]],
    stated: Sequence[ValueSource],
) -> Schema:
    """With only what these rows need, and nothing that few customers had."""
    names = frozenset(name for name in conditions.public if name and isinstance(name, str))
    forms = defaultdict(list)
    for (kind, key, form), count in Counter(source[:3] for source in stated).most_common():
        if kind == "field" and form in logs.schema.forms.get(key, ()) and count >= MIN_CUSTOMERS:
            forms[key].append(form)
    asked = conditions.asked_keys
    rules = defaultdict(list)
    for row in rows:
        if not row.entry.logged and row.rules != NO_RULES:
            rules[row.entry.id].append(row.rules)
    roles = {s.key for row in rows for own in row.rules.sources.values() for s in own}
    statuses = {
        key
        for row in rows
        if len(row.uses) >= MIN_CUSTOMERS
        for expected in row.rules.records
        for key, own in expected.fields
        if not (SORTS.issuperset(own) or key.endswith(AS_ASKED))
    }
    counts = {name for name in names if name.endswith(EACH)}
    return replace(
        logs.schema,
        status_keys=frozenset(counts | statuses - conditions.quoted),
        names=names,
        familiar=[*conditions.familiar],
        asked_keys=asked,
        forms={
            key: logs.schema.forms[key] if key in asked else forms[key]
            for key in {*forms, *asked} & names
        },
        cues={role: own for role, own in cues.items() if role in roles},
        rules=dict(rules),
    )


def _set_priors(
    alike: Sequence[Sequence[ReplyRow]],
    taught: Mapping[Use, ReplyRow],
    usage: Mapping[str, int],
    as_written: bool,
) -> None:
    sent = Counter(row for row, _ in {(row, use.conversation) for use, row in taught.items()})
    times = [
        sent[rows[0]] + sum(usage.get(key, 0) for key in {r.entry.id for r in rows})
        for rows in alike
    ]
    for rows, prior in zip(alike, popularity_priors(times), strict=True):
        for place, row in enumerate(rows):
            row.prior = prior - _NEXT_VERSION * place
            row.reported = usage.get(row.entry.id, 0)
    if as_written:
        used = [row for [row] in alike if row.uses]
        for row, prior in zip(used, wording_priors([r.entry.text for r in used]), strict=True):
            row.prior += prior
