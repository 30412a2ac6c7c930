"""Calls from the logs, less all that is private, on which a server tries the owner's changes.

Names and numbers in speech are blanked, and so is any word, key or value that few customers had. A
sentence with a rare run of words or a contact detail is left out.
"""

import json
import random
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, filterfalse
from typing import Any, TypeVar

from rejoinder.text.cleaning import clean
from rejoinder.text.contact_details import contact_detail
from rejoinder.text.messages import Call, Turn
from rejoinder.text.spans import Words, tokens_of, words_of
from rejoinder.text.splitting import split_sentences
from rejoinder_build.corpus import Conversation
from rejoinder_build.replies.privacy import customers_of, runs_of, shared_widely
from rejoinder_build.sampling import evenly_spaced
from rejoinder_build.vocabulary import given_names

T = TypeVar("T")

LEFT_OUT = "…"

_MOST_CONVERSATIONS = 1500
_MOST_TURNS = 24
_MOST_CALLS = 1000
_MOST_CHARACTERS = 2000  # a longer turn is left out
_MOST_BLANK_CHARACTERS = 40
_MOST_DEPTH = 8  # of a tool's result
_COUNTED_ITEMS = 200  # of each list in a result, in counting which values are common
_KEPT_ITEMS = 3  # of each list, in the sample itself
_LETTER = re.compile(r"[^\W\d_]")
_DIGIT = re.compile(r"\d")


def sample_of(
    conversations: Sequence[Conversation], public: Container[str], ordinary: Container[str] = ()
) -> list[Call]:
    """An even sample of the logs' calls.

    `public` are the names of the variables that may be kept, and `ordinary` the words that are
    no customer's name even with a capital, such as the desk's brand.
    """
    sampled = [each for each in evenly_spaced(conversations, _MOST_CONVERSATIONS) if each.has_roles]
    logs = [_shortened_turns(conversation) for conversation in sampled]
    redactor = _Redactor(customers_of(sampled), logs, ordinary)
    calls = []
    for conversation, log in zip(sampled, logs, strict=True):
        turns = tuple(map(redactor.turn, log))
        given = conversation.variables
        variables = {name: _blank(value) for name, value in given.items() if name in public}
        for place in conversation.call_positions():
            if place >= len(turns) or all(turn.role != "user" for turn in turns[:place]):
                continue
            last = turns[place - 1]
            if last.role == "user" and LEFT_OUT in last.text:
                last = redactor.as_loose_words(log[place - 1])
            calls.append(Call((*turns[: place - 1], last), dict(variables)))
    return random.Random(0).sample(calls, min(len(calls), _MOST_CALLS))


class _Redactor:
    """A rare word or value becomes a blank of its shape, and a sentence with a rare run goes."""

    def __init__(
        self, customers: Sequence[int], logs: Sequence[Sequence[Turn]], ordinary: Container[str]
    ) -> None:
        self._ordinary = ordinary

        def common(items_in: Callable[[Turn], Iterable[T]]) -> set[T]:
            said = (chain.from_iterable(map(items_in, log)) for log in logs)
            return shared_widely(zip(customers, said, strict=True))

        # Runs are counted in masked sentences, and masking needs the common words.
        self._words = common(lambda turn: words_of(turn.text))
        self._sentences = cache(self._masked_sentences)
        self._runs = common(lambda turn: chain.from_iterable(map(_runs_in, self._sentences(turn))))
        self._values = common(lambda turn: [turn.tool, *_leaves(_parsed(turn), _MOST_DEPTH)])

    def turn(self, turn: Turn) -> Turn:
        result = _parsed(turn)
        if result is None:
            text = " ".join(map(self._if_common, self._sentences(turn))) or LEFT_OUT
        else:
            text = json.dumps(self._result(result, _MOST_DEPTH), ensure_ascii=False)
        tool = turn.tool if turn.tool in self._values else ""
        return Turn(turn.role, text, tool, failed=turn.failed)

    def as_loose_words(self, turn: Turn) -> Turn:
        """A turn with each rare sentence reduced to its common words, in alphabetical order.

        They show what it is about, but not what it says. On a real desk nearly every message has a
        rare run, so a sample that left those out would not be like its traffic.
        """
        sentences = [LEFT_OUT]
        for sentence in _sentences_in(turn):
            if contact_detail(sentence):
                continue
            masked = self._masked(sentence, is_spoken=True)
            if self._is_common(masked):
                sentences.append(masked)
                continue
            # Out of order, a product's name that many customers used gives nothing away.
            common = {word for word in words_of(self._masked(sentence)) if word.isalpha()}
            ending = "?" if sentence.endswith("?") else "."
            sentences.append(" ".join(sorted(filterfalse(_is_blank, common))) + ending)
        return Turn(turn.role, " ".join(sentences))

    def _masked_sentences(self, turn: Turn) -> list[str]:
        if _parsed(turn) is not None:
            return []
        masked = []
        for sentence in _sentences_in(turn):
            if contact_detail(sentence):
                masked.append(LEFT_OUT)
            else:
                masked.append(self._masked(sentence, is_spoken=True))
        return masked

    def _masked(self, text: str, is_spoken: bool = False) -> str:
        """Blanks rare words and first names. In speech it blanks every other name and number too.

        That lets the runs around those values be common.
        """
        # From the end, since a blank may not be as long as its word.
        for place, (word, start, end) in reversed(list(enumerate(tokens_of(text)))):
            has_capital = text[start].isupper() and len(word) > 1 and word not in self._ordinary
            is_value = is_spoken and (_DIGIT.search(word) or (has_capital and place > 0))
            is_first_name = has_capital and word in given_names()
            if is_value or is_first_name or word not in self._words:
                text = text[:start] + _blank(text[start:end]) + text[end:]
        return text

    def _if_common(self, sentence: str) -> str:
        return sentence if self._is_common(sentence) else LEFT_OUT

    def _is_common(self, sentence: str) -> bool:
        return self._runs.issuperset(_runs_in(sentence))

    def _result(self, value: Any, depth: int) -> Any:
        if isinstance(value, dict | list) and not depth:
            return None
        if isinstance(value, dict):
            keys = [key for key in value if key in self._values]
            return {key: self._result(value[key], depth - 1) for key in keys}
        if isinstance(value, list):
            return [self._result(each, depth - 1) for each in value[:_KEPT_ITEMS]]
        if value is None or isinstance(value, bool):
            return value
        is_common = str(value) in self._values and not contact_detail(str(value))
        return self._masked(str(value)) if is_common else _blank(str(value))


def _sentences_in(turn: Turn) -> list[str]:
    sentences: list[str] = []
    for line in turn.text.splitlines():
        if line:
            sentences += split_sentences(line)
    return sentences


def _runs_in(masked: str) -> Iterator[Words]:
    """All blanks count as the same word, and a word that is repeated counts once."""
    frame: list[str] = []
    for written in words_of(masked):
        word = "" if _is_blank(written) else written
        if not frame or frame[-1] != word:
            frame.append(word)
    return runs_of(tuple(frame))


def _is_blank(word: str) -> bool:
    return not word.strip("x1.,:")


def _blank(text: str) -> str:
    """Digits become ones, which keeps dates and times valid, and letters become x's."""
    shape = _DIGIT.sub("1", text)
    shape = _LETTER.sub(lambda letter: "X" if letter[0].isupper() else "x", shape)
    shape = re.sub("x+", "xxx", shape)  # a name's length would be a clue to it
    return shape[:_MOST_BLANK_CHARACTERS]


def _shortened_turns(conversation: Conversation) -> list[Turn]:
    return [_shortened(turn.as_sent()) for turn in conversation.turns[:_MOST_TURNS]]


def _shortened(turn: Turn) -> Turn:
    if _parsed(turn) is not None:
        return turn
    text = clean(turn.text) if turn.role == "user" else turn.text
    return turn._replace(text=text if len(text) <= _MOST_CHARACTERS else LEFT_OUT)


def _parsed(turn: Turn) -> object:
    """A tool's result if it is a JSON object or list, and otherwise None."""
    if turn.role != "tool" or not turn.text.startswith(("{", "[")):
        return None
    try:
        return json.loads(turn.text)
    except (ValueError, RecursionError):
        return None


def _leaves(value: object, depth: int) -> Iterator[str]:
    """The keys and plain values of a result. Keys count, since one can be a customer's name."""
    if isinstance(value, dict) and depth:
        yield from value
        yield from _leaves(list(value.values()), depth)
    elif isinstance(value, list) and depth:
        for item in value[:_COUNTED_ITEMS]:
            yield from _leaves(item, depth - 1)
    elif not isinstance(value, dict | list):
        yield str(value)
