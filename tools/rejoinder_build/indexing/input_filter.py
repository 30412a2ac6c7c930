"""Builds the input filter: the trigrams that make a message legible, and the answered messages."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from rejoinder.release.input_filter import InputFilter, trigrams_of
from rejoinder.text.normalising import normalise, words
from rejoinder.vectors import Int8s
from rejoinder_build.vocabulary import frequent_words

_LANGUAGE_WORDS = 20_000
_WORDS_PER_SLIP = 100_000  # a large corpus has keyboard mashing of its own


def build_input_filter(
    texts: Sequence[str],
    language: str,
    is_public: Callable[[str], bool],
    answered: Iterable[str],
    silenced: Int8s,
) -> InputFilter:
    """`is_public` says which of the corpus's words may reach a device."""
    counts = Counter(word for text in texts for word in words(normalise(text)))
    least = min(counts.total() // _WORDS_PER_SLIP, 2)
    known = {word for word, count in counts.items() if count > least or len(word) == 1}
    # Overlapping trigrams could be pieced together into a customer's name.
    known = set(filter(is_public, known))
    # Only the corpus may vouch for emoji and scripts, so the language's list must not bring any.
    letters = {letter for word in counts for letter in word if letter.isalpha()}
    has_latin = any(letter.isascii() for letter in letters)
    for entry in frequent_words(language, _LANGUAGE_WORDS):
        for word in words(normalise(entry)):
            if word.isalpha() and (has_latin if word.isascii() else language != "en"):
                known.add(word)
    messages = (words(normalise(text)) for text in answered)
    return InputFilter.of(trigrams_of(known), filter(None, messages), silenced)
