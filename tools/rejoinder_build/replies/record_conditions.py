"""Learns after which look-up results a reply may be offered.

A reply reports a record if it states a field, if it nearly always comes straight after a result, or
if it goes with the value of a flag or a status. It is then offered only with a record like those
that it had in the logs. Other replies need no look-up, so an app that sends none still gets them.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence

from rejoinder.release.rules import Age, Expected, ValueSource
from rejoinder.retrieval.transcript import flags_named
from rejoinder.text import states
from rejoinder.text.records import AS_ASKED, EACH, Record
from rejoinder.text.spans import Words
from rejoinder.text.states import sort_of, wording_of
from rejoinder.text.support import claims_success, is_claim
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.replies.record_states import (
    ALWAYS,
    DELIBERATE_SHARE,
    SIGNIFICANCE,
    TOOL,
    FieldState,
    RecordStates,
    Ties,
    word_pairs,
)
from rejoinder_build.replies.typed_slots import OPEN_VALUES
from rejoinder_build.replies.uses import Use

# Agents state a value in this share of the conversations that have it, and a status in fewer.
_QUOTED_SHARE = 0.25
# The indexes in `Use.reported` of the two records that a reply can draw on.
_LATEST = 0
_OTHER = 1

Condition = tuple[str, tuple[str, ...]]  # a key, and the states that its field may be in


class RecordConditions:
    def __init__(self, uses: Sequence[Use], quoted: Mapping[Use, Collection[str]]) -> None:
        """`quoted` has the keys of the fields that each use states."""
        self._states = RecordStates(uses)
        self.public = self._states.public
        self.asked_keys = self._states.asked_keys
        self.quoted = _often_quoted(uses, quoted)
        self.familiar: dict[frozenset[str], int] = {}  # each set's index in `Schema.familiar`

    def ties(self, said: Sequence[tuple[Use, Words]]) -> Ties:
        """`said` has each use of a group, with its frame."""
        uses = [use for use, _ in said]
        records = []
        sent_with: defaultdict[Words, Counter[FieldState]] = defaultdict(Counter)
        for use, frame in said:
            if not use.reported:
                continue
            records += [reported.record for reported in use.reported]
            tool, fields = use.reported[_LATEST].record
            field_states = [(TOOL, tool)]
            field_states += [(key, self._states.state_of(key, fields[key])) for key in fields]
            for pair in word_pairs(frame):
                sent_with[pair].update(field_states)
        familiar_keys = self._states.familiar_keys(records)
        return Ties(
            has_record=len(_records(uses, _LATEST)) >= ALWAYS * len(uses),
            after_result=sum(use.follows_result for use in uses) / len(uses),
            states=[self._states.tied_states(_records(uses, each)) for each in (_LATEST, _OTHER)],
            sent_with=sent_with,
            familiar=self.familiar.setdefault(familiar_keys, len(self.familiar)),
        )

    def expected(
        self,
        uses: Sequence[Use],
        text: str,
        sources: Sequence[ValueSource],
        frame: Words,
        ties: Ties,
    ) -> tuple[Expected, ...] | None:
        """The records that a wording needs, given its group's `ties`. None if it is never safe."""
        from_latest = _field_sources(sources, _LATEST)
        from_other = _field_sources(sources, _OTHER)
        records = _records(uses, _LATEST)
        has_record = ties.has_record
        is_news = ties.is_news(has_values=bool(from_latest or from_other))
        if not is_news and _is_news_unlike_its_group(uses, text, ties):
            is_news = has_record = True
        named: Counter[FieldState] = Counter()
        for record in records:
            named.update(flags_named(record, " ".join(frame)))
        flags = self._usual_flags(named, len(uses))
        tells_state = has_record and (is_news or ties.is_tied() or bool(named))
        reports_latest = bool(from_latest or flags or tells_state)
        # A result could contradict any claim. So a claim that reports no record may come with no
        # look-up, or else after one like those that it has followed.
        is_optional = not (reports_latest or from_other)
        if is_optional and not (records and is_claim(text)):
            return ()

        latest = Expected(familiar=ties.familiar)
        if reports_latest or is_optional:
            shared = ties.shared_by(frame) if frame else set()
            usual = self._conditions(
                records, stated_keys(from_latest), ties.states[_LATEST], shared
            )
            # A flag that the wording names is a condition, however few uses there are to show it.
            fields = [(key, allowed) for key, allowed in usual if key not in flags]
            fields += flags.items()
            if is_news and claims_success(text):
                fields += self._as_asked(records)
            if is_optional:  # it states no field, so one that has no usual state does not matter
                fields = [(key, allowed) for key, allowed in fields if allowed]
            tools = self._checkable_tools(records, fields, shared)
            if tools is None:
                return () if is_optional else None
            age = Age.UNANSWERED if is_news else Age.LATEST
            latest = Expected(
                age, tools, tuple(fields), familiar=ties.familiar, is_optional=is_optional
            )
        if not from_other:
            return (latest,)
        other = self._other_record(_records(uses, _OTHER), from_other, ties)
        return (latest, other) if other else None

    def _other_record(
        self, records: Sequence[Record], sources: Sequence[ValueSource], ties: Ties
    ) -> Expected | None:
        fields = self._conditions(records, stated_keys(sources), ties.states[_OTHER], shared=())
        tools = self._checkable_tools(records, fields, shared=())
        if tools is None:
            return None
        return Expected(Age.EARLIER, tools, tuple(fields), familiar=ties.familiar)

    def _usual_flags(self, named: Counter[FieldState], uses: int) -> dict[str, tuple[str, ...]]:
        """The flags that a wording names, and that nearly all of its uses had in one state."""
        flags: dict[str, tuple[str, ...]] = {}
        for (key, value), count in named.items():
            if count >= (1 - DELIBERATE_SHARE) * uses and key in self.public:
                flags[key] = (value,)
        return flags

    def _checkable_tools(
        self, records: Sequence[Record], fields: Sequence[Condition], shared: Collection[FieldState]
    ) -> tuple[str, ...] | None:
        """The tools that a record may come from. None if a device could not check the record."""
        if not records or not all(allowed for _, allowed in fields):
            return None
        tools = {record.tool for record in records}
        tools.update(state for key, state in shared if key == TOOL)
        public = sorted(tool for tool in tools if tool and tool in self.public)
        has_unnamed_tool = "" in tools
        return tuple(public) if public or has_unnamed_tool else None

    def _conditions(
        self,
        records: Sequence[Record],
        stated: Container[str],
        tied: Mapping[str, frozenset[str]],
        shared: Collection[FieldState],
    ) -> list[Condition]:
        """For each field that matters, the states in which the wording is true."""
        conditions: list[Condition] = []

        def allow(key: str, allowed: Collection[str]) -> None:
            conditions.append((key, tuple(sorted(allowed))))

        for key in sorted({*self._states.keys_in(records), *tied}):
            seen = self._states.states_in(records, key)
            safe = seen | {state for shared_key, state in shared if shared_key == key}
            sorts = {sort_of(record.fields.get(key, "")) for record in records}
            is_count = key.endswith(EACH)
            is_unquoted_text = states.TEXT in sorts and key not in self.quoted
            is_status = is_unquoted_text and key in self._states.enumerated
            is_constant = key in self._states.constant and not is_count
            if key in stated:  # any value of the same sort can be stated
                allow(key, seen if is_count else sorts)
            elif key in tied:
                allow(key, (safe & tied[key]) - {states.TEXT})
            elif key.endswith(AS_ASKED):
                continue
            elif not sorts.isdisjoint(states.FLAGS):
                # A flag that was seen both ways is irrelevant.
                if not safe.issuperset(states.FLAGS):
                    allow(key, safe)
            elif is_constant or (is_status and len(safe) < OPEN_VALUES):
                allow(key, safe - {states.TEXT})
            elif is_count and sorts == {states.ZERO}:
                allow(key, [states.ZERO])
            elif states.POSITIVE in sorts and states.ZERO not in sorts | safe:
                allow(key, {*sorts, states.TEXT, states.NOTHING})  # this rules out a zero
            elif is_unquoted_text and sorts == {states.TEXT}:
                for word in self._constant_words(records, key):
                    allow(key, [states.CONTAINS + word])
        return conditions

    def _as_asked(self, records: Sequence[Record]) -> Iterator[Condition]:
        """A claim of success needs the values that were asked for, unless it often had others."""
        for key in sorted(key + AS_ASKED for key in self.asked_keys):
            others = sum(record.fields.get(key) == "false" for record in records)
            if others < max(DELIBERATE_SHARE * len(records), MIN_CUSTOMERS):
                yield key, (states.NOTHING, "true")

    def _constant_words(self, records: Sequence[Record], key: str) -> Iterator[str]:
        """The words that a field of prose always has, such as "placed", though the rest varies."""
        if len(records) < MIN_CUSTOMERS:
            return
        texts = [set(wording_of(record.fields[key]).split()) for record in records]
        for word in sorted(set.intersection(*texts)):
            if (key, states.CONTAINS, word) in self.public and word != "#":
                yield word


def stated_keys(sources: Sequence[ValueSource]) -> set[str]:
    """The fields that are stated whole. Its number alone does not state "Order 7 was cancelled"."""
    return {each.key for each in sources if each.kind == "field" and each.form != "number"}


def _often_quoted(uses: Sequence[Use], quoted: Mapping[Use, Collection[str]]) -> set[str]:
    having = defaultdict(set)
    quoting = defaultdict(set)
    for use in uses:
        for reported in use.reported:
            for key in reported.record.fields:
                having[key].add(use.conversation)
            for key in quoted.get(use, ()):
                quoting[key].add(use.conversation)
    return {key for key in quoting if len(quoting[key]) >= _QUOTED_SHARE * len(having[key])}


def _is_news_unlike_its_group(uses: Sequence[Use], text: str, ties: Ties) -> bool:
    """Whether a wording always comes straight after a result, though its group does not."""
    if not all(use.follows_result for use in uses):
        return False
    is_significant = len(uses) >= MIN_CUSTOMERS and ties.after_result ** len(uses) <= SIGNIFICANCE
    return is_significant or claims_success(text)


def _field_sources(sources: Sequence[ValueSource], record: int) -> list[ValueSource]:
    return [source for source in sources if source.kind == "field" and source.record == record]


def _records(uses: Sequence[Use], number: int) -> list[Record]:
    return [use.reported[number].record for use in uses if len(use.reported) > number]
