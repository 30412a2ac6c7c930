"""Calls from the logs, less all that is private, on which a server tries the owner's changes."""

import json
import random
import re
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache
from itertools import chain, filterfalse, groupby
from typing import Any

from rejoinder.text.cleaning import clean
from rejoinder.text.contact_details import contact_detail
from rejoinder.text.messages import Call, Turn
from rejoinder.text.spans import Words, tokens_of, words_of
from rejoinder.text.splitting import split_sentences
from rejoinder_build.corpus import Conversation
from rejoinder_build.replies.privacy import customers_of, runs_of, shared_widely
from rejoinder_build.vocabulary import given_names

LEFT_OUT = "…"

_MOST_CONVERSATIONS, _MOST_TURNS, _MOST_CALLS = 1500, 24, 1000
_LONGEST_TEXT, _LISTED_ITEMS, _DEEPEST = 2000, 3, 8
_LETTER, _DIGIT = re.compile(r"[^\W\d_]"), re.compile(r"\d")


def sample_of(
    conversations: Sequence[Conversation], public: Container[str], ordinary: Container[str] = ()
) -> list[Call]:
    """An even sample of the logs' calls.

    `public` are the names of the variables that may be kept, and `ordinary` the words that are
    no customer's name even with a capital, such as the desk's brand.
    """
    some = [
        c for c in conversations[:: 1 + len(conversations) // _MOST_CONVERSATIONS] if c.has_roles
    ]
    logs = [[_shortened(turn.as_sent()) for turn in each.turns[:_MOST_TURNS]] for each in some]
    redactor = _Redactor(customers_of(some), logs, ordinary)
    calls = []
    for conversation, log in zip(some, logs, strict=True):
        turns = tuple(map(redactor.turn, log))
        variables = {k: _blank(v) for k, v in conversation.variables.items() if k in public}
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

        def common(items_in: Callable[[Turn], Any]) -> set[Any]:
            said = ([item for turn in log for item in items_in(turn)] for log in logs)
            return shared_widely(zip(customers, said, strict=True))

        self._words = common(lambda turn: words_of(turn.text))
        self._sentences = cache(lambda turn: [*self._masked_sentences(turn)])
        self._runs = common(lambda turn: chain(*map(_runs_in, self._sentences(turn))))
        self._values = common(lambda turn: (turn.tool, *_leaves(_parsed(turn), _DEEPEST)))

    def turn(self, turn: Turn) -> Turn:
        if (result := _parsed(turn)) is not None:
            text = json.dumps(self._result(result, _DEEPEST), ensure_ascii=False)
        else:
            kept = (each if self._is_common(each) else LEFT_OUT for each in self._sentences(turn))
            text = " ".join(kept) or LEFT_OUT
        return Turn(
            turn.role, text, turn.tool if turn.tool in self._values else "", "", turn.failed
        )

    def as_loose_words(self, turn: Turn) -> Turn:
        """Its common words, in alphabetical order: what it is about, but not what it says.

        On a real desk nearly every message has a rare run, so a sample needs these too.
        """
        sentences = []
        for sentence in _sentences_in(turn):
            if contact_detail(sentence):
                continue
            if self._is_common(masked := self._masked(sentence, is_spoken=True)):
                sentences.append(masked)
                continue
            # Without its place, a product's name that many customers used tells nothing more.
            common = {word for word in words_of(self._masked(sentence)) if word.isalpha()}
            ending = "?" if sentence.endswith("?") else "."
            sentences.append(" ".join(sorted(filterfalse(_is_blank, common))) + ending)
        return Turn(turn.role, " ".join([LEFT_OUT, *sentences]))

    def _masked_sentences(self, turn: Turn) -> Iterator[str]:
        for sentence in _sentences_in(turn) if _parsed(turn) is None else ():
            yield LEFT_OUT if contact_detail(sentence) else self._masked(sentence, is_spoken=True)

    def _masked(self, text: str, is_spoken: bool = False) -> str:
        """In speech every name and number goes, so that the words around them can be common."""
        for place, (word, start, end) in reversed([*enumerate(tokens_of(text))]):
            has_capital = text[start].isupper() and len(word) > 1 and word not in self._ordinary
            is_value = is_spoken and (_DIGIT.search(word) or (has_capital and place))
            if is_value or word not in self._words or (has_capital and word in given_names()):
                text = text[:start] + _blank(text[start:end]) + text[end:]
        return text

    def _is_common(self, sentence: str) -> bool:
        return self._runs.issuperset(_runs_in(sentence))

    def _result(self, value: Any, depth: int) -> Any:
        if isinstance(value, dict | list) and not depth:
            return None
        if isinstance(value, dict):
            return {k: self._result(v, depth - 1) for k, v in value.items() if k in self._values}
        if isinstance(value, list):
            return [self._result(each, depth - 1) for each in value[:_LISTED_ITEMS]]
        if value is None or isinstance(value, bool):
            return value
        is_common = str(value) in self._values and not contact_detail(str(value))
        return self._masked(str(value)) if is_common else _blank(str(value))


def _sentences_in(turn: Turn) -> list[str]:
    return [each for line in turn.text.splitlines() if line for each in split_sentences(line)]


def _runs_in(masked: str) -> Iterator[Words]:
    frame = ("" if _is_blank(word) else word for word in words_of(masked))
    return runs_of(tuple(word for word, _ in groupby(frame)))


def _is_blank(word: str) -> bool:
    return not word.strip("x1.,:")


def _blank(text: str) -> str:
    """Ones make a valid date or time of any other. A name's length would be a clue to it."""
    shape = _LETTER.sub(lambda letter: "X" if letter[0].isupper() else "x", _DIGIT.sub("1", text))
    return re.sub("x+", "xxx", shape)[:40]


def _shortened(turn: Turn) -> Turn:
    if turn.role == "tool" and _parsed(turn) is not None:
        return turn
    text = clean(turn.text) if turn.role == "user" else turn.text
    return turn._replace(text=text if len(text) <= _LONGEST_TEXT else LEFT_OUT)


def _parsed(turn: Turn) -> object:
    try:
        return json.loads(turn.text) if turn.role == "tool" and turn.text[:1] in "{[" else None
    except (ValueError, RecursionError):
        return None


def _leaves(value: object, depth: int) -> Iterator[str]:
    """Keys count too, since one can be a customer's name."""
    if isinstance(value, dict) and depth:
        yield from value
        yield from _leaves([*value.values()], depth)
    elif isinstance(value, list) and depth:
        yield from (leaf for each in value[:200] for leaf in _leaves(each, depth - 1))
    elif not isinstance(value, dict | list):
        yield str(value)
