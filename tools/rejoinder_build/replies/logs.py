"""A build's conversations, with what is known of who said what."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

from rejoinder.release.rules import Schema
from rejoinder.text.cleaning import clean
from rejoinder.text.contact_details import contact_detail
from rejoinder.text.languages import Languages
from rejoinder.text.normalising import normalise, words
from rejoinder.text.records import EACH, Fields, ListView, Result
from rejoinder.text.spans import Phrases, tokens_of, words_of
from rejoinder.text.states import FLAGS
from rejoinder.text.value_formats import Style, spellings
from rejoinder_build.corpus import Conversation, Corpus
from rejoinder_build.languages import detect_languages, fit_languages
from rejoinder_build.replies.desk_names import desk_names
from rejoinder_build.replies.list_views import list_views
from rejoinder_build.replies.privacy import customers_of, shared_widely
from rejoinder_build.replies.uses import Use, uses_in
from rejoinder_build.vocabulary import frequent_words, given_names, locale_of

_ORDINARY_WORDS, _PLAIN_WORDS = 3000, 500
_KNOWN_VALUE_WORDS = 3
_LANGUAGE_SAMPLE = 5000  # conversations
_QUOTED = 0.5  # of the times that agents say such a value, a look-up had returned it
_SAMPLED_VALUES = 20  # of a field, to see which formats suit it
_TRIVIAL = {"", "lower", "capitalised", "first", "last"}  # they tell no record from another


class Logs:
    def __init__(self, corpus: Corpus, keep_all: bool) -> None:
        self.conversations, self.keep_all = corpus.conversations, keep_all
        self._approved = Corpus(answers=corpus.answers)
        spoken = (t.text for c in self.conversations for t in c.turns if t.role != "tool")
        self.texts = list(dict.fromkeys([*spoken, *self._approved.texts()]))
        self.languages = detect_languages(self.texts)

    @cached_property
    def language_model(self) -> Languages:
        spoken = (_spoken(conversation) for conversation in self.conversations[:_LANGUAGE_SAMPLE])
        asked = ([*answer.examples, answer.text] for answer in self._approved.answers)
        return fit_languages(self.languages, chain(asked, spoken), self.is_public)

    @cached_property
    def locales(self) -> list[str]:
        """For each conversation, the language in which its dates and numbers are written."""
        if not self.language_model.codes:
            return [locale_of(self.languages[0])] * len(self.conversations)
        return [locale_of(self.language_model.identify(_spoken(c))[0]) for c in self.conversations]

    @cached_property
    def customers(self) -> list[int]:
        return customers_of(self.conversations)

    @cached_property
    def uses(self) -> list[Use]:
        known = self.customers, self.locales, self.schema
        return [*uses_in(self.conversations, *known, not self.keep_all)]

    @cached_property
    def schema(self) -> Schema:
        """For a first reading of the logs, which looks for every field in every format."""
        schema = Schema(language=locale_of(self.languages[0]), list_views=self._list_views)
        if self.keep_all or not self.conversations:
            return schema
        values: defaultdict[str, set[str]] = defaultdict(set)
        for _, fields in self._fields:
            for key, value in fields.items():
                if len(values[key]) < _SAMPLED_VALUES and value not in FLAGS:
                    values[key].add(value)
        forms = {
            key: sorted(
                {f for v in own for f, _ in spellings(v, Style(schema.language))} - _TRIVIAL
            )
            for key, own in values.items()
        }
        return replace(
            schema,
            asked_keys=frozenset(
                key for key, own in values.items() if len(own) > 1 and key[-1] != EACH
            ),
            forms=forms,
            ordinary_words=self._ordinary_words(),
            known_values=self._known_values(),
        )

    @cached_property
    def variables(self) -> set[str]:
        """The names of those that enough customers had. A name can itself be private."""
        names = (conversation.variables for conversation in self.conversations)
        return shared_widely(zip(self.customers, names, strict=True))

    def is_public(self, word: str) -> bool:
        """Whether a word of the corpus may reach a device."""
        return self.keep_all or word in self._public_words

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
    def _list_views(self) -> dict[str, ListView]:
        return list_views(self.conversations, self.customers)

    @cached_property
    def _fields(self) -> list[tuple[int, Fields]]:
        """Those of each result's first record, with its customer."""
        return [
            (customer, Result(turn.as_sent(), self._list_views).record(0).fields)
            for customer, conversation in zip(self.customers, self.conversations, strict=True)
            for turn in conversation.turns
            if turn.role == "tool"
        ]

    def _ordinary_words(self) -> frozenset[str]:
        """Words that are no value: the desk's own names, and those with no capital of their own."""
        capitals: Counter[str] = Counter()
        for text in self.texts:
            tokens = tokens_of(text)
            for place, (word, start, _) in enumerate(tokens):
                is_within = place and text[tokens[place - 1].end : start].strip() in ("", ",")
                capitals[word] += -1 if text[start].islower() else bool(is_within)
        plain = {word for word, lead in capitals.items() if lead < 0 and self.is_public(word)}
        undecided = {
            *frequent_words(self.languages, _ORDINARY_WORDS),
            *filter(self.is_public, capitals),
        }
        rest = (word for word in undecided if capitals[word] <= 0 and word.isalpha())
        ordinary = plain.union(word for word in rest if word not in given_names())
        return frozenset(ordinary | desk_names(self.conversations, self.customers, ordinary))

    def _known_values(self) -> frozenset[str]:
        """What look-ups return and customers ask for, such as "savings"."""
        plain = set(frequent_words(self.languages, _PLAIN_WORDS)) | given_names()
        returned = shared_widely((n, map(words_of, own.values())) for n, own in self._fields)
        values = Phrases(
            {
                own: " ".join(own)
                for own in returned
                if len(own) <= _KNOWN_VALUE_WORDS and "".join(own).isalpha() and {*own} - plain
            }
        )
        asked, stated, quoted = [], Counter[str](), Counter[str]()
        for customer, conversation in zip(self.customers, self.conversations, strict=True):
            returned_here: set[str] = set()
            for turn in conversation.turns:
                found = {span.value for span in values.find(words_of(turn.text))}
                if turn.role == "user":
                    asked.append((customer, found))
                elif turn.role == "tool":
                    returned_here |= found
                else:
                    stated.update(found)
                    quoted.update(found & returned_here)
        # An "appointment" may be in someone's calendar, but agents mostly mean just the word.
        return frozenset(
            value
            for value in shared_widely(asked) - set(FLAGS)
            if quoted[value] >= _QUOTED * stated[value] > 0
        )

    @cached_property
    def _public_words(self) -> set[str]:
        def words_in(conversation: Conversation) -> set[str]:
            return {word for turn in conversation.turns for word in words(normalise(turn.text))}

        shared = shared_widely(zip(self.customers, map(words_in, self.conversations), strict=True))
        approved = {word for text in self._approved.texts() for word in words(normalise(text))}
        return {word for word in shared if not contact_detail(word)} | approved


def _spoken(conversation: Conversation) -> list[str]:
    return [turn.text for turn in conversation.turns if turn.role != "tool"]


def _pieces(text: str) -> list[str]:
    """Parts that can be left out one by one: between spaces, or else each character."""
    parts = normalise(text).split()
    return [piece for part in parts for piece in ([part] if len(words(part)) < 4 else words(part))]
