"""A build's conversations, with what is known of who said what."""

from collections import Counter, defaultdict
from collections.abc import Iterable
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

_ORDINARY_WORDS = 3000  # a language's commonest words are no names, unless the logs capitalise them
_PLAIN_WORDS = 500  # the very commonest are never known values
_MOST_KNOWN_VALUE_WORDS = 3
_LEAST_QUOTED_SHARE = 0.5  # when agents say a known value, a look-up has returned it this often
_LANGUAGE_SAMPLE = 5000  # conversations
_SAMPLED_VALUES = 20  # of each field, to see which formats suit it
_TRIVIAL_FORMS = {"", "lower", "capitalised", "first", "last"}  # these tell no record from another
_LEAST_UNSPACED_WORDS = 4  # so many words with no space between them are in an unspaced script


class Logs:
    def __init__(self, corpus: Corpus, keep_all: bool) -> None:
        self.conversations = corpus.conversations
        self.keep_all = keep_all
        self._approved = Corpus(answers=corpus.answers)
        spoken = chain.from_iterable(map(_spoken, self.conversations))
        self.texts = list(dict.fromkeys(chain(spoken, self._approved.texts())))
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
        locales = []
        for conversation in self.conversations:
            language = self.language_model.identify(_spoken(conversation))[0]
            locales.append(locale_of(language))
        return locales

    @cached_property
    def customers(self) -> list[int]:
        return customers_of(self.conversations)

    @cached_property
    def uses(self) -> list[Use]:
        in_full = not self.keep_all
        return list(uses_in(self.conversations, self.customers, self.locales, self.schema, in_full))

    @cached_property
    def schema(self) -> Schema:
        """The schema for a first reading of the logs, which tries every field in every format."""
        schema = Schema(language=locale_of(self.languages[0]), list_views=self._list_views)
        if self.keep_all or not self.conversations:
            return schema
        values: defaultdict[str, set[str]] = defaultdict(set)
        for _, fields in self._fields:
            for key, value in fields.items():
                if len(values[key]) < _SAMPLED_VALUES and value not in FLAGS:
                    values[key].add(value)
        forms = {}
        asked_keys = set()
        for key, sampled in values.items():
            forms[key] = _forms_of(sampled, schema.language)
            if len(sampled) > 1 and not key.endswith(EACH):
                asked_keys.add(key)
        return replace(
            schema,
            asked_keys=frozenset(asked_keys),
            forms=forms,
            ordinary_words=self._ordinary_words(),
            known_values=self._known_values(),
        )

    @cached_property
    def variables(self) -> set[str]:
        """The names of the variables that enough customers had. A name can itself be private."""
        names = (conversation.variables for conversation in self.conversations)
        return shared_widely(zip(self.customers, names, strict=True))

    def metadata_of(self, use: Use) -> dict[str, str]:
        return self.conversations[use.conversation].metadata

    def is_public(self, word: str) -> bool:
        """Whether a word of the corpus may reach a device."""
        return self.keep_all or word in self._public_words

    def public_texts(self) -> list[str]:
        """The corpus without its private words, for choosing the tokens that a device will hold."""
        if self.keep_all:
            return self.texts
        approved = set(self._approved.texts())
        texts = []
        for text in self.texts:
            if text in approved:
                texts.append(text)
            else:
                kept = [
                    part for part in _pieces(text) if self._public_words.issuperset(words(part))
                ]
                texts.append(" ".join(kept))
        return texts

    def public_messages(self, answered: Iterable[Use]) -> list[str]:
        """The messages before these uses that enough customers wrote.

        A device gets their fingerprints, which could confirm a guess at a rare message.
        """
        said = []
        for use in answered:
            if use.position == 0:
                continue
            turn = self.conversations[use.conversation].turns[use.position - 1]
            if turn.role != "tool":
                said.append((use.customer, normalise(clean(turn.text))))
        if self.keep_all:
            return [text for _, text in said]
        shared = shared_widely((customer, [text]) for customer, text in said)
        return [text for text in sorted(shared) if not contact_detail(text)]

    @cached_property
    def _list_views(self) -> dict[str, ListView]:
        return list_views(self.conversations, self.customers)

    @cached_property
    def _fields(self) -> list[tuple[int, Fields]]:
        """For each tool result, its customer and the fields of its first record."""
        found = []
        for customer, conversation in zip(self.customers, self.conversations, strict=True):
            for turn in conversation.turns:
                if turn.role == "tool":
                    result = Result(turn.as_sent(), self._list_views)
                    found.append((customer, result.record(0).fields))
        return found

    def _ordinary_words(self) -> frozenset[str]:
        """The words that are not values even with a capital: common words and the desk's names."""
        capitals = _capital_balance(self.texts)
        ordinary = set()
        for word, balance in capitals.items():
            if balance < 0 and self.is_public(word):
                ordinary.add(word)
        common = frequent_words(self.languages, _ORDINARY_WORDS)
        for word in chain(common, filter(self.is_public, capitals)):
            if capitals[word] <= 0 and word.isalpha() and word not in given_names():
                ordinary.add(word)
        return frozenset(ordinary | desk_names(self.conversations, self.customers, ordinary))

    def _known_values(self) -> frozenset[str]:
        """The values without a capital that look-ups return and customers type, like "savings"."""
        values = self._returned_phrases()
        asked = []
        stated: Counter[str] = Counter()
        quoted: Counter[str] = Counter()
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
        known = set()
        for value in shared_widely(asked) - set(FLAGS):
            # A calendar may return "appointment", but agents mostly use that as an ordinary word.
            if stated[value] and quoted[value] >= _LEAST_QUOTED_SHARE * stated[value]:
                known.add(value)
        return frozenset(known)

    def _returned_phrases(self) -> Phrases[str]:
        """The short phrases that look-ups returned for enough customers."""
        plain = set(frequent_words(self.languages, _PLAIN_WORDS)) | given_names()
        returned = ((customer, map(words_of, fields.values())) for customer, fields in self._fields)
        phrases = {}
        for value in shared_widely(returned):
            is_short_phrase = len(value) <= _MOST_KNOWN_VALUE_WORDS and "".join(value).isalpha()
            if is_short_phrase and not plain.issuperset(value):
                phrases[value] = " ".join(value)
        return Phrases(phrases)

    @cached_property
    def _public_words(self) -> set[str]:
        said = []
        for customer, conversation in zip(self.customers, self.conversations, strict=True):
            said.append((customer, _words_in(turn.text for turn in conversation.turns)))
        shared = {word for word in shared_widely(said) if not contact_detail(word)}
        return shared | _words_in(self._approved.texts())


def _spoken(conversation: Conversation) -> list[str]:
    return [turn.text for turn in conversation.turns if turn.role != "tool"]


def _words_in(texts: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for text in texts:
        found.update(words(normalise(text)))
    return found


def _forms_of(values: Iterable[str], language: str) -> list[str]:
    """The names of the formats in which any of these values can be written."""
    forms: set[str] = set()
    for value in values:
        forms.update(form for form, _ in spellings(value, Style(language)))
    return sorted(forms - _TRIVIAL_FORMS)


def _capital_balance(texts: Iterable[str]) -> Counter[str]:
    """For each word, how many more times it has a capital within a sentence than it has none."""
    balance: Counter[str] = Counter()
    for text in texts:
        previous_end = None
        for word, start, end in tokens_of(text):
            if text[start].islower():
                balance[word] -= 1
            elif previous_end is not None and text[previous_end:start].strip() in ("", ","):
                balance[word] += 1
            else:
                balance.setdefault(word, 0)
            previous_end = end
    return balance


def _pieces(text: str) -> list[str]:
    """The parts of a text that can be left out singly: words, or characters of unspaced scripts."""
    pieces = []
    for part in normalise(text).split():
        own_words = words(part)
        pieces += own_words if len(own_words) >= _LEAST_UNSPACED_WORDS else [part]
    return pieces
