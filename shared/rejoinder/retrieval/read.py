"""Stage 1: what the user's message says and does, and in which language."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from rejoinder.errors import InputError
from rejoinder.lazy import cached_property
from rejoinder.retrieval.index import Index
from rejoinder.text.acts import Act, acts_of, does
from rejoinder.text.cleaning import clean
from rejoinder.text.labels import labels_of
from rejoinder.text.messages import Turns
from rejoinder.text.normalising import normalise, words
from rejoinder.text.spelling import Spelling
from rejoinder.text.splitting import clauses_of, sentences_by_line

Problem = Literal["illegible", "automatic"]

# Each bounds the work on a long text. Its questions and pleasantries are at its ends.
_MOST_MESSAGES, _MOST_PARTS, _END_SENTENCES = 8, 6, 20
_END_CHARACTERS = 600  # which is more than an encoder reads
_MOST_RESULTS = 24
_RESULT_CHARACTERS = 64_000  # of all that are read
_PASTED_VALUE = re.compile(r"\d\S?\d|\d[^\W\d]{1,4}\d|\w@\w|https?://")


class Passage:
    """A normalised message, sentence or clause."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def acts(self) -> frozenset[Act]:
        return acts_of(self.text)


class CustomerMessage(NamedTuple):
    """The user's messages since the assistant last answered."""

    turns: Turns  # the conversation, less the desk's automatic lines before this message
    whole: Passage  # all of them together, cleaned and corrected, and without pleasantries
    problem: Problem | None = None
    is_answered: bool = False  # the corpus has this very message, with a reply
    language: str = ""  # where the release has several
    replies_to: str = ""  # the assistant's last turn, as it was sent
    # A few sentences and clauses that may each be answered alone. A simple message has none.
    parts: Sequence[Passage] = ()
    requests: Sequence[Passage] = ()  # those that may each want a logged reply of their own
    # Where there are several messages: the last, and those before it.
    latest: Passage | None = None
    unanswered: str = ""
    follows: str = ""  # the user's earlier question, where this one leans on it


class _Said(NamedTuple):
    """One of those messages."""

    sentences: list[Passage]
    problem: Problem | None
    is_answered: bool


def read(index: Index, turns: Turns) -> CustomerMessage:
    replies_to = next((turn.text for turn in reversed(turns) if turn.role == "assistant"), "")
    turns = _without_older_results(turns)
    turns = _without_automatic_lines(index, turns) if replies_to else turns
    if not (spoken := [turn for turn in turns if turn.role != "tool"]):
        raise InputError("messages has no user or assistant message")
    start, known = message_start(spoken), index.messages
    said = [
        _read_one(index, turn.text, bool(replies_to)) for turn in spoken[start:][-_MOST_MESSAGES:]
    ]
    said = [each for each in said if not each.problem] or said[-1:]
    messages, is_answered = _substance(said), len(said) == 1 and said[0].is_answered
    sentences = [sentence for message in messages for sentence in message]
    whole = _together(sentences)
    if len(said) > 1 or len(sentences) < len(said[0].sentences):
        is_answered = " ".join(words(whole.text)) in known.answered

    parts = _parts(sentences)
    latest = _together(messages[-1]) if messages[1:] else None
    clauses = [p for p in parts if len(sentences) == 1 and not p.acts & {"agrees", "courtesy"}]
    requests = clauses or [part for part in parts if "asks" in part.acts]
    users = (turn.text for turn in reversed(spoken) if turn.role == "user")
    is_follow_up = index.has_faq and start and "follows_up" in whole.acts
    return CustomerMessage(
        turns,
        whole,
        None if turns[-1].role == "tool" else said[0].problem,  # a look-up has made sense of it
        is_answered,
        known.languages.identify(map(clean, users))[0] if known.languages.codes else "",
        replies_to,
        parts,
        [latest] if latest else requests[: _MOST_PARTS // 2] if requests[1:] else (),
        latest,
        _together(sentences[: -len(messages[-1])]).text if latest else "",
        _earlier_question(known.spelling, spoken[:start]) if is_follow_up else "",
    )


def read_turn(spelling: Spelling, text: str) -> str:
    """One turn of the user's: cleaned, normalised and corrected, as far as an encoder reads it."""
    normalised = _shortened(normalise(clean(text)))
    return normalised if spelling.knows(words(normalised)) else spelling.correct(normalised)


def message_start(turns: Turns) -> int:
    """The place of the last turn, or of the first of the user's turns that run up to it."""
    start = len(turns) - 1
    while start and turns[start].role == turns[start - 1].role == "user":
        start -= 1
    return start


def _without_older_results(turns: Turns) -> Turns:
    """Bounds the work on tool results for the whole request. The latest is always read."""
    places = [place for place, turn in enumerate(turns) if turn.role == "tool"]
    characters = 0
    for count, place in enumerate(reversed(places)):
        characters += len(turns[place].text) + len(turns[place].arguments)
        if count == _MOST_RESULTS or (count and characters > _RESULT_CHARACTERS):
            return [turn for n, turn in enumerate(turns) if n > place or turn.role != "tool"]
    return turns


def _without_automatic_lines(index: Index, turns: Turns) -> Turns:
    """ "We are closed" does not answer a question, unless it is one of the approved answers."""
    place = max(place for place, turn in enumerate(turns) if turn.role == "assistant")
    while place and turns[place].role == "assistant" and _is_automatic(turns[place].text):
        if turns[place].text in index.answer_vectors:
            break
        turns, place = [*turns[:place], *turns[place + 1 :]], place - 1
    return turns


@lru_cache(maxsize=256)
def _is_automatic(reply: str) -> bool:
    return not reply.endswith("?") and does("automatic", reply)


def _read_one(index: Index, text: str, is_reply: bool) -> _Said:
    known, spelling = index.messages, index.messages.spelling
    lines = [_shortened(normalise(each)) for each in _ends(sentences_by_line(clean(text)))]
    lines = [*filter(None, dict.fromkeys(lines))] or [""]
    typed = trusted = words(" ".join(lines))
    is_answered = " ".join(typed) in known.answered
    if not (is_answered or spelling.knows(typed)):
        lines = spelling.correct("\n".join(lines)).split("\n")
        corrected = words(" ".join(lines))
        is_answered = " ".join(corrected) in known.answered
        # A short run of random letters is often one edit from a word, and a long one hardly ever.
        trusted = [new if old[4:] else old for old, new in zip(typed, corrected, strict=False)]
    sentences = [*map(Passage, lines)]
    if is_answered:
        return _Said(sentences, None, True)
    if _is_from_a_machine(sentences):
        return _Said(sentences, "automatic", False)
    # A code or an address that was asked for is an answer, though it is no word.
    is_an_answer = is_reply and _PASTED_VALUE.search(" ".join(lines))
    is_legible = is_an_answer or spelling.is_legible(trusted, index.overlay.trigrams)
    return _Said(sentences, None if is_legible else "illegible", False)


def _is_from_a_machine(sentences: Sequence[Passage]) -> bool:
    acts = [sentence.acts for sentence in sentences]
    if not any("automatic" in each for each in acts) or any("asks" in each for each in acts):
        return False
    # A customer may only be quoting one, or mention a holiday.
    return labels_of(_together(sentences).text).stance == "automatic"


def _substance(said: Sequence[_Said]) -> list[list[Passage]]:
    """The sentences of each message, less pleasantries, unless there is nothing else."""
    if len(said) == 1 and (said[0].is_answered or len(said[0].sentences) == 1):
        return [said[0].sentences]
    messages = (
        [each for each in message.sentences if "courtesy" not in each.acts and words(each.text)]
        for message in said
    )
    return [*filter(None, messages)] or [said[-1].sentences]


def _parts(sentences: Sequence[Passage]) -> list[Passage]:
    """Questions come first. Of a long text's other sentences, those at its ends say most."""
    if len(sentences) == 1:
        return [*map(Passage, clauses_of(sentences[0].text)[-_MOST_PARTS:])]
    questions = [sentence for sentence in sentences if "asks" in sentence.acts][-_MOST_PARTS:]
    half = _MOST_PARTS // 2
    chosen = [*dict.fromkeys([*questions, *sentences[:half], *sentences[-half:]])][:_MOST_PARTS]
    return [*chosen, *(Passage(c) for each in chosen for c in clauses_of(each.text))][:_MOST_PARTS]


def _earlier_question(spelling: Spelling, earlier: Turns) -> str:
    """The latest that names its own subject, so that one follow-up can follow another."""
    asked = [turn.text for turn in earlier if turn.role == "user"][-3:]
    texts = [read_turn(spelling, text) for text in reversed(asked)]
    return next((t for t in texts if "follows_up" not in acts_of(t)), texts[0] if texts else "")


def _together(sentences: Sequence[Passage]) -> Passage:
    if len(sentences) == 1:
        return sentences[0]
    return Passage(_shortened(" ".join(sentence.text for sentence in sentences)))


def _shortened(text: str) -> str:
    if len(text) <= 2 * _END_CHARACTERS:
        return text
    return f"{text[:_END_CHARACTERS]} {text[-_END_CHARACTERS:]}"


def _ends(sentences: Sequence[str]) -> list[str]:
    return [*sentences[:_END_SENTENCES], *sentences[_END_SENTENCES:][-_END_SENTENCES:]]
