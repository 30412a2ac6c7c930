"""Stage 3, for learnt sentences: the likeliest ways to go on from the draft.

A suggestion grows a sentence at a time, for as long as some next sentence is likelier than the
agent's stopping or writing something else.
"""

from collections.abc import Callable, Iterator
from heapq import merge
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from rejoinder.models.next_sentence import END_OF_TURN, SOMETHING_ELSE, Embed, Written
from rejoinder.release.cluster import StoredReply
from rejoinder.retrieval.choices import Chances, Choice, Chooser
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.ground import Grounds
from rejoinder.retrieval.sentences import Sentences
from rejoinder.retrieval.tracker import Position
from rejoinder.softmax import softmax
from rejoinder.text.drafts import Draft, ends_sentence
from rejoinder.text.spans import Words, words_of
from rejoinder.text.splitting import sentence_starts
from rejoinder.vectors import UNIT

_MOST_SENTENCES = 6

_chance = attrgetter("chance")


class Prediction(NamedTuple):
    choices: tuple[Choice, ...]
    chance: float  # that its first sentence would do
    written: Written  # before the last of them
    grounds: Grounds  # likewise

    @property
    def text(self) -> str:
        return self.choices[-1].text

    @property
    def is_barred(self) -> bool:
        return self.choices[0].is_barred


class Forecast(NamedTuple):
    predictions: list[Prediction]  # likeliest first, with any barred ones among them
    cosine: float  # of the conversation and the nearest meaning: whether it is on topic at all
    ruled_out: float  # how much likelier than any of them is a reply that cannot be offered


class Predictor:
    """Predicts the agent's sentences at one position of one call."""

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

    def forecast(self, embed: Embed, count: int) -> Forecast:
        written = Written()
        for sentence in self._draft.finished:
            written = written.after(embed(self._grounds.with_fields_named(sentence)))
        grounds = self._grounds.after_saying(self._draft.text)
        chances = self._chances(written)[:SOMETHING_ELSE]
        choices = self._first_choices(chances, grounds, count)
        starts = (Prediction((choice,), choice.chance, written, grounds) for choice in choices)
        found = self._best(starts, count)
        ruled_out = self._lead_over(found, chances) if self._draft.is_empty else 0
        return Forecast(found, self._cosines.item(self._cosines.argmax()), ruled_out)

    def _first_choices(self, chances: Chances, grounds: Grounds, count: int) -> Iterator[Choice]:
        if self._draft.begun:
            return self._chooser.endings(chances, grounds)
        choices = self._chooser.next_sentences(chances, self._draft, grounds, count)
        if not self._draft.finished:
            return choices
        opening = self._chances(Written())[:SOMETHING_ELSE]
        macros = list(islice(self._chooser.rests_of_macros(opening, grounds), count))
        return merge(macros, choices, key=_chance, reverse=True)

    def _lead_over(self, predictions: list[Prediction], chances: Chances) -> float:
        """How far the likeliest group of meanings is ahead of the best that can be offered."""
        by_group = np.bincount(self._sentences.groups, chances)
        best_offered = 0.0
        for prediction in predictions:
            if not prediction.is_barred:
                group = self._sentences.group_of(prediction.choices[0].row)
                best_offered = max(best_offered, by_group.item(group))
        best: float = by_group.item(by_group.argmax())
        return best - best_offered

    def _best(self, starts: Iterator[Prediction], count: int) -> list[Prediction]:
        """Predictions that do the same thing add their chances together."""
        found: dict[object, Prediction] = {}
        seen: set[Words] = set()
        offered = 0
        for prediction in map(self._grown, starts):
            words = words_of(prediction.text[len(self._draft.text) :])
            if words in seen:
                continue
            seen.add(words)
            # An agent who has begun a sentence is choosing among wordings.
            purpose = words if self._draft.begun else self._meanings_of(prediction)
            if same := found.get(purpose):
                found[purpose] = same._replace(chance=min(same.chance + prediction.chance, 1))
                continue
            found[purpose] = prediction
            offered += not prediction.is_barred
            if offered == count:
                break
        return sorted(found.values(), key=_chance, reverse=True)

    def _grown(self, prediction: Prediction) -> Prediction:
        while _can_grow(prediction) and (longer := self._with_next_sentence(prediction)):
            prediction = longer
        return prediction

    def _with_next_sentence(self, prediction: Prediction) -> Prediction | None:
        last = prediction.choices[-1]
        vector = self._sentences.meanings.vectors[self._sentences.meaning_of(last.row)]
        written = prediction.written.after(vector / np.float32(UNIT))
        chances = self._chances(written)
        stopping = chances.item(SOMETHING_ELSE) + chances.item(END_OF_TURN)
        if 1 - stopping <= stopping:  # all sentences together fall short
            return None
        grounds = prediction.grounds.after_stating(last.grounded.items)
        draft = Draft(last.text)
        ranking = self._chooser.next_sentences(chances[:SOMETHING_ELSE], draft, grounds, 1)
        while choice := ranking.next_reaching(stopping):
            if not (choice.is_barred or self._says_again(prediction, choice)):
                choices = (*prediction.choices, choice)
                return Prediction(choices, prediction.chance, written, grounds)
        return None

    def _says_again(self, prediction: Prediction, choice: Choice) -> bool:
        """Whether it does what an earlier sentence did, or repeats a value that one stated."""
        group = self._sentences.group_of(choice.row)
        typed_keys = _typed_keys(choice.reply)
        for earlier in prediction.choices:
            if self._sentences.group_of(earlier.row) == group:
                return True
            if typed_keys and typed_keys & _typed_keys(earlier.reply):
                return True
        return False

    def _meanings_of(self, prediction: Prediction) -> frozenset[int]:
        return frozenset(self._sentences.meaning_of(choice.row) for choice in prediction.choices)

    def _chances(self, written: Written) -> Chances:
        logits = self._sentences.network.logits(self._history, written)
        if written.sentences:
            return softmax(logits)
        # For a turn's first sentence, the encoder's own opinion counts too.
        of_network, of_encoder, something_else = self._sentences.model.opening_weights
        blended = logits.astype(np.float64) * of_network
        blended[:SOMETHING_ELSE] += of_encoder * self._cosines
        blended[SOMETHING_ELSE] += something_else
        blended[END_OF_TURN] = -np.inf
        return softmax(blended)


def _can_grow(prediction: Prediction) -> bool:
    last = prediction.choices[-1]
    if last.is_barred or len(prediction.choices) == _MOST_SENTENCES:
        return False
    is_macro = len(sentence_starts(last.reply.text)) > 1
    return not is_macro and ends_sentence(last.text)


def _typed_keys(reply: StoredReply) -> set[str]:
    """The names of the values that it takes from what the customer typed."""
    keys = set()
    for sources in reply.rules.sources.values():
        keys |= {source.key for source in sources if source.kind == "typed"}
    return keys
