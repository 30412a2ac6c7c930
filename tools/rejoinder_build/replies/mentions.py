"""Finds the words of a reply that echo its conversation, such as the "salon" of "a nice salon".

Such a reply is offered only in a conversation that has brought those words up.
"""

from collections import Counter
from collections.abc import Sequence

from rejoinder.release.rules import Schema
from rejoinder.text.spans import Words, tokens_of
from rejoinder.text.typed_values import values_in
from rejoinder_build.replies.field_slots import TokenisedTurn
from rejoinder_build.replies.uses import Use
from rejoinder_build.replies.wordings import Wording, with_values_as
from rejoinder_build.vocabulary import Codes, frequent_words, given_names

_GRAMMAR_WORDS = 300  # a language's commonest words are never echoes
# A word is an echo if the conversation had brought it up this often when agents said it.
_HEARD_SHARE_IN_LOGS = 0.8
_HEARD_SHARE_IN_GROUP = 0.4
# Within a group, it must also have come up this much more often than where agents left it out.
_LEAST_LIFT = 2
_FIRST_CHINESE = "\u3400"  # the scripts from here on have no capitals


class Mentions:
    def __init__(self, texts: Sequence[TokenisedTurn], schema: Schema, languages: Codes) -> None:
        self._schema = schema
        self._grammar = frozenset(frequent_words(languages, _GRAMMAR_WORDS))
        said: Counter[str] = Counter()
        echoed: Counter[str] = Counter()
        for text in texts:
            said.update(set(text.words))
            echoed.update(text.use.heard.intersection(text.words))
        echoes = {word for word in echoed if echoed[word] >= _HEARD_SHARE_IN_LOGS * said[word]}
        self._echoes = echoes - self._grammar

    def echoes_in(self, utterances: Sequence[tuple[Use, Words]]) -> frozenset[str]:
        """The echoes that tell a group's wordings apart, as in "a shared ride", "a luxury ride"."""
        said: Counter[str] = Counter()
        echoed: Counter[str] = Counter()
        for use, frame in utterances:
            said.update(set(frame) - self._grammar)
            echoed.update(use.heard.intersection(frame))
        likely = {word for word in said if echoed[word] >= _HEARD_SHARE_IN_GROUP * said[word]}
        heard: Counter[str] = Counter()
        for use, _ in utterances:
            heard.update(likely & use.heard)
        echoes = set()
        for word in likely:
            unsaid = len(utterances) - said[word]
            unechoed = heard[word] - echoed[word]
            if unsaid and echoed[word] / said[word] >= _LEAST_LIFT * unechoed / unsaid:
                echoes.add(word)
        return frozenset(echoes)

    def needed_by(self, wording: Wording, group_echoes: frozenset[str]) -> tuple[str, ...]:
        """The words that a conversation must have, for this wording to be offered."""
        always_heard = self._echoes.intersection(wording.frame)
        for use in wording.uses:
            always_heard &= use.heard
        if not wording.is_established:
            return tuple(sorted(always_heard | group_echoes.intersection(wording.frame)))
        # A wording that many customers were sent suits any conversation, unless it has a name.
        text = with_values_as(wording.pieces, lambda _: "")
        tokens = tokens_of(text)
        names: set[str] = set()
        for span in values_in(text, tokens, self._schema.ordinary_words, self._schema.known):
            names.update(token.word for token in tokens[span.first : span.stop])
        needed = []
        for word in sorted(always_heard):
            # In a script without capitals, any character may be part of a name.
            if word in names or word in given_names() or word > _FIRST_CHINESE:
                needed.append(word)
        return tuple(needed)
