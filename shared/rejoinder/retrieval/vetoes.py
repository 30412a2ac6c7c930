"""The replies that would be wrong to send after what was just said, however well they fit."""

from collections.abc import Sequence
from itertools import takewhile

from rejoinder.lazy import cached_property
from rejoinder.release.answer_conditions import NONE, Conditions
from rejoinder.release.cluster import StoredReply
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
_SHORTEST_SUBJECT = 4  # letters of a word that can name what is refused
_AS_RARE = 1  # bits of surprisal within which a word counts as the rarest too


class Vetoes:
    """Most messages and most replies raise no doubt, so nothing is worked out before it is due."""

    def __init__(self, index: Index, message: CustomerMessage, is_begun: bool = False) -> None:
        """`is_begun` if the agent is in the middle of a sentence."""
        self._is_begun = is_begun
        self._index = index
        self._message = message
        self._details: dict[Passage, Details] = {}
        self._is_opening = not message.replies_to

    def bars_logged(self, reply: StoredReply) -> bool:
        """Whether a reply that was learnt from logs must not be offered."""
        message = self._message
        rules = reply.rules
        if reply.id in self._index.overlay.removed:
            return True
        if not rules.repeats and self._repeats(reply):
            return True
        if rules.needs and not self._is_supported(reply):
            return True
        if message.turns[-1].role != "user":
            return False
        if rules.never_after and objection_in(message.whole.acts) in rules.never_after:
            return True
        return bool(self._refused_stems) and self._does_what_is_refused(reply.text)

    def bars_answer(self, said: Passage, reply: StoredReply) -> bool:
        """Whether an approved answer must not be offered for the message, or a part of it."""
        if reply.id in self._index.overlay.removed:
            return True
        conditions = self._conditions(reply)
        message = self._message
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
        return bool(own) and len(own & self._failed_advice) >= _REPEATED_SHARE * len(own)

    def unless_a_guess(self, prediction: Candidate, grounds: Grounds) -> Candidate:
        """Bars a prediction that only guesses at a fact. An agent who has begun it knows it."""
        if self._is_begun:
            return prediction
        is_guess = _is_unlikely_claim(prediction) or self._is_unfounded_answer(prediction, grounds)
        return prediction._replace(is_barred=True) if is_guess else prediction

    def _is_unfounded_answer(self, prediction: Candidate, grounds: Grounds) -> bool:
        """A mere "Yes." or "No." to a question states whatever was asked, so a flag must agree."""
        text = normalise(prediction.reply.text)
        message = self._message
        if len(words(text)) > _BARE_WORDS:
            return False
        if not any("asks" in said.acts for said in (message.whole, *message.parts)):
            return False
        flag = _FLAG_BY_STANCE.get(labels_of(text).stance)
        if flag is None:
            return False
        named = set()
        for view in grounds.in_view:
            named |= {value for _, value in flags_named(view.record, message.whole.text)}
        return named != {flag}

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
        message = self._message
        if message.is_answered or "refuses" not in message.whole.acts:
            return found
        refused = self._refused_ids(whole, parts)
        is_best_refused = bool(whole) and whole[0].reply.id in refused
        marked = []
        for candidate in found:
            if candidate.reply.id in refused:
                candidate = candidate._replace(is_barred=True)
            elif is_best_refused and not candidate.features.part:
                candidate = candidate.with_features(stands_in=1)
            marked.append(candidate)
        return marked

    def _refused_ids(
        self, whole: list[Match], parts: Sequence[tuple[Passage, list[Match]]]
    ) -> set[str]:
        refusing = []
        wanted: list[Match] = []
        for said, matches in parts:
            if "refuses" in said.acts:
                refusing.append((said, matches))
            else:
                wanted += matches[:1]
        refused = set()
        for said, matches in refusing or [(self._message.whole, whole)]:
            if not matches:
                continue
            best = matches[0]
            elsewhere = (other.cosine for other in wanted if other.reply.id == best.reply.id)
            is_wanted = any(cosine > best.cosine for cosine in elsewhere)
            # "I don't want the newsletter" asks for the answer about unsubscribing.
            suits = "asks" in said.acts or self._conditions(best.reply).suit(stance_of(said.text))
            if not (is_wanted or suits):
                refused.add(best.reply.id)
        return refused

    def _is_supported(self, reply: StoredReply) -> bool:
        """Whether the conversation shows what it always did when agents sent this reply."""
        rules = reply.rules
        waived = _GIVEN_BY_TYPING if self._is_begun else ()
        # An agent may go on while the customer is undecided, but may not claim anything.
        if self._is_begun and not claims_in(reply.text):
            waived += ("decision",)
        for need in rules.needs:
            if need not in waived and need not in self._support:
                return False
        return not rules.questions or any(map(self._was_asked, rules.questions))

    def _was_asked(self, question: str) -> bool:
        own = set(question.split())
        return len(own & self._question) >= _SAME_QUESTION * len(own | self._question)

    @cached_property
    def _is_about_a_look_up(self) -> bool:
        """Whether the message follows up on a result that the agent has yet to report.

        The "it" of "When will it arrive?" is then that order, and no general rule answers it.
        """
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
            message = self._message
            places = self._index.messages.conditions.place_names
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
        """The letters of the agent's last turn, and of each of its sentences."""
        said = self._message.replies_to[:_LONGEST_REPLY]
        return set(map(letters_of, [said, *split_sentences(said)])) - {b""}

    @cached_property
    def _refused_stems(self) -> list[str]:
        """What the message refuses, as the "refun" of "I don't want a refund"."""
        stems = []
        for said in self._message.parts or [self._message.whole]:
            if "refuses" in said.acts:
                stems += [word[:_STEM] for word in self._rarest_words(said.text)]
        return stems

    def _rarest_words(self, text: str) -> list[str]:
        """They name its subject. Words that do something themselves, such as "never", do not."""
        costs = {}
        for word in words(text):
            if len(word) >= _SHORTEST_SUBJECT and not acts_of(word):
                costs[word] = self._index.messages.spelling.costs.get(word, RARE)
        rarest = max(costs.values(), default=0)
        return [word for word, cost in costs.items() if cost >= rarest - _AS_RARE]

    @cached_property
    def _failed_advice(self) -> set[str]:
        """The words of the assistant's last turn, if the message says that it was no use."""
        acts = frozenset() if self._is_opening else self._message.whole.acts
        if "failed" in acts or ("negated" in acts and "asks" not in acts):
            return set(words(normalise(self._message.replies_to[:_LONGEST_REPLY])))
        return set()


def _is_unlikely_claim(prediction: Candidate) -> bool:
    """A claim that no record shows is offered only as the likeliest reply."""
    if not prediction.features.predicted_later:
        return False
    return any(claims_in(part.text) for part in prediction.grounded.parts if not part.records)
