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
from rejoinder_build.replies.wordings import Wording
from rejoinder_build.vocabulary import Codes, frequent_words, given_names

_GRAMMAR_WORDS = 300
_MOSTLY, _OFTEN = 0.8, 0.4  # of the times that agents say a word, it had come up
_LIKELIER = 2  # than where they did the same without it


class Mentions:
    def __init__(self, texts: Sequence[TokenisedTurn], schema: Schema, languages: Codes) -> None:
        self._schema, self._grammar = schema, frozenset(frequent_words(languages, _GRAMMAR_WORDS))
        said = Counter(word for text in texts for word in set(text.words))
        heard = Counter(w for text in texts for w in text.use.heard.intersection(text.words))
        self._echoes = {
            w for w, count in heard.items() if count >= _MOSTLY * said[w]
        } - self._grammar

    def echoes_in(self, said: Sequence[tuple[Use, Words]]) -> frozenset[str]:
        """Among wordings of one thing: the "shared" of "a shared ride", beside "luxury"."""
        counts = Counter(word for _, frame in said for word in set(frame) - self._grammar)
        both = Counter(word for use, frame in said for word in use.heard.intersection(frame))
        likely = {word for word, count in counts.items() if both[word] >= _OFTEN * count}
        heard = Counter(word for use, _ in said for word in likely & use.heard)
        return frozenset(
            word
            for word in likely
            if counts[word] < len(said)
            and both[word] / counts[word]
            >= _LIKELIER * (heard[word] - both[word]) / (len(said) - counts[word])
        )

    def needed_by(self, wording: Wording, echoes: frozenset[str]) -> tuple[str, ...]:
        own = self._echoes.intersection(wording.frame)
        always = {word for word in own if all(word in use.heard for use in wording.uses)}
        if not wording.is_established:
            return tuple(sorted(always | echoes.intersection(wording.frame)))
        # What many customers were sent is no echo of one of them, unless it is a name.
        text = "".join(piece for piece in wording.pieces if isinstance(piece, str))
        tokens = tokens_of(text)
        spans = values_in(text, tokens, self._schema.ordinary_words, self._schema.known)
        names = {token.word for first, stop, _ in spans for token in tokens[first:stop]}
        # In a script without capitals, any character may be part of one.
        return tuple(sorted(w for w in always if w in names or w in given_names() or w > "\u3400"))
