"""The replies that would be wrong to send after what was just said, however well they fit."""

from collections.abc import Sequence
from itertools import takewhile

from rejoinder.lazy import cached_property
from rejoinder.release.answer_conditions import NONE, Conditions
from rejoinder.release.cluster import StoredReply
from rejoinder.release.rules import Rules
from rejoinder.retrieval.call import Candidate
from rejoinder.retrieval.ground import Grounds
from rejoinder.retrieval.index import Index
from rejoinder.retrieval.read import CustomerMessage, Passage
from rejoinder.retrieval.scan import Match
from rejoinder.retrieval.transcript import flags_named
from rejoinder.text.acts import acts_of, does, objection_in
from rejoinder.text.details import Details, details_of, stance_of
from rejoinder.text.labels import Stance, labels_of
from rejoinder.text.normalising import normalise, words
from rejoinder.text.spans import letters_of
from rejoinder.text.spelling import RARE
from rejoinder.text.splitting import split_sentences
from rejoinder.text.support import Support, claims_in, claims_success, question_in, support_in

_REPEATED_SHARE = 0.8  # of an answer's words: an agent may add a greeting, or fill in a name
_LONGEST_REPLY = 4000
_SAME_QUESTION = 0.5  # the share of two questions' words that both have
# An agent who has begun to ask again for something has a reason to.
_GIVEN_BY_TYPING: tuple[Support, ...] = "begun", "standing", "no_email", "no_number"
_BARE_WORDS = 3  # as in "Yes, it is."
_FLAG_BY_STANCE: dict[Stance | None, str] = {"yes": "true", "no": "false"}
_STEM = 5  # letters
_AS_RARE = 1  # bits


class Vetoes:
    """Most messages and most replies raise no doubt, so nothing is worked out before it is due."""

    def __init__(self, index: Index, message: CustomerMessage, is_begun: bool = False) -> None:
        """`is_begun` if the agent is in the middle of a sentence."""
        self._is_begun = is_begun
        self._index, self._message = index, message
        self._details: dict[Passage, Details] = {}
        self._is_opening = not message.replies_to

    def bars_logged(self, reply: StoredReply) -> bool:
        message, rules = self._message, reply.rules
        if reply.id in self._index.overlay.removed or (not rules.repeats and self._repeats(reply)):
            return True
        if rules.needs and not self._is_supported(rules):
            return True
        if message.turns[-1].role != "user":
            return False
        if rules.never_after and objection_in(message.whole.acts) in rules.never_after:
            return True
        return bool(self._refused_stems) and self._does_what_is_refused(reply.text)

    def bars_answer(self, said: Passage, reply: StoredReply) -> bool:
        """`said` is the message, or the part of it that is being matched."""
        if reply.id in self._index.overlay.removed:
            return True
        conditions, message = self._conditions(reply), self._message
        if conditions.has_details() and not conditions.fit(self._details_of(said)):
            return True
        if self._is_about_a_look_up:
            return True
        if message.is_answered:
            return False
        if conditions.is_for_courtesy and "negates" not in conditions.stances:
            return "negated" in message.whole.acts or "no_bad_news" not in self._support
        if not self._failed_advice:
            return False
        own = set(words(normalise(reply.text)))
        return len(own & self._failed_advice) >= _REPEATED_SHARE * len(own) > 0

    def unless_a_guess(self, prediction: Candidate, grounds: Grounds) -> Candidate:
        """An agent who has begun a sentence knows that it is true."""
        if self._is_begun:
            return prediction
        is_guess = _is_unlikely_claim(prediction) or self._is_unfounded_answer(prediction, grounds)
        return prediction._replace(is_barred=True) if is_guess else prediction

    def _is_unfounded_answer(self, prediction: Candidate, grounds: Grounds) -> bool:
        """A mere "Yes." or "No." to a question states whatever was asked, so a flag must agree."""
        text, message = normalise(prediction.reply.text), self._message
        if len(words(text)) > _BARE_WORDS:
            return False
        if not any("asks" in said.acts for said in (message.whole, *message.parts)):
            return False
        flag = _FLAG_BY_STANCE.get(labels_of(text).stance)
        named = (flags_named(view.record, message.whole.text) for view in grounds.in_view)
        return flag is not None and {value for own in named for _, value in own} != {flag}

    def with_stand_in(self, said: Passage, matches: list[Match]) -> list[Match]:
        """Barred answers make way for one that was added since, or that has the very details."""
        if not (matches and matches[0].is_barred) or matches[-1].is_barred:
            return matches
        rest = [match for match in matches if not match.is_barred]
        own = self._conditions(rest[0].reply)
        is_named = own.required or own.excluded or own.values.keys() & self._details_of(said).kinds
        return rest if is_named or rest[0].reply.id in self._index.overlay.added else matches

    def with_refusals(
        self,
        found: list[Candidate],
        whole: list[Match],
        parts: Sequence[tuple[Passage, list[Match]]],
    ) -> list[Candidate]:
        """Bars the answers that one part turns down, and no other part asks for more clearly."""
        message, refused = self._message, set()
        if message.is_answered or "refuses" not in message.whole.acts:
            return found
        refusing = [pair for pair in parts if "refuses" in pair[0].acts] or [(message.whole, whole)]
        wanted = [own[0] for said, own in parts if own and "refuses" not in said.acts]
        for said, (reply, cosine, _) in ((said, own[0]) for said, own in refusing if own):
            is_wanted = any(each.reply.id == reply.id and each.cosine > cosine for each in wanted)
            is_asked = "asks" in said.acts or self._conditions(reply).suit(stance_of(said.text))
            if not (is_wanted or is_asked):
                refused.add(reply.id)
        is_best_refused = bool(whole) and whole[0].reply.id in refused
        marked = []
        for candidate in found:
            if candidate.reply.id in refused:
                candidate = candidate._replace(is_barred=True)
            elif is_best_refused and not candidate.features.part:
                candidate = candidate.with_features(stands_in=1)
            marked.append(candidate)
        return marked

    def _is_supported(self, rules: Rules) -> bool:
        waived = _GIVEN_BY_TYPING if self._is_begun else ()
        if not all(need in self._support or need in waived for need in rules.needs):
            return False
        known = (frozenset(question.split()) for question in rules.questions)
        overlaps = (len(own & self._question) / len(own | self._question) for own in known)
        return max(overlaps, default=1) >= _SAME_QUESTION

    @cached_property
    def _is_about_a_look_up(self) -> bool:
        """The "it" of "When will it arrive?" is what was just looked up, and no general rule."""
        since = takewhile(lambda turn: turn.role != "assistant", reversed(self._message.turns))
        roles = [turn.role for turn in since]
        if roles[:1] != ["user"] or "tool" not in roles:
            return False
        return does("follows_up", self._message.turns[-1].text)

    @cached_property
    def _support(self) -> frozenset[Support]:
        return support_in(self._message.turns)

    @cached_property
    def _question(self) -> frozenset[str]:
        return question_in(self._message.replies_to)

    def _conditions(self, reply: StoredReply) -> Conditions:
        return self._index.messages.conditions.by_id.get(reply.id, NONE)

    def _details_of(self, said: Passage) -> Details:
        if said not in self._details:
            message, places = self._message, self._index.messages.conditions.place_names
            details = details_of(said.text, places)
            if said is not message.whole:  # "I have a K200. How do I reset it?"
                details = details.after(self._details_of(message.whole))
            elif message.follows:
                details = details.after(details_of(message.follows, places))
            self._details[said] = details
        return self._details[said]

    def _repeats(self, reply: StoredReply) -> bool:
        """Whether the agent's last turn had it. One who has begun it again means to."""
        return not self._is_begun and letters_of(reply.text) in self._last_turn

    def _does_what_is_refused(self, reply: str) -> bool:
        if not any(stem in normalise(reply) for stem in self._refused_stems):
            return False
        return (self._is_opening or claims_success(reply)) and not does("negated", reply)

    @cached_property
    def _last_turn(self) -> set[bytes]:
        """Its letters, and those of each of its sentences."""
        said = self._message.replies_to[:_LONGEST_REPLY]
        return set(map(letters_of, [said, *split_sentences(said)])) - {b""}

    @cached_property
    def _refused_stems(self) -> list[str]:
        """The "refun" of "I don't want a refund": of each part that refuses, the rarest words."""
        message, costs = self._message, self._index.messages.spelling.costs
        stems = []
        for said in (each for each in message.parts or [message.whole] if "refuses" in each.acts):
            own = {w: costs.get(w, RARE) for w in words(said.text) if w[3:] and not acts_of(w)}
            stems += [w[:_STEM] for w in own if own[w] >= max(own.values()) - _AS_RARE]
        return stems

    @cached_property
    def _failed_advice(self) -> set[str]:
        """The words of the assistant's last turn, if the message says that it was no use."""
        acts = frozenset() if self._is_opening else self._message.whole.acts
        if "failed" in acts or ("negated" in acts and "asks" not in acts):
            return set(words(normalise(self._message.replies_to[:_LONGEST_REPLY])))
        return set()


def _is_unlikely_claim(prediction: Candidate) -> bool:
    """A claim that no record shows is offered only as the likeliest reply."""
    unshown = (part for part in prediction.grounded.parts if not part.records)
    return bool(prediction.features.predicted_later) and any(claims_in(p.text) for p in unshown)
