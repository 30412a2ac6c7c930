"""Stage 3, for learnt sentences: the likeliest ways to go on from the draft.

A suggestion grows a sentence at a time, for as long as some next sentence is about as likely as
the agent's stopping or writing something else.
"""

from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush, merge
from itertools import count as counter
from itertools import islice
from typing import NamedTuple

import numpy as np

from rejoinder.models.encoders import ConversationEncoder
from rejoinder.models.next_sentence import END_OF_TURN, SOMETHING_ELSE, Written
from rejoinder.release.cluster import StoredReply
from rejoinder.retrieval.choices import Chances, Choice, Chooser
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.ground import Grounds
from rejoinder.retrieval.sentences import Sentences
from rejoinder.retrieval.tracker import Position
from rejoinder.softmax import softmax
from rejoinder.text.drafts import Draft, ends_sentence
from rejoinder.text.spans import words_of
from rejoinder.text.splitting import sentence_starts
from rejoinder.vectors import UNIT

_MOST_SENTENCES = 6
_MOST_BRANCHES = 3
_BRANCH_SHARE = 0.5  # of the likeliest way to go on: one with less is not followed
_SECOND_BRANCH = 0.3  # it starts as another suggestion does, and so adds less
# The ways that are followed make up for most of the chance of those that are not.
_RENORMALISING_POWER = 0.8
_BRIEF_CHARACTERS = 12  # as "Okay." and "Of course!" have


class Prediction(NamedTuple):
    choices: tuple[Choice, ...]
    chance: float
    written: Written  # before the last of them
    grounds: Grounds  # likewise
    is_finished: bool = False

    @property
    def text(self) -> str:
        return self.choices[-1].text


class Forecast(NamedTuple):
    predictions: list[Prediction]  # likeliest first, with any barred ones among them
    cosine: float  # of the conversation and the nearest meaning: whether it is on topic at all
    ruled_out: float  # how much likelier than any of them is a reply that cannot be offered


class Predictor:
    """Of one call."""

    def __init__(
        self,
        sentences: Sentences,
        position: Position,
        fill: Filler,
        bars: Callable[[StoredReply], bool],
    ) -> None:
        assert position.history
        self._sentences = sentences
        self._draft = fill.draft
        self._grounds = fill.grounds
        self._chooser = Chooser(sentences, fill, bars)
        self._history = sentences.network.read(position.history)
        meanings = sentences.meanings
        self._cosines = position.step.query.cosines(meanings.vectors) + meanings.priors

    def forecast(self, encoder: ConversationEncoder, count: int) -> Forecast:
        draft, written = self._draft, Written()
        for sentence in draft.finished:
            written = written.after(encoder.reply(self._grounds.with_fields_named(sentence)))
        grounds = self._grounds.after_saying(draft.text)
        chances = self._chances(written)
        if draft.begun:
            choices = self._chooser.endings(chances[:SOMETHING_ELSE], grounds)
        else:
            choices = self._chooser.next_sentences(chances[:SOMETHING_ELSE], draft, grounds, count)
        if draft.finished and not draft.begun:
            opening = self._chances(Written())[:SOMETHING_ELSE]
            macros = [*islice(self._chooser.rests_of_macros(opening, grounds), count)]
            choices = merge(macros, choices, key=lambda choice: -choice.chance)
        starts = (Prediction((choice,), choice.chance, written, grounds) for choice in choices)
        found = self._best(starts, count)
        ruled_out = self._lead_over(found, chances) if draft.is_empty else 0
        return Forecast(found, float(self._cosines.max()), ruled_out)

    def _lead_over(self, predictions: list[Prediction], chances: Chances) -> float:
        """Of the likeliest group of meanings, over the likeliest one that can be offered."""
        groups = self._sentences.meanings.groups
        by_group = np.bincount(groups, chances[:SOMETHING_ELSE])
        offered = [each.choices[0] for each in predictions if not each.choices[0].is_barred]
        best = max((by_group[groups[self._meaning(choice)]] for choice in offered), default=0)
        return float(by_group.max() - best)

    def _best(self, starts: Iterator[Prediction], count: int) -> list[Prediction]:
        """A best-first search. Predictions that do the same thing add their chances together."""
        queue: list[tuple[float, int, Prediction]] = []
        order = counter()

        def push(predictions: Iterable[Prediction]) -> None:
            for prediction in predictions:
                heappush(queue, (-prediction.chance, next(order), prediction))

        found: dict[object, Prediction] = {}
        texts = set()
        push(islice(starts, 1))
        while queue and sum(not each.choices[0].is_barred for each in found.values()) < count:
            prediction = heappop(queue)[-1]
            if not prediction.is_finished:
                push(self._branches(prediction))
                if len(prediction.choices) == 1:
                    push(islice(starts, 1))
            elif (words := words_of(prediction.text[len(self._draft.text) :])) not in texts:
                texts.add(words)
                # One who has begun a sentence is choosing among wordings.
                purpose = words if self._draft.begun else self._purpose(prediction)
                same = found.get(purpose, prediction._replace(chance=0))
                found[purpose] = same._replace(chance=min(same.chance + prediction.chance, 1))
        return sorted(found.values(), key=lambda prediction: -prediction.chance)

    def _branches(self, prediction: Prediction) -> list[Prediction]:
        """The likely ways to go on from it, of which stopping is one. They share its chance."""
        finished = prediction._replace(is_finished=True)
        last = prediction.choices[-1]
        is_macro = len(sentence_starts(last.reply.text)) > 1
        is_long = len(prediction.choices) == _MOST_SENTENCES
        if last.is_barred or is_macro or is_long or not ends_sentence(last.text):
            return [finished]
        vector = self._sentences.meanings.vectors[self._meaning(last)]
        written = prediction.written.after(vector.astype(np.float32) / UNIT)
        grounds = prediction.grounds.after_stating(last.grounded.items)
        chances = self._chances(written)
        ways = [finished._replace(chance=float(chances[SOMETHING_ELSE:].sum()))]
        if (1 + _BRANCH_SHARE) * ways[0].chance < 1:  # or no sentence can reach its share
            own = chances[:SOMETHING_ELSE]
            choices = self._chooser.next_sentences(own, Draft(last.text), grounds, 1)
            for choice in islice(choices, _MOST_BRANCHES):
                if choice.chance < _BRANCH_SHARE * max(way.chance for way in ways):
                    break
                if not (choice.is_barred or self._says_again(prediction, choice)):
                    longer = (*prediction.choices, choice)
                    ways.append(Prediction(longer, choice.chance, written, grounds))
        best, *others = sorted(ways, key=lambda way: -way.chance)
        others = [way for way in others if way.chance >= _BRANCH_SHARE * best.chance]
        scale = (
            prediction.chance / sum(way.chance for way in (best, *others)) ** _RENORMALISING_POWER
        )
        return [
            best._replace(chance=scale * best.chance),
            *(way._replace(chance=scale * way.chance * _SECOND_BRANCH) for way in others),
        ]

    def _says_again(self, prediction: Prediction, choice: Choice) -> bool:
        """Whether it does what an earlier sentence did, or repeats what the customer typed."""
        groups = self._sentences.meanings.groups
        return any(
            groups[self._meaning(earlier)] == groups[self._meaning(choice)]
            or not _typed_values(earlier.reply).isdisjoint(_typed_values(choice.reply))
            for earlier in prediction.choices
        )

    def _purpose(self, prediction: Prediction) -> object:
        """The same for two that differ only in their wording, or by an "Okay."."""
        telling = [each for each in prediction.choices if len(each.reply.text) > _BRIEF_CHARACTERS]
        return frozenset(map(self._meaning, telling or prediction.choices))

    def _meaning(self, choice: Choice) -> int:
        meaning: int = self._sentences.rows.meanings.item(choice.row)
        return meaning

    def _chances(self, written: Written) -> Chances:
        logits = self._sentences.network.logits(self._history, written).astype(np.float64)
        if not written.sentences:
            of_network, of_encoder, something_else = self._sentences.model.opening_weights
            logits *= of_network
            logits[:SOMETHING_ELSE] += of_encoder * self._cosines
            logits[SOMETHING_ELSE] += something_else
            logits[END_OF_TURN] = -np.inf
        return softmax(logits)


def _typed_values(reply: StoredReply) -> set[str]:
    sources = (source for own in reply.rules.sources.values() for source in own)
    return {source.key for source in sources if source.kind == "typed"}
