"""Counts the states that records' fields are in, and finds those that a reply is tied to."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple, TypeVar

from rejoinder.text import states
from rejoinder.text.acts import acts_of
from rejoinder.text.contact_details import contact_detail
from rejoinder.text.normalising import normalise
from rejoinder.text.records import AS_ASKED, EACH, Record, is_blank
from rejoinder.text.spans import Words
from rejoinder.text.states import sort_of, wording_of
from rejoinder.text.support import claims_success
from rejoinder.text.typed_values import shape_of
from rejoinder_build.replies.privacy import MIN_CUSTOMERS, shared_widely
from rejoinder_build.replies.uses import Use

# Shares of a reply's uses. Neither is 1, since agents make mistakes.
ALWAYS = 0.97
_NEARLY_ALWAYS = 0.9
_MOSTLY = 0.5
# A reply was sent in a state by mistake if that has under the first share of its uses, and the
# reply follows it at under the second share of the rate at which it follows its commonest state.
DELIBERATE_SHARE = 0.25
_MISTAKE_RATE = 0.1
SIGNIFICANCE = 0.001  # a pattern counts if it is at most this likely to have arisen by chance
_MOST_PASSING_SHARE = 0.95  # a condition that lets more of the records through says too little
_LEAST_COUNTER_OFFERS = 2 * MIN_CUSTOMERS

TOOL = ""  # the key under which a tool's name is counted among the states of its record

T = TypeVar("T")
Layout = tuple[str, frozenset[str]]  # a record's tool and keys
FieldState = tuple[str, str]  # a key, and a state of that field


class Ties(NamedTuple):
    """How the uses of a group, in any wording, go with the look-ups before them."""

    has_record: bool  # nearly all of them had one
    after_result: float  # the share that came straight after a result
    # For each reported record, the fields that are in some states far more often than by chance.
    states: Sequence[Mapping[str, frozenset[str]]]
    # For each pair of words, the tools and the states of the latest record that it was sent with.
    sent_with: Mapping[Words, Counter[FieldState]]
    familiar: int  # the index in `Schema.familiar` of the fields that the group was sent with

    def is_news(self, has_values: bool) -> bool:
        """Whether the group is only ever the first reply to a result."""
        return self.after_result >= (ALWAYS if has_values else _NEARLY_ALWAYS)

    def is_tied(self) -> bool:
        """Whether the group tells the state of the latest record.

        A status alone does not show that. "Goodbye" also mostly follows a success, but later.
        """
        tied = self.states[0]
        has_flag = any(not allowed.isdisjoint(states.FLAGS) for allowed in tied.values())
        return has_flag or (bool(tied) and self.after_result >= _MOSTLY)

    def shared_by(self, frame: Words) -> set[FieldState]:
        """The states that each pair of a wording's words was sent with more than once.

        None of its words can depend on their absence, so the wording is true in them too.
        """
        repeated = []
        for pair in word_pairs(frame):
            counts = self.sent_with.get(pair, Counter())
            repeated.append({state for state, count in counts.items() if count > 1})
        return set.intersection(*repeated)


class RecordStates:
    """Statistics of all the records that the logs' turns reported."""

    def __init__(self, uses: Sequence[Use]) -> None:
        seen = []
        for use in uses:
            seen += [(use.customer, reported.record) for reported in use.reported]
        records = [record for _, record in seen]
        # The tools, keys, values and words of values that a device may know.
        self.public = shared_widely((customer, _facts(record)) for customer, record in seen)
        # The keys for which it matters whether a result has the value that was asked for.
        self.asked_keys = frozenset(key for key in _counter_offer_keys(uses) if key in self.public)

        values: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for record in records:
            for key, value in record.fields.items():
                values[key][wording_of(value)] += 1
        self.enumerated: set[str] = set()  # the keys whose values are nearly all public
        self.constant: set[str] = set()  # those of them that have just one public value
        for key, counts in values.items():
            public = [count for value, count in counts.items() if (key, value) in self.public]
            if sum(public) >= _NEARLY_ALWAYS * counts.total():
                self.enumerated.add(key)
                if len(public) == 1:
                    self.constant.add(key)

        self.state_of = cache(self._state_of)
        self._overall: defaultdict[tuple[Layout, str], Counter[str]] = defaultdict(Counter)
        for record in records:
            layout = _layout(record)
            for key, value in record.fields.items():
                self._overall[layout, key][self.state_of(key, value)] += 1
        self._times_filled = _times_filled(records)

    def keys_in(self, records: Sequence[Record]) -> list[str]:
        """The keys of these records that a condition may name."""
        keys: set[str] = set()
        for record in records:
            keys.update(record.fields)
        usable = []
        for key in sorted(keys):
            is_relevant = (
                not key.endswith(AS_ASKED) or key.removesuffix(AS_ASKED) in self.asked_keys
            )
            if is_relevant and key in self.public:
                usable.append(key)
        return usable

    def familiar_keys(self, records: Sequence[Record]) -> frozenset[str]:
        """The keys that have a value in the records that a reply followed, but for mistakes."""
        keys = _without_mistakes(_times_filled(records), self._times_filled.__getitem__)
        return frozenset(keys & self.public)

    def states_in(self, records: Sequence[Record], key: str) -> set[str]:
        """The states of a field in the records that a reply followed, but for mistakes."""
        counts = Counter(self.state_of(key, record.fields.get(key, "")) for record in records)
        overall = [self._overall[layout, key] for layout in set(map(_layout, records))]
        return _without_mistakes(counts, lambda state: sum(each[state] for each in overall))

    def tied_states(self, records: Sequence[Record]) -> dict[str, frozenset[str]]:
        """The fields that these records have in fewer states than chance explains, by key."""
        if len(records) < MIN_CUSTOMERS:
            return {}
        tied = {}
        for key in self.keys_in(records):
            having = [record for record in records if key in record.fields]
            allowed = self.states_in(having, key)
            counts = Counter(self.state_of(key, record.fields[key]) for record in having)
            # By Good-Turing, the share of states that were seen once is that of unseen states.
            seen_once = sum(counts[state] == 1 for state in allowed)
            is_complete = seen_once <= (1 - ALWAYS) * len(having)
            passing = self._passing_share(having, key, allowed)
            is_telling = passing <= _MOST_PASSING_SHARE and passing ** len(having) <= SIGNIFICANCE
            if is_complete and is_telling:
                tied[key] = frozenset({*allowed, states.NOTHING})
        return tied

    def _passing_share(self, records: Sequence[Record], key: str, allowed: set[str]) -> float:
        """The share of all records with these layouts whose field is in an allowed state."""
        passing = []
        for layout, count in Counter(map(_layout, records)).items():
            overall = self._overall[layout, key]
            passing.append(count * sum(overall[state] for state in allowed) / overall.total())
        return sum(passing) / len(records)

    def _state_of(self, key: str, value: str) -> str:
        """A field's value if a device may know it, and otherwise only its sort."""
        if key.endswith(EACH):
            return wording_of(value) if value in ("", "0", "1") else states.SEVERAL
        is_public = key in self.enumerated and (key, wording_of(value)) in self.public
        return wording_of(value) if is_public else sort_of(value)


def word_pairs(frame: Words) -> set[Words]:
    return set(pairwise(("", *frame, "")))


def _layout(record: Record) -> Layout:
    return record.tool, frozenset(record.fields)


def _times_filled(records: Sequence[Record]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for record in records:
        counts.update(key for key, value in record.fields.items() if not is_blank(key, value))
    return counts


def _without_mistakes(counts: Counter[T], occurrences: Callable[[T], int]) -> set[T]:
    """`counts` are a reply's uses in each state, and `occurrences` all records in that state."""
    if not counts:
        return set()
    rates = {state: count / max(occurrences(state), count) for state, count in counts.items()}
    [(commonest, _)] = counts.most_common(1)
    least_rate = _MISTAKE_RATE * rates[commonest]
    least_count = DELIBERATE_SHARE * counts.total()
    return {state for state in counts if counts[state] >= least_count or rates[state] >= least_rate}


def _facts(record: Record) -> Iterator[object]:
    """All that a condition could tell a device about a record."""
    yield record.tool
    for key, value in record.fields.items():
        yield key
        wording = wording_of(value)
        if wording.strip("# ") and _may_be_status(value):
            yield key, wording
            if " " in wording:
                for word in wording.split():
                    yield key, states.CONTAINS, word


@lru_cache(maxsize=2**16)
def _may_be_status(value: str) -> bool:
    return not (shape_of(value) or contact_detail(value))


def _counter_offer_keys(uses: Sequence[Use]) -> Iterator[str]:
    """The keys for which agents seldom claim success if the value is not the one asked for.

    A booking that comes back for another time than was asked for is mostly a counter-offer.
    """
    successes: defaultdict[tuple[str, str], list[bool]] = defaultdict(list)
    for use in uses:
        if not use.follows_result:
            continue
        text = normalise(use.turn.text)
        is_success = claims_success(text) and not ("negated" in acts_of(text) or "?" in text)
        for key, value in use.reported[0].record.fields.items():
            if key.endswith(AS_ASKED):
                successes[key.removesuffix(AS_ASKED), value].append(is_success)
    for key in {key for key, _ in successes}:
        as_asked = successes[key, "true"]
        otherwise = successes[key, "false"]
        if len(as_asked) > len(otherwise) >= _LEAST_COUNTER_OFFERS:
            usual_rate = fmean(as_asked)
            if usual_rate >= _MOSTLY and fmean(otherwise) < usual_rate / 2:
                yield key
