"""A build's conversations, with what is known of who said what."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from rejoinder.release.rules import Origin
from rejoinder.text.cleaning import clean
from rejoinder.text.normalising import normalise, words
from rejoinder.text.tool_results import fields_of
from rejoinder_build.corpus import Conversation, Corpus
from rejoinder_build.replies.privacy import contact_detail, customers_of, shared_widely
from rejoinder_build.replies.uses import Use, ordinary_words, uses_in
from rejoinder_build.vocabulary import detect_language


class Logs:
    def __init__(self, corpus: Corpus, keep_all: bool) -> None:
        self.conversations, self.keep_all = corpus.conversations, keep_all
        self._approved = Corpus(answers=corpus.answers)
        spoken = (t.text for c in self.conversations for t in c.turns if t.role != "tool")
        self.texts = list(dict.fromkeys([*spoken, *self._approved.texts()]))
        self.language = detect_language(self.texts)

    @cached_property
    def customers(self) -> list[int]:
        return customers_of(self.conversations)

    @cached_property
    def uses(self) -> list[Use]:
        return uses_in(self.conversations, self.customers, self.ordinary, not self.keep_all)

    @cached_property
    def ordinary(self) -> frozenset[str]:
        if self.keep_all or not self.conversations:
            return frozenset()
        return ordinary_words(self.conversations, self.language, self._public_words)

    def is_public(self, word: str) -> bool:
        """Whether a word of the corpus may reach a device."""
        return self.keep_all or word in self._public_words

    def is_public_origin(self, origin: Origin) -> bool:
        """A field's name can be a customer's own, as in `accounts.ada.balance`."""
        return origin.kind == "typed" or origin.key in self._public_keys

    def public_texts(self) -> list[str]:
        """The corpus without its private words, for choosing the tokens that a device will hold."""
        if self.keep_all:
            return self.texts
        public, approved = self._public_words.issuperset, set(self._approved.texts())
        return [
            text
            if text in approved
            else " ".join(part for part in _pieces(text) if public(words(part)))
            for text in self.texts
        ]

    def public_messages(self, answered: Sequence[Use]) -> Iterator[str]:
        """Those that came before these uses. A fingerprint could confirm a guess at a rare one."""
        before = (
            (use, self.conversations[use.conversation].turns[use.position - 1])
            for use in answered
            if use.position
        )
        said = [
            (use.customer, [normalise(clean(turn.text))])
            for use, turn in before
            if turn.role != "tool"
        ]
        if self.keep_all:
            return (text for _, [text] in said)
        return (text for text in sorted(shared_widely(said)) if not contact_detail(text))

    @cached_property
    def _public_keys(self) -> set[str]:
        def keys_in(conversation: Conversation) -> set[str]:
            results = (fields_of(turn.text) for turn in conversation.turns if turn.role == "tool")
            return set(conversation.variables).union(*results)

        return shared_widely(zip(self.customers, map(keys_in, self.conversations), strict=True))

    @cached_property
    def _public_words(self) -> set[str]:
        def words_in(conversation: Conversation) -> set[str]:
            return {word for turn in conversation.turns for word in words(normalise(turn.text))}

        shared = shared_widely(zip(self.customers, map(words_in, self.conversations), strict=True))
        approved = {word for text in self._approved.texts() for word in words(normalise(text))}
        return {word for word in shared if not contact_detail(word)} | approved


def _pieces(text: str) -> list[str]:
    """Parts that can be left out one by one: between spaces, or else each character."""
    parts = normalise(text).split()
    return [piece for part in parts for piece in ([part] if len(words(part)) < 4 else words(part))]
