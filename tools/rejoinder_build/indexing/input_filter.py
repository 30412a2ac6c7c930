"""Builds the input filter: the trigrams that make a message legible, and the answered messages."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rejoinder.release.input_filter import InputFilter, trigrams_of
from rejoinder.text.normalising import normalise, reply_id, words
from rejoinder.vectors import Int8s
from rejoinder_build.corpus import Corpus
from rejoinder_build.replies.privacy import PrivacyScreen
from rejoinder_build.replies.selection import Replies
from rejoinder_build.vocabulary import frequent_words

_LANGUAGE_WORDS = 20_000
_WORDS_PER_SLIP = 100_000  # a large corpus has keyboard mashing of its own


def build_input_filter(
    corpus: Corpus,
    texts: Sequence[str],
    language: str,
    replies: Replies,
    screen: PrivacyScreen | None,
    silenced: Int8s,
) -> InputFilter:
    counts = Counter(word for text in texts for word in words(normalise(text)))
    least = min(counts.total() // _WORDS_PER_SLIP, 2)
    known = {word for word, count in counts.items() if count > least or len(word) == 1}
    if screen:  # overlapping triples could be pieced together into a customer's name
        approved = Corpus(answers=corpus.answers).texts()
        public = {word for text in approved for word in words(normalise(text))}
        known = {word for word in known if word in public or not screen.reason(word)}
    # Only the corpus may vouch for emoji and scripts, so the language's list must not bring any.
    letters = {letter for word in counts for letter in word if letter.isalpha()}
    has_latin = any(letter.isascii() for letter in letters)
    for entry in frequent_words(language, _LANGUAGE_WORDS):
        for word in words(normalise(entry)):
            if word.isalpha() and (has_latin if word.isascii() else language != "en"):
                known.add(word)
    messages = (words(normalise(text)) for text in _answered_messages(corpus, replies, screen))
    return InputFilter.of(trigrams_of(known), filter(None, messages), silenced)


def _answered_messages(
    corpus: Corpus, replies: Replies, screen: PrivacyScreen | None
) -> Iterator[str]:
    """A fingerprint could confirm a guess at a message, so private ones are left out."""
    for answer in corpus.answers:
        yield from answer.examples
    for conversation in corpus.conversations:
        for position in filter(None, conversation.reply_positions()):
            message, reply = conversation.turns[position - 1 : position + 1]
            is_private = screen is not None and screen.reason(message.text)
            if not is_private and reply_id(reply.text) not in replies.held_back:
                yield message.text
