"""Turns each meaning into stored rows: a template and its rules for each of its wordings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import mode

from rejoinder.release.catalogue import Entry
from rejoinder.release.rules import NO_RULES, Rules
from rejoinder_build.replies.dialogue_rules import with_dialogue_rules
from rejoinder_build.replies.learning import Learnt
from rejoinder_build.replies.logs import Logs
from rejoinder_build.replies.meanings import Meaning, MeaningClasses, Version, usual_gap
from rejoinder_build.replies.needs import needs_of, questions_before
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.replies.rows import MeaningRows, ReplyRow, logged_entry
from rejoinder_build.replies.uses import Use
from rejoinder_build.replies.wordings import Wording, as_spoken, template_of, uses_of

# By `Wording.rank`. A macro is the desk's own wording, and a reviewed row only fills a gap.
_PREFERENCE_BY_RANK = 2.0, 1.0, 0.8
_PREFERENCE_PER_TYPED_VALUE = 1.15  # a confirmation should repeat as much as it safely can


def meaning_rows(meanings: MeaningClasses, learnt: Learnt, logs: Logs) -> Iterator[MeaningRows]:
    row_of: dict[Wording, ReplyRow] = {}
    for number, meaning in enumerate(meanings.all):
        text = as_spoken(meaning.lead.pieces)
        occasions = [(said.use, said.text) for said in meaning.occasions]
        dialogue_rules = with_dialogue_rules(NO_RULES, occasions)
        next_items = _records_taken_from_next_item([use for use, _ in occasions])
        rows = []
        for version, neighbours in zip(meaning.versions, meanings.neighbours(number), strict=True):
            wording = version.wording
            if version.macro:
                entry = row_of[version.macro].entry
                rules = row_of[version.macro].rules
            else:
                entry, rules = _entry_and_rules(version, dialogue_rules, next_items, logs)
                rules = _with_needs(rules, wording, meaning)
            row_of[wording] = ReplyRow(
                entry,
                text,
                wording.uses,
                rules,
                meaning=number,
                preference=_preference(wording),
                gap=usual_gap(wording),
                skipped=version.skipped,
                neighbours=neighbours,
            )
            rows.append(row_of[wording])
        [vector] = learnt.grouper.vectors([meaning.lead])
        yield MeaningRows(rows, meaning.group, vector)


def _preference(wording: Wording) -> float:
    typed = {source for source in wording.sources if source.kind == "typed"}
    return _PREFERENCE_BY_RANK[wording.rank] * _PREFERENCE_PER_TYPED_VALUE ** len(typed)


def _entry_and_rules(
    version: Version, dialogue_rules: Rules, next_items: set[int], logs: Logs
) -> tuple[Entry, Rules]:
    wording = version.wording
    if wording.entry:
        entry = wording.entry
        sources = {name: [source] for name, source in wording.bound.items()}
    else:
        template, sources = template_of(wording.pieces, logs.variables)
        entry = logged_entry(template, wording.uses[0], dict(version.metadata))
    stated = {source.record for source in wording.sources if source.kind == "field"}
    records = tuple(
        replace(expected, is_next=number in stated & next_items)
        for number, expected in enumerate(version.rules.records)
    )
    return entry, replace(
        dialogue_rules,
        sources=sources,
        records=records,
        mentions=version.rules.mentions,
        language=mode(use.locale for use in wording.uses) if sources else NO_RULES.language,
        is_learnt=entry.logged and bool(sources),
        is_follow_up=dialogue_rules.is_follow_up and not records,
    )


def _with_needs(rules: Rules, wording: Wording, meaning: Meaning) -> Rules:
    """Needs are learnt from the meaning's own uses, and from its group's only if those are few.

    A group can mix a claim with the question that leads to it.
    """
    uses = uses_of(version.wording for version in meaning.versions)
    if len(uses) < MIN_CUSTOMERS:
        uses = [said.use for said in meaning.occasions]
    reports_a_record = any(not expected.is_optional for expected in rules.records)
    needs = needs_of(as_spoken(wording.pieces), uses, reports_a_record)
    questions = questions_before(uses) if "yes" in needs else ()
    return replace(rules, needs=needs, questions=questions)


def _records_taken_from_next_item(uses: Sequence[Use]) -> set[int]:
    """Which reported records were mostly a list's next item, as with "How about…?"."""
    votes: Counter[tuple[int, bool | None]] = Counter()
    for use in uses:
        for number, reported in enumerate(use.reported):
            votes[number, reported.is_next] += 1
    return {number for number, _ in votes if votes[number, True] > votes[number, False]}
