"""Works out, from a sample of calls, which calls are like one that the owner has corrected."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from rejoinder.lazy import cached_property
from rejoinder.release.corrections import Direction, Sample, Scope
from rejoinder.retrieval.call import Outcome, Request
from rejoinder.retrieval.corrections import Point, first_id, without_values
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import read
from rejoinder.text.acts import acts_of
from rejoinder.text.cleaning import clean
from rejoinder.text.messages import Call
from rejoinder.text.normalising import normalise, words
from rejoinder.text.splitting import clauses_of, sentences_by_line

_SAME_TURN, _SAME_MESSAGE = 0.85, 0.95  # the cosines of two wordings
_LEAST_LIKENESS, _LEAD = 0.6, 0.02  # a like message's cosine, and its lead over any known one
_GRAMMAR_BITS = 8  # a word that is no more surprising than this is not a key word
_KEY_WORDS, _LEAST_SHARE = 3, 0.1
_PRESENT = 0.4  # a message with this much of what a word adds has that word, or one like it
_READ_CHARACTERS, _MOST_WORDS = 600, 40
_SAYS_NOTHING = "courtesy", "agrees", "refuses"


class Scopes:
    """Of one build. `ask` puts a call to it, and `questions` are those of its approved answers."""

    def __init__(
        self,
        built: Index,
        ask: Callable[[Request], Outcome],
        sample: Sample,
        questions: Sequence[Call],
    ) -> None:
        self._built, self._ask, self._calls = built, ask, [*sample.calls, *questions]
        self._usual = {key: direction for ids, direction in sample.usual for key in ids}

    def of(self, call: Call, by_words: bool = False) -> Scope:
        point, outcome = self._point(call), self._ask(Request.at(call))
        scope = Scope(point.role, first_id(outcome), point.objection)
        if point.role == "tool":  # the result says which point it is
            return scope
        if point.message.replies_to:
            scope = replace(scope, after=Direction.of(point.after / _SAME_TURN))
        is_logged = outcome.suggestions and not outcome.suggestions[0].by_question
        if is_logged and not by_words and self._is_usual(call.turns[-1].text, scope.replaces):
            return scope
        # The customer said something new, so the correction is about those words: all of them.
        scope = replace(scope, words=(*self._key_words(point),))
        rivals = (float(other.words @ point.words) for other in self._points if other.is_in(scope))
        nearest = max((cosine for cosine in rivals if cosine < _SAME_MESSAGE), default=0)
        whole = Direction.of(point.words / max(nearest + _LEAD, _LEAST_LIKENESS))
        return replace(scope, words=(whole, *scope.words))

    def _is_usual(self, message: str, reply: str) -> bool:
        """Whether each clause says yes, no or thanks, or what others said before this reply."""
        said, usual = sentences_by_line(clean(message)[:_READ_CHARACTERS]), self._usual.get(reply)
        return all(
            not acts_of(normalise(clause)).isdisjoint(_SAYS_NOTHING)
            or (usual and usual.has(without_values(self._built, clause)))
            for sentence in said
            for clause in clauses_of(sentence) or [sentence]
        )

    def _key_words(self, point: Point) -> Iterator[Direction]:
        """What each adds to the message, so that paying by gift card is not buying one.

        A rare word has none, since the word could be worked out from it.
        """
        said, costs = words(point.wording)[:_MOST_WORDS], self._built.messages.spelling.costs
        shares = []
        for word in dict.fromkeys(said):
            if costs.get(word, 0) > _GRAMMAR_BITS:
                rest = self._built.question_encoder()(" ".join(w for w in said if w != word))
                added = point.words - (point.words @ rest) * rest
                shares.append((float(added @ point.words), added))
        for share, added in sorted(shares, key=lambda pair: -pair[0])[:_KEY_WORDS]:
            if share >= _LEAST_SHARE:
                yield Direction.of(added / share / _PRESENT)

    def _point(self, call: Call) -> Point:
        return Point(self._built, read(self._built, call.turns))

    @cached_property
    def _points(self) -> list[Point]:
        return [*map(self._point, self._calls)]
