"""Which logged turns count for which reply, and which are held back."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from rejoinder.release.catalogue import Entry
from rejoinder.release.cluster import Reply
from rejoinder.release.rules import NO_RULES, Bindings, Origin, Rules, Schema
from rejoinder.retrieval.transcript import spoken
from rejoinder.text.normalising import reply_id
from rejoinder.text.placeholders import fill_in, names_in
from rejoinder_build.corpus import Answer
from rejoinder_build.replies.conditions import (
    MentionConditions,
    ResultConditions,
    is_follow_up,
    is_repeated,
    objections_never_met,
)
from rejoinder_build.replies.logs import Logs
from rejoinder_build.replies.priors import popularity_priors, wording_priors
from rejoinder_build.replies.privacy import MIN_CUSTOMERS, contact_detail, shared_metadata
from rejoinder_build.replies.rewording import Aligner, frame_of_answer, similar_frames
from rejoinder_build.replies.templates import Binding, Template, templates_of
from rejoinder_build.replies.uses import Use

_LEAST_BINDING_USES = 2
# With this many uses the encoder learns whether a wording has occasions of its own. If it has none,
# a search still drops it as a paraphrase.
_OWN_ROW_FROM = 50


@dataclass(eq=False)
class Row:
    """A reply in the conversation index. An answer has a row for each way of filling it."""

    entry: Entry
    uses: list[Use] = field(default_factory=list)
    rules: Rules = NO_RULES
    prior: float = 0.0

    @cached_property
    def text(self) -> str:
        """As the encoder reads it, and as it reads a turn that has these values."""
        fields = {
            name: origins[0].key
            for name, origins in self.rules.bindings.items()
            if origins[0].kind == "field"
        }
        return fill_in(self.entry.text, lambda name: spoken(fields.get(name, name)))[0]

    def reply(self) -> Reply:
        return Reply(*self.entry[:3], self.rules)


class HeldBack(NamedTuple):
    template: Template
    reason: str


@dataclass
class Replies:
    approved: list[Entry]
    rows: list[Row] = field(default_factory=list)
    held_back: list[HeldBack] = field(default_factory=list)
    turns: int = 0  # the assistant's, in the logs

    def logged(self) -> list[Entry]:
        return [row.entry.with_rules(row.rules) for row in self.rows if row.entry.logged]

    def coverage(self) -> float:
        return sum(len(row.uses) for row in self.rows) / max(self.turns, 1)

    def schema(self, ordinary: frozenset[str]) -> Schema:
        facts = (fact for row in self.rows for clause in row.rules.requires for fact in clause)
        bindings: defaultdict[str, dict[str, list[Origin]]] = defaultdict(dict)
        for row in self.rows:
            for name, origins in () if row.entry.logged else row.rules.bindings.items():
                known = bindings[row.entry.id].setdefault(name, [])
                known += [origin for origin in origins if origin not in known]
        status_keys = frozenset(f.key for f in facts if f.key and f.test != "exists")
        return Schema(status_keys, ordinary, dict(bindings))


def entry_of(answer: Answer) -> Entry:
    key, metadata = answer.id or reply_id(answer.text), dict[str, Any](answer.metadata)
    return Entry(key, answer.text, metadata, *answer.source, tuple(dict.fromkeys(answer.examples)))


def select_replies(
    answers: Sequence[Answer], logs: Logs, approved_only: bool, usage: dict[str, int]
) -> Replies:
    """`usage` has the times that each reply was sent from a release, by id."""
    replies = Replies([*map(entry_of, answers)], turns=len(logs.uses))
    if logs.keep_all:
        replies.rows = _as_written(replies.approved, logs, approved_only)
    else:
        _as_templates(replies, logs, approved_only)
    results = ResultConditions(logs.uses)
    for row in replies.rows:
        needed = results.of(row.uses)
        row.rules = row.rules._replace(
            requires=(*needed, *row.rules.requires),
            repeats=is_repeated(row.uses),
            is_follow_up=is_follow_up(row.uses) and not needed,
            never_after=objections_never_met(row.uses),
        )
    used = {row.entry.id for row in replies.rows}
    replies.rows += [Row(e) for e in replies.approved if not e.examples and e.id not in used]
    _set_priors(replies.rows, usage, logs.keep_all)
    return replies


def _as_written(approved: Sequence[Entry], logs: Logs, approved_only: bool) -> list[Row]:
    rows = {reply_id(entry.text): Row(entry) for entry in approved}
    for use in logs.uses:
        text, source = use.turn.text, use.turn.source
        if (key := reply_id(text)) not in rows and not approved_only:
            rows[key] = Row(Entry(key, text, {}, *source, logged=True))
        if key in rows:
            rows[key].uses.append(use)
    for row in rows.values():
        if row.entry.logged:
            row.entry.metadata.update(_metadata(row.uses, logs, least=1) or {})
    return [row for row in rows.values() if row.uses]


def _as_templates(replies: Replies, logs: Logs, approved_only: bool) -> None:
    aligner, templates = Aligner(logs.language), templates_of(logs.uses)
    metadata = {template: _metadata(template.uses, logs, MIN_CUSTOMERS) for template in templates}

    counted: defaultdict[int, list[tuple[Bindings, list[Use]]]] = defaultdict(list)
    frames, others = [frame_of_answer(entry.text) for entry in replies.approved], []
    for template, close in zip(
        templates, similar_frames([t.frame for t in templates], frames), strict=True
    ):
        if found := aligner.closest(
            template, {n: frames[n] for n in close}, metadata[template] is not None
        ):
            number, bindings = found
            names = names_in(replies.approved[number].text)
            bound = {
                name: each
                for name, each in zip(names, bindings, strict=True)
                if each and logs.is_public_origin(each[0])
            }
            counted[number].append((bound, template.uses))
        else:
            others.append(template)
    for number, ways in counted.items():
        replies.rows += _rows_of_answer(replies.approved[number], ways)

    reasons = {t: _reason(t, metadata[t], approved_only) for t in others}
    kept, mentions = (
        [t for t in others if not reasons[t]],
        MentionConditions(logs.uses, logs.language),
    )
    rows: dict[Template, Row] = {}
    for template, close in zip(
        others, similar_frames([t.frame for t in others], [t.frame for t in kept]), strict=True
    ):
        reason, own = reasons[template], metadata[template]
        # A paraphrase counts for the commoner wording, if that is offered wherever it would be.
        commoner = {
            n: kept[n].frame
            for n in close
            if kept[n] in rows
            and kept[n].bindings == template.bindings
            and (reason or metadata[kept[n]] == own)
        }
        is_minor = reason or len(template.uses) < _OWN_ROW_FROM
        if is_minor and (found := aligner.closest(template, commoner, not reason)):
            rows[kept[found[0]]].uses += template.uses
        elif reason:
            replies.held_back.append(HeldBack(template, reason))
        else:
            source = template.uses[0].turn.source
            entry = Entry(reply_id(template.text), template.text, own or {}, *source, logged=True)
            slots = dict(zip(template.names, template.bindings, strict=True))
            rules = Rules(slots, mentions.of(template), is_learnt=bool(slots))
            rows[template] = Row(entry, list(template.uses), rules)
    replies.rows += rows.values()


def _metadata(uses: Sequence[Use], logs: Logs, least: int) -> dict[str, Any] | None:
    if len(uses) < least:
        return None
    return shared_metadata(
        [(u.customer, logs.conversations[u.conversation].metadata) for u in uses], least
    )


def _reason(template: Template, metadata: object, approved_only: bool) -> str | None:
    if detail := contact_detail(template.text):
        return f"has a {detail}".replace(" a e", " an e")
    if metadata is None:
        return f"fewer than {MIN_CUSTOMERS} customers were sent this wording"
    return "not an approved answer" if approved_only else None


def _rows_of_answer(entry: Entry, ways: Sequence[tuple[Bindings, list[Use]]]) -> Iterator[Row]:
    """A slot that was filled from a rare or unknown place takes its usual one."""
    support: defaultdict[str, Counter[Binding]] = defaultdict(Counter)
    for bindings, uses in ways:
        for name, origins in bindings.items():
            support[name][tuple(origins)] += len(uses)
    rows: dict[tuple[Binding, ...], Row] = {}
    for bindings, uses in ways:
        bound = {}
        for name, counts in support.items():
            own, (usual, most) = tuple(bindings.get(name, ())), counts.most_common(1)[0]
            if most >= _LEAST_BINDING_USES:
                bound[name] = own if counts[own] >= MIN_CUSTOMERS else usual
        rows.setdefault(tuple(bound.values()), Row(entry, [], Rules(bound))).uses += uses
    return iter(rows.values())


def _set_priors(rows: Sequence[Row], usage: dict[str, int], as_written: bool) -> None:
    sent = [len({use.conversation for use in r.uses}) + usage.get(r.entry.id, 0) for r in rows]
    for row, prior in zip(rows, popularity_priors(sent), strict=True):
        row.prior = prior
    if as_written:
        used = [row for row in rows if row.uses]
        for row, prior in zip(used, wording_priors([r.entry.text for r in used]), strict=True):
            row.prior += prior
