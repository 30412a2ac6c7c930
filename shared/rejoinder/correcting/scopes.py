"""Works out, from a sample of calls, which calls are like one that the owner has corrected."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from rejoinder.correcting.screening import Screen
from rejoinder.correcting.traffic import Traffic
from rejoinder.release.cluster import StoredReply
from rejoinder.release.corrections import Correction, Direction, Sample, Scope
from rejoinder.retrieval.apply_corrections import Point, first_id, without_values
from rejoinder.retrieval.call import Outcome, Request
from rejoinder.text.acts import acts_of
from rejoinder.text.cleaning import clean
from rejoinder.text.messages import Call
from rejoinder.text.normalising import normalise, words
from rejoinder.text.spelling import EVERYDAY_BITS, RARE
from rejoinder.text.splitting import clauses_of, sentences_by_line

_SAME_TURN, _SAME_MESSAGE = 0.85, 0.95  # the cosines of two wordings
_LEAST_LIKENESS, _LEAD = 0.6, 0.02  # a like message's cosine, and its lead over any known one
_GRAMMAR_BITS = 8  # a word that is no more surprising than this is not a key word
_KEY_WORDS, _LEAST_SHARE = 3, 0.1
_PRESENT = 0.4  # a message with this much of what a word adds has that word, or one like it
_READ_CHARACTERS, _MOST_WORDS = 600, 40
_SAYS_NOTHING = "courtesy", "agrees", "refuses"


class Scopes:
    """Of one build. `ask` puts a call to it."""

    def __init__(self, traffic: Traffic, ask: Callable[[Request], Outcome], sample: Sample) -> None:
        self._traffic = traffic
        self._built = traffic.built
        self._ask = ask
        self._usual = {key: direction for ids, direction in sample.usual for key in ids}

    def correction(
        self, reply: StoredReply, call: Call, by_words: bool, confirmed: Collection[str]
    ) -> Correction | None:
        """As devices may have it. None if its reply repeats the customer's own details."""
        screen = Screen(self._traffic, call, confirmed)
        if screen.details_in(reply.text):
            return None
        scope = self.of(call, by_words)
        rules = screen.screened(reply.rules, reply.text)
        if scope.role == "user":
            rules = replace(rules, particulars=self._traffic.particulars([call.turns[-1].text]))
        return Correction(reply.id, reply.text, reply.metadata, rules, scope)

    def of(self, call: Call, by_words: bool = False) -> Scope:
        point = self._traffic.point(call)
        outcome = self._ask(Request.at(call))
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
        weights = self._traffic.distinctive(point.words)
        known = (other for other in self._traffic.points if other.is_in(scope))
        scores = (float(other.words @ weights) for other in known)
        nearest = max((score for score in scores if score < _SAME_MESSAGE), default=0)
        whole = Direction.of(weights / max(nearest + _LEAD, _LEAST_LIKENESS))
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

        A word that few customers used has none, since it could be worked out from that.
        """
        said, costs = words(point.wording)[:_MOST_WORDS], self._built.messages.spelling.costs
        shares = []
        for word in dict.fromkeys(said):
            is_public = word in self._traffic.public_words or costs.get(word, RARE) <= EVERYDAY_BITS
            if is_public and costs.get(word, 0) > _GRAMMAR_BITS:
                rest = self._built.question_encoder()(" ".join(w for w in said if w != word))
                added = point.words - (point.words @ rest) * rest
                shares.append((float(added @ point.words), added))
        for share, added in sorted(shares, key=lambda pair: -pair[0])[:_KEY_WORDS]:
            if share >= _LEAST_SHARE:
                yield Direction.of(added / share / _PRESENT)
