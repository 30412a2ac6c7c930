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
# Each kind of seed: its share of the examples, and the acts that it says nothing about.
_KINDS = {
    "request": (32, {"done"}),
    "agent": (14, {"agrees", "refuses", "failed", "follows_up"}),
    "done": (14, {"agrees", "follows_up"}),
    "courtesy": (11, set()),
    "agrees": (6, set()),
    "refuses": (9, set()),
    "failed": (8, {"done", "follows_up"}),
    "automatic": (7, {"done", "failed", "refuses"}),
    "follows_up": (6, set()),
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
_CHOICE = re.compile(r"\(([^()]*)\)")
_SLOT = re.compile(r"\$[a-z]+")
_QUESTION_MARKS = "?؟"


class ActExample(NamedTuple):
    text: str
    acts: set[str]
    unknown: set[str]


class Language:
    def __init__(self, path: Path, chance: random.Random) -> None:
        self.code, self._chance = path.stem, chance
        self._space = "" if self.code in ("zh", "ja") else " "
        self._slots: dict[str, str] = {}
        self.seeds: dict[str, list[str]] = defaultdict(list)
        for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
            name, is_setting, value = line.partition(" = ")
            if is_setting:
                self._slots[name] = value
            elif line[0] == "[":
                kind = line.strip("[]")
            else:
                self.seeds[kind].append(line)
        self._negation = re.compile(self._slots.pop("negation"))
        self._shares = {
            kind: list(accumulate((1 + seed.count("|")) ** 0.6 for seed in seeds))
            for kind, seeds in self.seeds.items()
        }
        self.words = top_n_list(self.code, 10_000)

    def example(self) -> ActExample:
        chance = self._chance
        if chance.random() < 0.14:
            return self._jumble()
        [kind] = chance.choices(list(_KINDS), [share for share, _ in _KINDS.values()])
        example = self._sentence(kind)
        for odds in (0.3, 0.2):
            if chance.random() > odds:
                break
            example = self._joined(example, self._sentence(chance.choice(_JOINS[kind])))
        return example._replace(text=self._mistyped(example.text))

    def _sentence(self, kind: str) -> ActExample:
        chance = self._chance
        [seed] = chance.choices(self.seeds[kind], cum_weights=self._shares[kind])
        text, unknown = normalise(self._expanded(seed)), set(_KINDS[kind][1])
        acts = {kind} & set(ACTS)
        if self._negation.search(text):
            acts.add("negated")
        if kind != "courtesy":
            text = self._with_stray_word(text)
        if any(mark in text for mark in _QUESTION_MARKS):
            acts.add("asks")
            unknown.discard("done")
            if kind != "courtesy" and chance.random() < (0.15 if kind == "agent" else 0.45):
                text = text.strip(_QUESTION_MARKS + "¿ ")
            elif self.code == "es" and chance.random() < 0.7:
                text = "¿" + text
        elif kind == "request" and chance.random() < 0.04:
            return ActExample(text + "?", acts | {"asks"}, unknown | {"follows_up"})
        elif text[-1:].isalnum():
            stop = "." if self._space else "。"
            text += chance.choices(["", stop, "!", "!!", "...", " :)"], [40, 45, 12, 1, 1, 1])[0]
        return ActExample(text, acts, unknown)

    def _expanded(self, seed: str) -> str:
        chance = self._chance
        while "$" in seed:
            seed = _SLOT.sub(lambda slot: chance.choice(self._slots[slot[0]].split("|")), seed)
        while "(" in seed:
            seed = _CHOICE.sub(lambda choice: chance.choice(choice[1].split("|")), seed)
        seed = re.sub(r"\*", lambda _: self._rarer_word(), seed)
        return re.sub("#", lambda _: chance.choice(["1"] * 6 + ["#1", "1.1", "$1", "a-1"]), seed)

    def _with_stray_word(self, text: str) -> str:
        """Real sentences are full of words that no seed has."""
        pieces = text.split() if self._space else list(text)
        if len(pieces) > 3 and self._chance.random() < 0.35:
            stray = self._common_word()
            if not self._negation.search(stray):
                pieces.insert(self._chance.randrange(2, len(pieces)), stray)
        return self._space.join(pieces)

    def _jumble(self) -> ActExample:
        """Words at random say something, even beside a greeting, and no machine wrote them."""
        chance = self._chance
        said = [self._common_word() for _ in range(chance.randrange(chance.choice([4, 14])))]
        said.insert(chance.randint(0, len(said)), self._rarer_word())
        text = normalise(self._space.join(said)) + chance.choice(["", "."])
        acts = {"negated"} if self._negation.search(text) else set()
        unknown = {"asks", "done"} if said[2:] else set()
        jumble = ActExample(text, acts, unknown | ({"refuses", "failed"} if acts else set()))
        if chance.random() < 0.6:
            return jumble
        kind = chance.choice(["courtesy", "courtesy", "request", "request", "done", "refuses"])
        return self._joined(jumble, self._sentence(kind))

    def _common_word(self) -> str:
        """By Zipf's law."""
        return self.words[int(5 * 2000 ** self._chance.random()) - 5]

    def _rarer_word(self) -> str:
        """Past the words of grammar."""
        return self.words[int(250 * 40 ** self._chance.random())]

    def _joined(self, first: ActExample, second: ActExample) -> ActExample:
        if second.acts & {"agrees"} or self._chance.random() < 0.5:
            first, second = second, first
        acts, unknown = first.acts | second.acts, first.unknown | second.unknown
        if "courtesy" not in first.acts & second.acts:
            acts.discard("courtesy")
        if {"agrees", "refuses"} <= acts:
            acts.remove("agrees")
            unknown.add("agrees")
        opening = first.text
        if self._chance.random() < 0.6:
            comma = {"ar": "،", "ja": "、"}.get(self.code, ",")
            opening = opening.rstrip(".。!") + self._chance.choice([comma, comma, ""])
        return ActExample(opening + self._space + second.text, acts, unknown - acts)

    def _mistyped(self, text: str) -> str:
        """Without its accents, or with a letter lost or doubled, or else as it is."""
        luck = self._chance.random()
        if luck < 0.08 and self._space and self.code not in ("ko", "hi"):
            letters = unicodedata.normalize("NFD", text)
            return "".join(letter for letter in letters if not unicodedata.combining(letter))
        at = self._chance.randrange(len(text) + 1)
        if luck > 0.85 and self._space and len(near := text[at : at + 5]) == 5 and near.isalpha():
            typo = self._chance.choice(["", near[2] * 2])
            return text[: at + 2] + typo + text[at + 3 :]
        return text


def languages(chance: random.Random) -> list[Language]:
    return [Language(path, chance) for path in sorted(SEEDS.glob("*.txt"))]
