"""Groups assistant turns into templates: the same words, around values from the same places."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from rejoinder.release.rules import Origin
from rejoinder.text.spans import Words, tokens_of
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.replies.uses import Slot, Use

SLOT = "{}"  # a slot, among the words of a frame
# A place in a sentence takes any value, and not just a few fixed ones, once it has had this many.
OPEN_VALUES = 4
_CUE_PRECISION = 0.95

Binding = tuple[Origin, ...]


@dataclass(eq=False)
class Template:
    frame: Words
    bindings: tuple[Binding, ...]  # one for each slot of the frame
    uses: list[Use]

    @cached_property
    def names(self) -> list[str]:
        """Of the placeholders. Two slots share a name only if they share their origins."""
        names: dict[Binding, str] = {}
        for binding in self.bindings:
            kind, key, form = binding[0]
            name = stem = f"typed_{'number' if '9' in form else 'name'}" if kind == "typed" else key
            while binding not in names and name in names.values():
                name = f"{stem}_{len(names) + 1}" if name == stem else f"{name}_"
            names.setdefault(binding, name)
        return [names[binding] for binding in self.bindings]

    @cached_property
    def text(self) -> str:
        """In its commonest spelling."""
        spellings = Counter(self._spell(use) for use in self.uses)
        return min(spellings, key=lambda text: (-spellings[text], text))

    def _spell(self, use: Use) -> str:
        text = use.turn.text
        tokens = tokens_of(text) if use.slots else []
        for slot, name in zip(use.slots[::-1], self.names[::-1], strict=True):
            # A value's own full stop or currency sign goes with it.
            own = tokens_of(slot.value)
            opening, closing = slot.value[: own[0].start], slot.value[own[-1].end :]
            before = text[: tokens[slot.first].start].removesuffix(opening)
            text = f"{before}{{{name}}}{text[tokens[slot.stop - 1].end :].removeprefix(closing)}"
        return text


def frame_of(words: Words, slots: Iterable[Slot]) -> Words:
    frame = list(words)
    for slot in sorted(slots, reverse=True):
        frame[slot.first : slot.stop] = [SLOT]
    return tuple(frame)


def templates_of(uses: Sequence[Use]) -> list[Template]:
    """Commonest first. A typed value that no cue finds safely stops being a slot."""
    for alike in _by_frame(uses).values():
        for place in reversed(range(len(alike[0].slots))):
            cues = _cues([use for use in alike if use.slots[place].is_typed], place)
            for use in alike:
                if use.slots[place].is_typed:
                    use.slots[place : place + 1] = [use.slots[place]._replace(origins=cues)] * bool(
                        cues
                    )
    templates = []
    for frame, alike in _by_frame(uses).items():
        # Of the fields that had a value, the one that most often explains this slot is taken.
        votes = [
            Counter(o for slot in column for o in slot.origins)
            for column in zip(*(u.slots for u in alike), strict=True)
        ]
        groups: defaultdict[tuple[Binding, ...], list[Use]] = defaultdict(list)
        for use in alike:
            groups[tuple(map(_binding, use.slots, votes))].append(use)
        templates += [Template(frame, bindings, own) for bindings, own in groups.items()]
    return sorted(templates, key=lambda template: -len(template.uses))


def _by_frame(uses: Iterable[Use]) -> dict[Words, list[Use]]:
    groups: defaultdict[Words, list[Use]] = defaultdict(list)
    for use in uses:
        groups[frame_of(use.words, use.slots) or (use.turn.text,)].append(use)
    return groups


def _binding(slot: Slot, votes: Counter[Origin]) -> Binding:
    return slot.origins if slot.is_typed else (max(slot.origins, key=votes.__getitem__),)


def _cues(uses: Sequence[Use], place: int) -> Binding:
    """Those that led to this slot's value for enough customers, and seldom to anything else."""
    if len({use.slots[place].value.casefold() for use in uses}) < OPEN_VALUES:
        return ()
    fired = Counter(cue for use in uses for cue in use.typed)
    right: defaultdict[Origin, list[int]] = defaultdict(list)
    for use in uses:
        for cue, values in use.typed.items():
            if {value.casefold() for value in values} == {use.slots[place].value.casefold()}:
                right[cue].append(use.customer)
    return tuple(
        cue
        for cue, customers in sorted(right.items())
        if len(set(customers)) >= MIN_CUSTOMERS and len(customers) >= _CUE_PRECISION * fired[cue]
    )
