"""Learns when a reply may be offered: after which results, mentions and earlier turns."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple, TypeVar, get_args

from rejoinder.release.rules import Age, Expected, ValueSource
from rejoinder.retrieval.transcript import flags_named
from rejoinder.text import states
from rejoinder.text.acts import Objection, acts_of, objection_in
from rejoinder.text.contact_details import contact_detail
from rejoinder.text.normalising import normalise
from rejoinder.text.records import AS_ASKED, EACH, Record, is_blank
from rejoinder.text.spans import Words
from rejoinder.text.states import sort_of, wording_of
from rejoinder.text.support import claims_success, is_claim
from rejoinder.text.typed_values import shape_of
from rejoinder_build.replies.privacy import MIN_CUSTOMERS, shared_widely
from rejoinder_build.replies.typed_slots import OPEN_VALUES
from rejoinder_build.replies.uses import Use

_ALWAYS = 0.97  # of a reply's uses: agents make mistakes too
_NEARLY_ALWAYS = 0.9
# A state with less than this share of the uses, and this share of the usual rate, is a mistake.
_MEANT, _RARE = 0.25, 0.1
_MOST_LET_THROUGH = 0.95  # a condition that rules out fewer calls says too little
_CHANCE = 0.001
_QUOTED = 0.25  # agents state a value in this share of the conversations, and a status in fewer
_REPEATED_SHARE = 0.01
_TOOL = ""  # stands for a key, beside a tool's name

T = TypeVar("T")
Kind = tuple[str, frozenset[str]]  # a record's tool and keys
Condition = tuple[str, tuple[str, ...]]


class Ties(NamedTuple):
    """How the uses of one thing, in any wording, go with the look-ups before them."""

    has_record: bool  # nearly always
    unanswered: float  # the share that came straight after one
    # For each reported record, the fields that are in some states far more often than by chance.
    states: Sequence[Mapping[str, frozenset[str]]]
    # For each pair of words, the tools and the states of the latest record that it was sent with.
    sent_with: Mapping[Words, Counter[tuple[str, str]]]
    familiar: int

    def is_news(self, has_values: bool) -> bool:
        """Whether it is only ever the first word on a result."""
        return self.unanswered >= (_ALWAYS if has_values else _NEARLY_ALWAYS)

    def is_tied(self) -> bool:
        """ "Goodbye" also comes mostly after a success, but later, and says nothing of it."""
        has_flag = any(not own.isdisjoint(states.FLAGS) for own in self.states[0].values())
        return has_flag or bool(self.states[0] and self.unanswered >= 0.5)

    def shared_by(self, frame: Words) -> set[tuple[str, str]]:
        """What every pair of a wording's words was sent with, and so none of them depends on."""
        counts = [self.sent_with.get(pair, Counter()) for pair in _pairs(frame)]
        return set.intersection(*({s for s, n in own.items() if n > 1} for own in counts))


class RecordConditions:
    """A closed world: a reply that reports a record is offered only with one like those it had."""

    def __init__(self, uses: Sequence[Use], quoted: Mapping[Use, Collection[str]]) -> None:
        """`quoted` has the keys of the fields that each use states."""
        seen = [(use, each.record) for use in uses for each in use.reported]
        self.public = shared_widely((use.customer, _facts(record)) for use, record in seen)
        counts: defaultdict[str, Counter[bool]] = defaultdict(Counter)
        values, having, quoting = defaultdict(set), defaultdict(set), defaultdict(set)
        for use, record in seen:
            for key, value in record.fields.items():
                is_public = (key, wording_of(value)) in self.public
                counts[key][is_public] += 1
                values[key].update([wording_of(value)] * is_public)
                having[key].add(use.conversation)
            for key in quoted.get(use, ()):
                quoting[key].add(use.conversation)
        self._listed = {k for k, own in counts.items() if own[True] >= _NEARLY_ALWAYS * own.total()}
        self._constant = {key for key in self._listed if len(values[key]) == 1}
        self.quoted = {k for k, own in quoting.items() if len(own) >= _QUOTED * len(having[k])}
        self._state = cache(self._state_of)
        self._usual: defaultdict[tuple[Kind, str], Counter[str]] = defaultdict(Counter)
        for _, record in seen:
            kind = _kind(record)
            for key, value in record.fields.items():
                self._usual[kind, key][self._state(key, value)] += 1
        self._filled = Counter(key for _, record in seen for key in _filled_keys(record))
        self.familiar: dict[frozenset[str], int] = {}  # each set's place in `Schema.familiar`
        self.asked_keys = frozenset(key for key in _asked_keys(uses) if key in self.public)

    def ties(self, said: Sequence[tuple[Use, Words]]) -> Ties:
        uses = [use for use, _ in said]
        sent_with: defaultdict[Words, Counter[tuple[str, str]]] = defaultdict(Counter)
        for use, frame in said:
            if use.reported:
                tool, fields = use.reported[0].record
                own = [(_TOOL, tool), *((k, self._state(k, v)) for k, v in fields.items())]
                for pair in _pairs(frame):
                    sent_with[pair].update(own)
        latest = [use.reported[0] for use in uses if use.reported]
        return Ties(
            len(latest) >= _ALWAYS * len(uses),
            sum(each.age == Age.UNANSWERED for each in latest) / len(uses),
            [dict(self._tied(_records(uses, number))) for number in range(2)],
            sent_with,
            self._familiar(uses),
        )

    def expected(
        self,
        uses: Sequence[Use],
        text: str,
        sources: Sequence[ValueSource],
        frame: Words,
        ties: Ties,
    ) -> tuple[Expected, ...] | None:
        """Of one wording, whose group has these `ties`. None if nothing safe can be said."""
        taken = [[s for s in sources if s.kind == "field" and s.record == n] for n in range(2)]
        own = _records(uses, 0)
        is_success = claims_success(text)
        is_news = ties.is_news(any(taken))
        # Its group may be broader than it is.
        if not is_news and all(u.reported and u.reported[0].age == Age.UNANSWERED for u in uses):
            is_unlikely = len(uses) >= MIN_CUSTOMERS and ties.unanswered ** len(uses) <= _CHANCE
            is_news = is_unlikely or is_success
            ties = ties._replace(has_record=ties.has_record or is_news)
        named = Counter(flag for each in own for flag in flags_named(each, " ".join(frame)))
        flags = {
            key: (value,)
            for (key, value), count in named.items()
            if count >= (1 - _MEANT) * len(uses) and key in self.public
        }
        is_told = is_news or ties.is_tied() or named
        reports_latest = bool(taken[0] or flags or (ties.has_record and is_told))
        # Any claim could be undone by a result, so it keeps to those that it has been sent after.
        is_optional = not (reports_latest or taken[1]) and bool(own) and is_claim(text)
        if not (reports_latest or taken[1] or is_optional):
            return ()
        ages = Age.UNANSWERED if is_news else Age.LATEST, Age.EARLIER
        found = []
        for number in range(1 + bool(taken[1])):
            records = _records(uses, number)
            if not (number or reports_latest or is_optional):
                found.append(Expected(familiar=ties.familiar))
                continue
            shared = ties.shared_by(frame) if frame and not number else set()
            tools = {record.tool for record in records} | {s for k, s in shared if k == _TOOL}
            stated = stated_keys(taken[number])
            fields = tuple(self._conditions(records, stated, ties.states[number], shared))
            if not number:  # a flag that it names is stated, however few uses there are to show it
                fields = (*(each for each in fields if each[0] not in flags), *flags.items())
            if is_success and is_news and not number:
                fields += tuple(self._as_asked(records))
            if is_optional:  # it states no field, so one that has no usual state does not matter
                fields = tuple((key, allowed) for key, allowed in fields if allowed)
            known = tuple(sorted(tool for tool in tools if tool and tool in self.public))
            if not records or not all(own for _, own in fields) or (all(tools) and not known):
                return () if is_optional else None
            expected = Expected(ages[number], known, fields, familiar=ties.familiar)
            found.append(replace(expected, is_optional=is_optional))
        return tuple(found)

    def _familiar(self, uses: Sequence[Use]) -> int:
        """The fields that had a value when it was sent."""
        records = (each.record for use in uses for each in use.reported)
        counts = Counter(key for record in records for key in _filled_keys(record))
        keys = _without_mistakes(counts, self._filled.__getitem__) & self.public
        return self.familiar.setdefault(frozenset(keys), len(self.familiar))

    def _state_of(self, key: str, value: str) -> str:
        """As exactly as a device may know it."""
        if key.endswith(EACH) and value not in ("", "0", "1"):
            return states.SEVERAL
        is_exact = key in self._listed and (key, wording_of(value)) in self.public
        return wording_of(value) if is_exact or key.endswith(EACH) else sort_of(value)

    def _states(self, records: Sequence[Record], key: str) -> set[str]:
        counts = Counter(self._state(key, record.fields.get(key, "")) for record in records)
        usual = [self._usual[kind, key] for kind in set(map(_kind, records))]
        return _without_mistakes(counts, lambda state: sum(each[state] for each in usual))

    def _tied(self, records: Sequence[Record]) -> Iterator[tuple[str, frozenset[str]]]:
        if len(records) < MIN_CUSTOMERS:
            return
        for key in self._keys(records):
            having = [record for record in records if key in record.fields]
            own = self._states(having, key)
            kinds = Counter(map(_kind, having))
            passing = sum(
                count * sum(usual[state] for state in own) / usual.total()
                for kind, count in kinds.items()
                for usual in [self._usual[kind, key]]
            ) / len(having)
            counts = Counter(self._state(key, record.fields[key]) for record in having)
            # States that came up just once foretell others that have not yet (Good-Turing).
            is_closed = sum(counts[state] == 1 for state in own) <= (1 - _ALWAYS) * len(having)
            is_telling = passing <= _MOST_LET_THROUGH and passing ** len(having) <= _CHANCE
            if is_closed and is_telling:
                yield key, frozenset({*own, states.NOTHING})

    def _conditions(
        self,
        records: Sequence[Record],
        stated: Container[str],
        tied: Mapping[str, frozenset[str]],
        shared: Collection[tuple[str, str]],
    ) -> Iterator[Condition]:
        for key in sorted({*self._keys(records), *tied}):
            own = self._states(records, key)
            sorts = {sort_of(record.fields.get(key, "")) for record in records}
            wider = own | {state for each, state in shared if each == key}
            is_status = key in self._listed and key not in self.quoted and states.TEXT in sorts
            if key in stated:
                yield key, tuple(sorted(own if key.endswith(EACH) else sorts))
            elif key in tied:
                yield key, tuple(sorted((wider & tied[key]) - {states.TEXT}))
            elif key.endswith(AS_ASKED):
                continue
            elif not sorts.isdisjoint(states.FLAGS):
                if not wider.issuperset(states.FLAGS):
                    yield key, tuple(sorted(wider))
            elif (is_status and len(wider) < OPEN_VALUES) or (
                key in self._constant and not key.endswith(EACH)
            ):
                yield key, tuple(sorted(wider - {states.TEXT}))
            elif sorts == {states.ZERO} and key.endswith(EACH):
                yield key, (states.ZERO,)
            elif states.POSITIVE in sorts and states.ZERO not in sorts | wider:
                yield key, tuple(sorted({*sorts, states.TEXT, states.NOTHING}))
            elif sorts == {states.TEXT} and key not in self.quoted:
                yield from self._words(records, key)

    def _as_asked(self, records: Sequence[Record]) -> Iterator[Condition]:
        for key in sorted(key + AS_ASKED for key in self.asked_keys):
            others = sum(record.fields.get(key) == "false" for record in records)
            if others < max(_MEANT * len(records), MIN_CUSTOMERS):
                yield key, (states.NOTHING, "true")

    def _words(self, records: Sequence[Record], key: str) -> Iterator[Condition]:
        """Prose can differ in every result, and still always say "placed"."""
        if len(records) >= MIN_CUSTOMERS:
            texts = [set(wording_of(record.fields[key]).split()) for record in records]
            for word in sorted(set.intersection(*texts)):
                if (key, states.CONTAINS, word) in self.public and word != "#":
                    yield key, (states.CONTAINS + word,)

    def _keys(self, records: Sequence[Record]) -> list[str]:
        keys = {key for record in records for key in record.fields}
        return sorted(
            k for k in keys if k in self.public and (k[-1] != AS_ASKED or k[:-1] in self.asked_keys)
        )


def stated_keys(sources: Sequence[ValueSource]) -> set[str]:
    """The number alone does not state the rest of "Order 7 was cancelled"."""
    return {each.key for each in sources if each.kind == "field" and each.form != "number"}


@lru_cache(maxsize=2**16)
def _may_be_status(value: str) -> bool:
    return not (shape_of(value) or contact_detail(value))


def _facts(record: Record) -> Iterator[object]:
    yield record.tool
    for key, value in record.fields.items():
        yield key
        if (wording := wording_of(value)).strip("# ") and _may_be_status(value):
            yield key, wording
            if " " in wording:
                yield from ((key, states.CONTAINS, word) for word in wording.split())


def _asked_keys(uses: Sequence[Use]) -> Iterator[str]:
    """A booking that comes back for another time than was asked for is mostly a counter-offer."""
    outcomes: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)
    for use in uses:
        if use.reported and use.reported[0].age == Age.UNANSWERED:
            text, fields = normalise(use.turn.text), use.reported[0].record.fields
            is_success = claims_success(text) and not ("negated" in acts_of(text) or "?" in text)
            for key in fields:
                if key.endswith(AS_ASKED):
                    outcomes[key[:-1], fields[key]].append(is_success)
    for key in {key for key, _ in outcomes}:
        same, other = outcomes[key, "true"], outcomes[key, "false"]
        if len(same) > len(other) >= 2 * MIN_CUSTOMERS and fmean(same) >= 0.5:
            yield from [key] * (fmean(other) < fmean(same) / 2)


def _filled_keys(record: Record) -> list[str]:
    return [key for key, value in record.fields.items() if not is_blank(key, value)]


def _pairs(frame: Words) -> set[Words]:
    return set(pairwise(("", *frame, "")))


def _kind(record: Record) -> Kind:
    return record.tool, frozenset(record.fields)


def _records(uses: Sequence[Use], number: int) -> list[Record]:
    return [use.reported[number].record for use in uses if len(use.reported) > number]


def _without_mistakes(counts: Counter[T], chances: Callable[[T], int]) -> set[T]:
    """`chances` says how often a state came up at all, whatever was then sent."""
    if not counts:
        return set()
    rates = {state: count / max(chances(state), count) for state, count in counts.items()}
    least = _RARE * rates[counts.most_common(1)[0][0]]
    return {
        s for s, count in counts.items() if count >= _MEANT * counts.total() or rates[s] >= least
    }


def is_repeated(said: Sequence[tuple[Use, str]]) -> bool:
    """Each is a use, and the text of the reply in it."""
    repeated = sum(text in (use.last_reply or "") for use, text in said)
    return repeated > max(_REPEATED_SHARE * len(said), 1)


def is_follow_up(uses: Sequence[Use]) -> bool:
    """A greeting that opens every conversation does not count, since an app may not send it."""
    before = {use.last_reply if use.position > 2 else None for use in uses}
    return len(uses) >= MIN_CUSTOMERS and len(before) == 1 and None not in before


def objections_never_met(uses: Sequence[Use]) -> tuple[Objection, ...]:
    """A reply that can open a conversation meets all: "it doesn't fit" may be a new request."""
    if len(uses) < MIN_CUSTOMERS or any(use.last_reply is None for use in uses):
        return ()
    met = {objection_in(acts_of(normalise(text))) for text in {use.last_message for use in uses}}
    return tuple(objection for objection in get_args(Objection) if objection not in met)
