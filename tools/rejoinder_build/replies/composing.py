"""Puts sentences together into the replies that agents really sent."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations, zip_longest
from typing import NamedTuple

from rejoinder.release.catalogue import Entry
from rejoinder.release.rules import NO_RULES, Age, Expected, Rules, Source
from rejoinder.text.typed_values import latest_typed
from rejoinder_build.replies.conditions import Ties
from rejoinder_build.replies.groups import kind_of
from rejoinder_build.replies.learning import Learnt
from rejoinder_build.replies.privacy import MIN_CUSTOMERS, Metadata, shared_metadata
from rejoinder_build.replies.uses import Use
from rejoinder_build.replies.wordings import Pieces, Said, Wording, is_address

_LEAST_CUSTOMERS = 2  # of a sequence of sentences, each of which passes the privacy rule itself
_TRIED_WORDINGS = 20
_MOST_WORDINGS = 12  # of one reply, beside those that stay whole
_MOST_SENTENCES = 6
_OWN_PLACE_FROM = 25  # uses: a wording with fewer, and occasions of its own, is one agent's habit


class Version(NamedTuple):
    """One way to word a reply."""

    pieces: Pieces
    rules: Rules
    metadata: Metadata
    uses: list[Use]
    entry: Entry | None = None
    bound: dict[str, Source] | None = None
    rank: int = 1  # as a wording's


@dataclass(eq=False)
class Meaning:
    """What a reply does. An edge offers the first of its versions that is true of the call."""

    uses: list[Use] = field(default_factory=list)
    whole: list[Wording] = field(default_factory=list)
    versions: list[Version] = field(default_factory=list)
    does: object = None  # shared with those that differ from it only in their wording
    # Turns that did this and something more. They too show when to send it.
    partial: list[Use] = field(default_factory=list)


class Composer:
    def __init__(self, learnt: Learnt, approved_only: bool) -> None:
        self._learnt, self._approved_only = learnt, approved_only
        self._rules = cache(lambda wording, group: learnt.rules(wording, learnt.group_usage(group)))
        self._choices, self._worded = cache(self._choices_in), cache(self._wordings_for)
        self._all_cues = frozenset[str]().union(*learnt.cues.values())

    def meanings(self) -> list[Meaning]:
        by_groups: defaultdict[object, Meaning] = defaultdict(Meaning)
        alike: defaultdict[object, list[Meaning]] = defaultdict(list)
        kept_whole = set()
        for wording in self._learnt.whole:
            if self._approved_only and not wording.entry:
                continue
            groups = Counter(map(self._groups_of, wording.uses)).most_common(1)[0][0]
            own = alike[key := wording if None in groups else groups]
            same = (each for each in own if not self._is_another_reply(wording, each.whole[0]))
            if not (meaning := next(same, None)):
                own.append(meaning := Meaning() if own else by_groups[key])
            meaning.whole.append(wording)
            meaning.uses += wording.uses
            kept_whole.update(wording.uses)
        others = [use for use in self._learnt.sentences if use not in kept_whole]
        for use in others:
            by_groups[self._groups_of(use)].uses.append(use)

        for sequence, meaning in by_groups.items():
            meaning.does = self._values_stated(sequence) or sequence
            for other in alike.get(sequence, ())[1:]:
                is_minor = len(other.uses) < min(_OWN_PLACE_FROM, len(meaning.uses) / 5)
                other.does = meaning.does if is_minor else other
        apart = [meaning for own in alike.values() for meaning in own[1:]]
        for meaning in (*by_groups.values(), *apart):
            meaning.versions = [*self._versions(meaning, kept_whole)]
        found = {groups: meaning for groups, meaning in by_groups.items() if meaning.versions}
        for use in others:
            if (groups := self._groups_of(use)) not in found and len(groups) <= _MOST_SENTENCES:
                parts = (p for n in range(len(groups) - 1, 0, -1) for p in combinations(groups, n))
                values = {group: len(_fields(said)) for group, said in self._sentences(use).items()}
                kept = {part: sum(map(values.__getitem__, part)) for part in parts if part in found}
                if kept and 2 * max(kept.values()) >= sum(values.values()):
                    found[max(kept, key=kept.__getitem__)].partial.append(use)
        return [*found.values(), *(meaning for meaning in apart if meaning.versions)]

    def _groups_of(self, use: Use) -> tuple[int | None, ...]:
        groups = (self._learnt.group_of.get(id(said)) for said in self._learnt.sentences[use])
        return tuple(dict.fromkeys(groups))

    def _values_stated(self, groups: object) -> object:
        """Replies that state the same fields do the same, however their sentences divide them."""
        everything = self._learnt.groups
        if not isinstance(groups, tuple) or any(n is None or n >= len(everything) for n in groups):
            return None
        kinds = [kind_of(everything[number][0]) for number in groups]
        if not all(kind.values - {"typed"} for kind in kinds):
            return None
        values = frozenset[str]().union(*(kind.values for kind in kinds))
        return values, frozenset((kind.is_negated, kind.locale) for kind in kinds)

    def _is_another_reply(self, wording: Wording, lead: Wording) -> bool:
        if wording.entry and lead.entry:
            return wording.entry is not lead.entry
        return self._learnt.grouper.differ(wording, lead, len(wording.uses) >= _OWN_PLACE_FROM)

    def _versions(self, meaning: Meaning, kept_whole: set[Use]) -> Iterator[Version]:
        learnt, uses = self._learnt, meaning.uses
        if not (meaning.whole or any(map(self._worded, uses))):
            return
        usage = learnt.usage([learnt.turns[use] for use in uses])
        ties = usage.ties
        whole = []
        for wording in meaning.whole:
            rules, metadata = learnt.rules(wording, usage), self._whole_metadata(wording)
            if rules is not None and metadata is not None:
                origin = wording.entry, wording.bound, wording.rank
                whole.append(Version(wording.pieces, rules, metadata, wording.uses, *origin))

        composed: defaultdict[tuple[Wording, ...], list[Use]] = defaultdict(list)
        for use in uses:
            is_served = use in kept_whole or any(self._serves(v, use) for v in whole if v.rank < 2)
            if not is_served and (wordings := self._worded(use)):
                composed[wordings].append(use)
        has_enough = len({use.customer for use in uses}) >= _LEAST_CUSTOMERS
        commonest = sorted(composed.items(), key=lambda pair: -len(pair[1]))[:_MOST_WORDINGS]
        versions = whole
        for place, (wordings, own) in enumerate(commonest):
            is_approved = len(wordings) == 1 and wordings[0].entry
            is_needed = has_enough and not self._approved_only and (own[1:] or not place)
            if (is_approved or is_needed) and (version := self._composed(wordings, own, ties)):
                versions.append(version)
        # A confirmation repeats as much as it safely can.
        yield from sorted(versions, key=lambda each: (each.rank, -len(_typed(each.pieces))))

    def _serves(self, version: Version, use: Use) -> bool:
        own = self._learnt.metadata_of(use)
        shares = all(own.get(key, "") in _listed(v) for key, v in version.metadata.items())
        return shares and _suits(version.rules, use) and not _typed(version.pieces)

    def _wordings_for(self, use: Use) -> tuple[Wording, ...] | None:
        """For each of its sentences, the commonest like wording that would have been true there."""
        wordings, sentences = list[Wording](), self._sentences(use)
        scopes = self._learnt.metadata_of(use).items()
        for group in sentences:
            if group is None or group >= len(self._learnt.groups):
                return None
            suitable = (
                wording
                for wording in self._choices(group)
                if (wording.is_tidy or len(sentences) == 1)
                and (rules := self._rules(wording, group))
                and _suits(rules, use)
                and self._can_fill(wording, use)
                and not any(_typed(wording.pieces) & _typed(each.pieces) for each in wordings)
                and all(self._is_shared(wording, *scope) for scope in scopes)
            )
            if not (wording := next(suitable, None)):
                return None
            wordings.append(wording)
        return tuple(wordings)

    def _sentences(self, use: Use) -> dict[int | None, Said]:
        own = self._learnt.sentences[use]
        return {self._learnt.group_of.get(id(said)): said for said in own}

    def _choices_in(self, group: int) -> list[Wording]:
        own = [w for w in self._learnt.groups[group] if not self._learnt.reasons[w]]
        # Of wordings that were sent once, one that is finished off is likelier to be well written.
        own.sort(key=lambda w: (w.rank, -w.customers, not w.is_tidy))
        by_typed = defaultdict(list)
        for wording in own:
            by_typed[frozenset(_typed(wording.pieces))].append(wording)
        tried = (wording for each in by_typed.values() for wording in each[:_TRIED_WORDINGS])
        return sorted(tried, key=lambda w: (w.rank, -len(_typed(w.pieces)), -w.customers))

    def _can_fill(self, wording: Wording, use: Use) -> bool:
        cues = (self._learnt.cues.get(each.key, frozenset()) for each in _typed(wording.pieces))
        return all(latest_typed(use.typed, own, self._all_cues) for own in cues)

    def _composed(self, wordings: Sequence[Wording], uses: list[Use], ties: Ties) -> Version | None:
        sentences, pieces, parts = self._sentences(uses[0]), list[str | Source](), []
        for wording, (group, said) in zip(wordings, sentences.items(), strict=True):
            pieces += [said.gap if "\n" in said.gap else said.gap[:1]] * bool(pieces)
            pieces += wording.pieces
            parts.append(self._rules(wording, group) or NO_RULES)
        rules = Rules(
            records=tuple(map(_both, zip_longest(*(part.records for part in parts)))),
            failures=self._learnt.conditions.failures(uses),
            mentions=tuple(sorted({word for part in parts for word in part.mentions})),
        )
        if rules.records and ties.is_news(True):  # as a whole, whatever each sentence may be
            first, *rest = rules.records
            rules = replace(rules, records=(replace(first, age=Age.UNANSWERED), *rest))
        if wordings[0].entry and not wordings[1:]:
            [own] = wordings
            return Version(tuple(pieces), rules, {}, uses, own.entry, own.bound, own.rank)
        metadata = shared_metadata(
            map(self._learnt.metadata_of, uses),
            lambda *scope: all(self._is_shared(wording, *scope) for wording in wordings),
        )
        return (
            None
            if metadata is None
            else Version(tuple(filter(None, pieces)), rules, metadata, uses)
        )

    def _is_shared(self, wording: Wording, key: str, value: str) -> bool:
        if entry := wording.entry:
            return value in _listed(entry.metadata.get(key, value))
        return self._learnt.runs.has(wording.frame, (key, value))

    def _whole_metadata(self, wording: Wording) -> Metadata | None:
        if wording.entry:
            return {}
        own = [(use.customer, self._learnt.metadata_of(use)) for use in wording.uses]
        return shared_metadata(
            (metadata for _, metadata in own),
            lambda key, value: len({n for n, m in own if m.get(key, "") == value}) >= MIN_CUSTOMERS,
        )


def _suits(rules: Rules, use: Use) -> bool:
    """As an edge would find."""
    return (
        len(rules.records) <= len(use.reported)
        and all(
            age <= expected.age and expected.mismatch(record) is None
            for expected, (record, age, _) in zip(rules.records, use.reported, strict=False)
        )
        and (not rules.records or use.failures().issubset(rules.failures))
        and use.heard.issuperset(rules.mentions)
    )


def _fields(said: Said) -> set[Source]:
    return {piece for piece in said.pieces if isinstance(piece, Source) and piece.kind == "field"}


def _typed(pieces: Pieces) -> set[Source]:
    return {
        piece
        for place, piece in enumerate(pieces)
        if isinstance(piece, Source) and piece.kind == "typed" and not is_address(pieces, place)
    }


def _both(expectations: Sequence[Expected | None]) -> Expected:
    """What a record must be for all of a reply's sentences."""
    own = [each for each in expectations if each]
    tools = [set(each.tools) for each in own if each.tools]
    return replace(
        min(own, key=lambda each: each.age),
        tools=tuple(sorted(set.intersection(*tools) or tools[0])) if tools else (),
        fields=tuple(sorted({condition for each in own for condition in each.fields})),
    )


def _listed(values: object) -> Sequence[object]:
    return values if isinstance(values, list) else [values]
