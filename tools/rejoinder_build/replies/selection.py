"""Selects a release's replies: as they were written under `--keep-all`, and otherwise as learnt."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from rejoinder.release.rules import NO_RULES, Rules, Schema, ValueSource
from rejoinder.text.normalising import reply_id
from rejoinder.text.records import AS_ASKED, EACH
from rejoinder.text.states import SORTS
from rejoinder.text.support import is_claim
from rejoinder_build.corpus import Answer
from rejoinder_build.replies.dialogue_rules import with_dialogue_rules
from rejoinder_build.replies.groups import Embed
from rejoinder_build.replies.learning import Learnt
from rejoinder_build.replies.logs import Logs
from rejoinder_build.replies.meaning_rows import meaning_rows
from rejoinder_build.replies.meanings import Label, MeaningClasses
from rejoinder_build.replies.priors import popularity_priors, wording_priors
from rejoinder_build.replies.privacy import MIN_CUSTOMERS, shared_metadata
from rejoinder_build.replies.record_conditions import RecordConditions
from rejoinder_build.replies.rows import (
    COVERED,
    HeldBack,
    LoggedSentence,
    ReplyRow,
    SelectedReplies,
    entry_of,
    logged_entry,
)
from rejoinder_build.replies.uses import Use
from rejoinder_build.replies.wordings import Wording, as_spoken, pieces_of, template_of, uses_of

_VERSION_STEP = 0.0003  # each version of a reply has this much less prior, to keep them in order
_REVIEWED_ROWS = 200
_SHOWN_WORDINGS = 6  # in each row of the review sheet
_WELL_COVERED = 0.6  # a sentence whose label has this weight is not worth reviewing


def select_replies(
    answers: Sequence[Answer],
    logs: Logs,
    embed: Embed,
    approved_only: bool,
    usage: Mapping[str, int],
) -> SelectedReplies:
    """`usage` has the times that each reply was sent from a release, by id."""
    replies = SelectedReplies([entry_of(answer) for answer in answers], logs.schema)
    if logs.keep_all or not logs.uses:
        versions = [[row] for row in _as_written(replies, logs, approved_only)]
    else:
        logged_as = {entry_of(answer).id: answer.logged_as for answer in answers}
        _learn(replies, logs, Learnt(logs, replies.approved, logged_as, embed), approved_only)
        versions = [meaning.rows for meaning in replies.meanings]
        # A row of the review sheet is offered where the logs have it, and is no answer by itself.
        replies.logged_answers.update(key for key, wordings in logged_as.items() if wordings)
    for row in chain.from_iterable(versions):
        if not row.entry.logged:
            replies.logged_answers.add(row.entry.id)
    # A macro that the logs lack and that has no example questions gets a row for its own text.
    for entry in replies.approved:
        if not entry.examples and entry.id not in replies.logged_answers:
            versions.append([ReplyRow(entry, as_spoken(pieces_of(entry.text)))])
    replies.rows = [row for row in chain.from_iterable(versions) if not row.skipped]
    _set_popularity_priors(versions, replies.taught, usage)
    if logs.keep_all:
        _add_wording_priors([row for row in replies.rows if row.uses])
    return replies


def _as_written(replies: SelectedReplies, logs: Logs, approved_only: bool) -> list[ReplyRow]:
    """Makes a row of each distinct turn, and fills in what `replies` knows of the logs."""
    rows = {reply_id(entry.text): ReplyRow(entry, entry.text) for entry in replies.approved}
    for use in logs.uses:
        text = use.turn.text
        key = reply_id(text)
        if key not in rows and not approved_only:
            rows[key] = ReplyRow(logged_entry(text, use, {}), text)
        if key in rows:
            rows[key].uses.append(use)
            replies.taught[use] = rows[key]
        replies.covered_without_values.append(key in rows)
    conditions = RecordConditions(logs.uses, quoted={})
    used = [row for row in rows.values() if row.uses]
    for row in used:
        if row.entry.logged:
            sent_under = map(logs.metadata_of, row.uses)
            metadata: Mapping[str, Any] = shared_metadata(sent_under, lambda *_: True) or {}
            row.entry.metadata.update(metadata)
        row.rules = _rules_as_written(row, conditions)
    replies.schema = _schema(logs, used, conditions, cues={}, stated=[])
    return used


def _rules_as_written(row: ReplyRow, conditions: RecordConditions) -> Rules:
    rules = NO_RULES
    is_common = len({use.customer for use in row.uses}) >= MIN_CUSTOMERS
    if any(use.reported for use in row.uses) and (is_common or is_claim(row.text)):
        ties = conditions.ties([(use, ()) for use in row.uses])
        records = conditions.expected(row.uses, row.text, sources=(), frame=(), ties=ties)
        rules = Rules(records=records or ())
    return with_dialogue_rules(rules, [(use, use.turn.text) for use in row.uses])


def _learn(replies: SelectedReplies, logs: Logs, learnt: Learnt, approved_only: bool) -> None:
    """Fills in `replies` with the meanings, and with what each logged sentence counts for."""
    meanings = MeaningClasses(learnt, approved_only)
    replies.meanings = list(meaning_rows(meanings, learnt, logs))
    something_else = Label(meaning=0, weight=0)
    labels = defaultdict(lambda: something_else, meanings.labels(list(learnt.reasons)))
    for use, sentences in learnt.sentences.items():
        steps = []
        for said, wording in zip(sentences, learnt.wordings_in(use), strict=True):
            steps.append(LoggedSentence(as_spoken(said.pieces), labels[wording]))
        replies.steps[use] = steps
        opening = steps[0].label
        if opening.weight >= COVERED:
            replies.taught[use] = replies.meanings[opening.meaning].rows[0]
        is_covered = all(step.label.weight >= COVERED for step in steps)
        if learnt.sources[use]:
            replies.covered_with_values.append(is_covered)
        else:
            replies.covered_without_values.append(is_covered)
    replies.held_back = _held_back(learnt, labels, logs, approved_only)
    stated = list(chain.from_iterable(learnt.sources.values()))
    rows = []
    for meaning in replies.meanings:
        rows += [row for row in meaning.rows if not row.skipped]
    replies.schema = _schema(logs, rows, learnt.conditions, learnt.cues, stated)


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
    for group in learnt.grouper.for_review(list(reasons)):
        templates = dict.fromkeys(template_of(each.pieces, logs.variables)[0] for each in group)
        uncovered = []
        for wording in group:
            uncovered += [len(said.text) * (1 - labels[wording].weight) for said in wording.said]
        saving = sum(uncovered[1:])  # the first had to be typed in any case
        shown = list(templates)[:_SHOWN_WORDINGS]
        found.append(HeldBack(shown, uses_of(group), reasons[group[0]], saving))
    return sorted(found, key=lambda each: -each.saving)[:_REVIEWED_ROWS]


def _schema(
    logs: Logs,
    rows: Sequence[ReplyRow],
    conditions: RecordConditions,
    cues: Mapping[str, frozenset[str]],
    stated: Sequence[ValueSource],
) -> Schema:
    """The schema for devices, with only what these rows need and nothing that few customers had."""
    names = frozenset(name for name in conditions.public if name and isinstance(name, str))
    forms = _common_forms(stated, logs.schema)
    for key in conditions.asked_keys:  # a customer may have asked for the value in any format
        forms[key] = logs.schema.forms[key]
    approved_rules = defaultdict(list)
    source_keys: set[str] = set()
    statuses: set[str] = set()
    for row in rows:
        if not row.entry.logged and row.rules != NO_RULES:
            approved_rules[row.entry.id].append(row.rules)
        source_keys.update(each.key for each in chain.from_iterable(row.rules.sources.values()))
        if len(row.uses) >= MIN_CUSTOMERS:
            statuses.update(_status_keys(row.rules))
    list_lengths = {name for name in names if name.endswith(EACH)}
    return replace(
        logs.schema,
        status_keys=frozenset(list_lengths | (statuses - conditions.quoted)),
        names=names,
        familiar=list(conditions.familiar),
        asked_keys=conditions.asked_keys,
        forms={key: forms[key] for key in forms.keys() & names},
        cues={role: own for role, own in cues.items() if role in source_keys},
        rules=dict(approved_rules),
    )


def _common_forms(stated: Sequence[ValueSource], schema: Schema) -> dict[str, Sequence[str]]:
    """For each field, the formats in which agents often wrote it, commonest first."""
    counts = Counter((source.key, source.form) for source in stated if source.kind == "field")
    forms = defaultdict(list)
    for (key, form), count in counts.most_common():
        if form in schema.forms.get(key, ()) and count >= MIN_CUSTOMERS:
            forms[key].append(form)
    return dict(forms)


def _status_keys(rules: Rules) -> Iterator[str]:
    """The fields that must have a particular value, and not just a sort of value."""
    for expected in rules.records:
        for key, allowed in expected.fields:
            if not (SORTS.issuperset(allowed) or key.endswith(AS_ASKED)):
                yield key


def _set_popularity_priors(
    versions: Sequence[Sequence[ReplyRow]], taught: Mapping[Use, ReplyRow], usage: Mapping[str, int]
) -> None:
    """A reply counts once for each logged conversation that had it, and for each reported use."""
    conversations = defaultdict(set)
    for use, row in taught.items():
        conversations[row].add(use.conversation)
    times_sent = []
    for rows in versions:
        ids = {row.entry.id for row in rows}
        reported = sum(usage.get(key, 0) for key in ids)
        times_sent.append(len(conversations[rows[0]]) + reported)
    for rows, prior in zip(versions, popularity_priors(times_sent), strict=True):
        for place, row in enumerate(rows):
            row.prior = prior - _VERSION_STEP * place
            row.reported = usage.get(row.entry.id, 0)


def _add_wording_priors(rows: Sequence[ReplyRow]) -> None:
    priors = wording_priors([row.entry.text for row in rows])
    for row, prior in zip(rows, priors, strict=True):
        row.prior += prior
