"""Labelled sentences, drawn from the model-written seeds in act_seeds/ (see its README.md)."""

import random
import re
import unicodedata
from collections import defaultdict
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from wordfreq import top_n_list

from rejoinder.text.acts import ACTS
from rejoinder.text.normalising import normalise

SEEDS = Path(__file__).with_name("act_seeds")


class _SeedKind(NamedTuple):
    share: int  # of the examples
    unknown: set[str]  # the acts that such a seed says nothing about


_KINDS = {
    "request": _SeedKind(32, {"done"}),
    "agent": _SeedKind(14, {"agrees", "refuses", "failed", "follows_up"}),
    "done": _SeedKind(14, {"agrees", "follows_up"}),
    "courtesy": _SeedKind(11, set()),
    "agrees": _SeedKind(6, set()),
    "refuses": _SeedKind(9, set()),
    "failed": _SeedKind(8, {"done", "follows_up"}),
    "automatic": _SeedKind(7, {"done", "failed", "refuses"}),
    "follows_up": _SeedKind(6, set()),
}
# The kinds that come before or after each kind in one message.
_JOINS = {
    "request": ["courtesy", "courtesy", "request", "request", "agrees", "refuses", "failed"],
    "agent": ["agent", "agent", "courtesy", "agrees"],
    "done": ["agent", "agent", "agent", "courtesy", "agrees"],
    "courtesy": ["courtesy"],
    "agrees": ["agrees", "courtesy", "request"],
    "refuses": ["refuses", "courtesy", "request"],
    "failed": ["failed", "courtesy", "request"],
    "automatic": ["automatic", "courtesy"],
    "follows_up": ["courtesy", "agrees"],
}
_JOINS_OF_JUMBLE = ["courtesy", "courtesy", "request", "request", "done", "refuses"]
_NUMBERS = ["1"] * 6 + ["#1", "1.1", "$1", "a-1"]
_ENDING_WEIGHTS = 40, 45, 12, 1, 1, 1  # of nothing, a full stop, "!", "!!", "..." and a smiley
_CHOICES_EXPONENT = 0.6  # a seed with more choices is drawn more often, but not in proportion

# The chances that an example has each of these.
_JUMBLE = 0.14
_LONE_JUMBLE = 0.6
_FURTHER_SENTENCES = 0.3, 0.2  # a second, and then a third
_RUN_ON = 0.6  # two sentences have a comma or nothing between them
_STRAY_WORD = 0.35
_AGENT_LOSES_QUESTION_MARK = 0.15
_CUSTOMER_LOSES_QUESTION_MARK = 0.45
_OPENING_QUESTION_MARK = 0.7  # in Spanish
_REQUEST_AS_QUESTION = 0.04
_NO_ACCENTS = 0.08
_TYPO = 0.15

_LISTED_WORDS = 10_000
_ZIPF_OFFSET = 5
_GRAMMAR_WORDS = 250
_JUMBLE_LIMITS = 4, 14  # a jumble has fewer common words than one of these
_LEAST_WORDS_FOR_STRAY = 4
_TYPO_SPAN = 5  # a typo is in the middle of this many letters

_CHOICE = re.compile(r"\(([^()]*)\)")
_SLOT = re.compile(r"\$[a-z]+")
_QUESTION_MARKS = "?؟"


class ActExample(NamedTuple):
    text: str
    acts: set[str]
    unknown: set[str]


class Language:
    def __init__(self, path: Path, chance: random.Random) -> None:
        self.code = path.stem
        self._chance = chance
        self._space = "" if self.code in ("zh", "ja") else " "
        self._slots: dict[str, str] = {}
        self.seeds: dict[str, list[str]] = defaultdict(list)
        for line in path.read_text(encoding="utf-8").splitlines():
            name, is_setting, value = line.partition(" = ")
            if is_setting:
                self._slots[name] = value
            elif line.startswith("["):
                kind = line.strip("[]")
            elif line:
                self.seeds[kind].append(line)
        self._negation = re.compile(self._slots.pop("negation"))
        self._cumulative_weights = {}
        for kind, seeds in self.seeds.items():
            weights = [(1 + seed.count("|")) ** _CHOICES_EXPONENT for seed in seeds]
            self._cumulative_weights[kind] = list(accumulate(weights))
        self.words = top_n_list(self.code, _LISTED_WORDS)

    def example(self) -> ActExample:
        if self._happens(_JUMBLE):
            return self._jumble()
        [kind] = self._chance.choices(list(_KINDS), [each.share for each in _KINDS.values()])
        example = self._sentence(kind)
        for probability in _FURTHER_SENTENCES:
            if not self._happens(probability):
                break
            further = self._sentence(self._chance.choice(_JOINS[kind]))
            example = self._joined(example, further)
        return example._replace(text=self._mistyped(example.text))

    def _happens(self, probability: float) -> bool:
        return self._chance.random() < probability

    def _sentence(self, kind: str) -> ActExample:
        [seed] = self._chance.choices(self.seeds[kind], cum_weights=self._cumulative_weights[kind])
        text = normalise(self._expanded(seed))
        acts = {kind} & set(ACTS)
        unknown = set(_KINDS[kind].unknown)
        if self._negation.search(text):
            acts.add("negated")
        if kind != "courtesy":
            text = self._with_stray_word(text)
        if any(mark in text for mark in _QUESTION_MARKS):
            acts.add("asks")
            unknown.discard("done")
            text = self._punctuated_question(text, kind)
        elif kind == "request" and self._happens(_REQUEST_AS_QUESTION):
            text += "?"
            acts.add("asks")
            unknown.add("follows_up")
        elif text[-1:].isalnum():
            stop = "." if self._space else "。"
            [ending] = self._chance.choices(["", stop, "!", "!!", "...", " :)"], _ENDING_WEIGHTS)
            text += ending
        return ActExample(text, acts, unknown)

    def _punctuated_question(self, text: str, kind: str) -> str:
        loses_mark = (
            _AGENT_LOSES_QUESTION_MARK if kind == "agent" else _CUSTOMER_LOSES_QUESTION_MARK
        )
        if kind != "courtesy" and self._happens(loses_mark):
            return text.strip(_QUESTION_MARKS + "¿ ")
        if self.code == "es" and self._happens(_OPENING_QUESTION_MARK):
            return "¿" + text
        return text

    def _expanded(self, seed: str) -> str:
        chance = self._chance
        while "$" in seed:
            seed = _SLOT.sub(lambda slot: chance.choice(self._slots[slot[0]].split("|")), seed)
        while "(" in seed:
            seed = _CHOICE.sub(lambda choice: chance.choice(choice[1].split("|")), seed)
        seed = re.sub(r"\*", lambda _: self._rarer_word(), seed)
        return re.sub("#", lambda _: chance.choice(_NUMBERS), seed)

    def _with_stray_word(self, text: str) -> str:
        """Real sentences are full of words that no seed has."""
        pieces = text.split() if self._space else list(text)
        if len(pieces) >= _LEAST_WORDS_FOR_STRAY and self._happens(_STRAY_WORD):
            stray = self._common_word()
            if not self._negation.search(stray):
                pieces.insert(self._chance.randrange(2, len(pieces)), stray)
        return self._space.join(pieces)

    def _jumble(self) -> ActExample:
        """Random words. They teach that unknown text is neither a mere courtesy nor a machine's."""
        chance = self._chance
        length = chance.randrange(chance.choice(_JUMBLE_LIMITS))
        said = [self._common_word() for _ in range(length)]
        said.insert(chance.randint(0, len(said)), self._rarer_word())
        text = normalise(self._space.join(said)) + chance.choice(["", "."])
        jumble = ActExample(text, acts=set(), unknown=set())
        if len(said) > 2:
            jumble.unknown.update(["asks", "done"])
        if self._negation.search(text):
            jumble.acts.add("negated")
            jumble.unknown.update(["refuses", "failed"])
        if self._happens(_LONE_JUMBLE):
            return jumble
        return self._joined(jumble, self._sentence(chance.choice(_JOINS_OF_JUMBLE)))

    def _common_word(self) -> str:
        return self.words[self._zipf_rank(_ZIPF_OFFSET) - _ZIPF_OFFSET]

    def _rarer_word(self) -> str:
        return self.words[self._zipf_rank(_GRAMMAR_WORDS)]

    def _zipf_rank(self, lowest: int) -> int:
        """A rank in the word list, with a chance that is inversely proportional to it."""
        return int(lowest * (_LISTED_WORDS / lowest) ** self._chance.random())

    def _joined(self, first: ActExample, second: ActExample) -> ActExample:
        if "agrees" in second.acts or self._happens(0.5):
            first, second = second, first
        acts = first.acts | second.acts
        unknown = first.unknown | second.unknown
        if "courtesy" not in first.acts & second.acts:
            acts.discard("courtesy")
        if {"agrees", "refuses"} <= acts:
            acts.remove("agrees")
            unknown.add("agrees")
        opening = first.text
        if self._happens(_RUN_ON):
            comma = {"ar": "،", "ja": "、"}.get(self.code, ",")
            opening = opening.rstrip(".。!") + self._chance.choice([comma, comma, ""])
        return ActExample(opening + self._space + second.text, acts, unknown - acts)

    def _mistyped(self, text: str) -> str:
        """Without its accents, or with a letter lost or doubled, or else as it is."""
        luck = self._chance.random()
        if luck < _NO_ACCENTS and self._space and self.code not in ("ko", "hi"):
            letters = unicodedata.normalize("NFD", text)
            return "".join(letter for letter in letters if not unicodedata.combining(letter))
        start = self._chance.randrange(len(text) + 1)
        span = text[start : start + _TYPO_SPAN]
        if luck > 1 - _TYPO and self._space and len(span) == _TYPO_SPAN and span.isalpha():
            middle = start + _TYPO_SPAN // 2
            typo = self._chance.choice(["", text[middle] * 2])
            return text[:middle] + typo + text[middle + 1 :]
        return text


def languages(chance: random.Random) -> list[Language]:
    return [Language(path, chance) for path in sorted(SEEDS.glob("*.txt"))]
