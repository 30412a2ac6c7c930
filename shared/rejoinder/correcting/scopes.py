"""Works out, from a sample of calls, which calls are like one that the owner has corrected.

What a correction applies to depends on how its call ended:

- After a look-up, it applies wherever the build suggests what it did here. The correction's rules
  hold it to results that are like this one.
- After a yes, a no or what customers usually say, it also needs the same turn of the agent's.
- After anything else, it applies to messages that mean the same and have the same key words.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from operator import itemgetter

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
from rejoinder.vectors import Floats

_SAME_TURN = 0.85  # from this cosine, two of the agent's turns count as the same
_SAME_MESSAGE = 0.95  # from this score, a sampled message counts as the corrected one
_LEAST_LIKENESS = 0.6  # the least score of a message that is like the corrected one
_LEAD = 0.02  # by how much such a message must beat every other message of the sample

_GRAMMAR_BITS = 8  # a word that is no more surprising than this is not a key word
_MOST_KEY_WORDS = 3
_LEAST_SHARE = 0.1  # of a message's vector, which a key word must account for
_PRESENT = 0.4  # a message with this much of what a word adds has that word, or one like it

_READ_CHARACTERS = 600
_READ_WORDS = 40
_ACTS_WITHOUT_CONTENT = ("courtesy", "agrees", "refuses")


class Scopes:
    """Makes the scopes of corrections to one build. `ask` puts a call to that build."""

    def __init__(self, traffic: Traffic, ask: Callable[[Request], Outcome], sample: Sample) -> None:
        self._traffic = traffic
        self._built = traffic.built
        self._ask = ask
        self._usual: dict[str, Direction] = {}  # the messages that a reply usually follows, by id
        for ids, direction in sample.usual:
            self._usual.update(dict.fromkeys(ids, direction))

    def correction(
        self, reply: StoredReply, call: Call, by_words: bool, confirmed: Collection[str]
    ) -> Correction | None:
        """The correction that devices get, or None if its reply repeats the customer's details."""
        screen = Screen(self._traffic, call, confirmed)
        if screen.details_in(reply.text):
            return None
        scope = self.of(call, by_words)
        rules = screen.screened(reply.rules, reply.text)
        if scope.role == "user":
            rules = replace(rules, particulars=self._traffic.particulars([call.turns[-1].text]))
        return Correction(reply.id, reply.text, reply.metadata, rules, scope)

    def of(self, call: Call, by_words: bool = False) -> Scope:
        """With `by_words`, even a usual message gives a scope that needs its words."""
        point = self._traffic.point(call)
        outcome = self._ask(Request.at(call))
        scope = Scope(point.role, first_id(outcome), point.objection)
        if point.role == "tool":
            return scope
        if point.message.replies_to:
            scope = replace(scope, after=Direction.of(point.after / _SAME_TURN))
        is_logged = outcome.suggestions and not outcome.suggestions[0].by_question
        if is_logged and not by_words and self._is_usual(call.turns[-1].text, scope.replaces):
            return scope
        scope = replace(scope, words=self._key_words(point))
        return replace(scope, words=(self._whole_message(point, scope), *scope.words))

    def _is_usual(self, message: str, reply_id: str) -> bool:
        """Whether each clause says yes, no or thanks, or what others said before this reply."""
        usual = self._usual.get(reply_id)
        for sentence in sentences_by_line(clean(message)[:_READ_CHARACTERS]):
            for clause in clauses_of(sentence) or [sentence]:
                has_content = acts_of(normalise(clause)).isdisjoint(_ACTS_WITHOUT_CONTENT)
                if has_content and not (usual and usual.has(without_values(self._built, clause))):
                    return False
        return True

    def _whole_message(self, point: Point, scope: Scope) -> Direction:
        """The messages that are nearer to this one than any other sampled message in `scope` is."""
        weights = self._traffic.distinctive(point.words)
        others = [other for other in self._traffic.points if other.is_in(scope)]
        scores = [float(other.words @ weights) for other in others]
        nearest = max((score for score in scores if score < _SAME_MESSAGE), default=0)
        return Direction.of(weights / max(nearest + _LEAD, _LEAST_LIKENESS))

    def _key_words(self, point: Point) -> tuple[Direction, ...]:
        """What each key word adds to the message's vector.

        These keep a correction of "Can I pay with a gift card?" from "Can I buy a gift card?".
        """
        said = words(point.wording)[:_READ_WORDS]
        additions: list[tuple[float, Floats]] = []
        for word in dict.fromkeys(said):
            if not self._can_be_key_word(word):
                continue
            other_words = " ".join(other for other in said if other != word)
            rest = self._built.question_encoder()(other_words)
            added = point.words - (point.words @ rest) * rest
            share = float(added @ point.words)
            if share >= _LEAST_SHARE:
                additions.append((share, added))
        additions.sort(key=itemgetter(0), reverse=True)
        largest = additions[:_MOST_KEY_WORDS]
        return tuple(Direction.of(added / share / _PRESENT) for share, added in largest)

    def _can_be_key_word(self, word: str) -> bool:
        """A word that few customers used cannot, since a device could guess it from its vector."""
        costs = self._built.messages.spelling.costs
        is_public = word in self._traffic.public_words or costs.get(word, RARE) <= EVERYDAY_BITS
        return is_public and costs.get(word, 0) > _GRAMMAR_BITS
