"""Stage 1: what the user's message says and does, and in which language."""

import re
from collections.abc import Sequence
from itertools import chain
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
_MOST_MESSAGES = 8
_MOST_PARTS = 6
_MOST_REQUESTS = 3
_END_SENTENCES = 20
_END_CHARACTERS = 600  # which is more than an encoder reads
_MOST_RESULTS = 24
_RESULT_CHARACTERS = 64_000  # of all that are read
_EARLIER_QUESTIONS = 3

_SHORT_WORD = 4  # letters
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
    follows: str = ""  # the user's earlier question, if this one is a follow-up to it


class _Said(NamedTuple):
    """One of those messages."""

    sentences: list[Passage]
    problem: Problem | None
    is_answered: bool = False


def read(index: Index, turns: Turns) -> CustomerMessage:
    replies_to = _last_reply(turns)
    turns = _without_older_results(turns)
    if replies_to:
        turns = _without_automatic_lines(index, turns)
    spoken = [turn for turn in turns if turn.role != "tool"]
    if not spoken:
        raise InputError("messages has no user or assistant message")
    start = message_start(spoken)
    said = _read_each(index, spoken[start:], is_reply=bool(replies_to))
    messages = _substance(said)
    sentences = list(chain.from_iterable(messages))
    whole = _together(sentences)

    is_answered = said[0].is_answered
    if len(said) > 1 or len(sentences) < len(said[0].sentences):
        is_answered = " ".join(words(whole.text)) in index.messages.answered
    parts = _parts(sentences)
    latest = None
    unanswered = ""
    if len(messages) > 1:
        latest = _together(messages[-1])
        unanswered = _together(sentences[: -len(messages[-1])]).text
    follows = ""
    if index.has_faq and start and "follows_up" in whole.acts:
        follows = _earlier_question(index.messages.spelling, spoken[:start])
    return CustomerMessage(
        turns=turns,
        whole=whole,
        # A message that led to a look-up made sense to someone.
        problem=None if turns[-1].role == "tool" else said[0].problem,
        is_answered=is_answered,
        language=_language(index, spoken),
        replies_to=replies_to,
        parts=parts,
        requests=[latest] if latest else _requests(sentences, parts),
        latest=latest,
        unanswered=unanswered,
        follows=follows,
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


def _last_reply(turns: Turns) -> str:
    for turn in reversed(turns):
        if turn.role == "assistant":
            return turn.text
    return ""


def _language(index: Index, turns: Turns) -> str:
    """That of the customer's latest message which is long enough to tell."""
    languages = index.messages.languages
    if not languages.codes:
        return ""
    texts = (clean(turn.text) for turn in reversed(turns) if turn.role == "user")
    code, _ = languages.identify(texts)
    return code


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
    """A line such as "We are closed" answers no question, unless it is an approved answer."""
    place = len(turns) - 1
    while turns[place].role != "assistant":
        place -= 1
    while place and turns[place].role == "assistant" and _is_automatic(turns[place].text):
        if turns[place].text in index.answer_vectors:
            break
        turns = [*turns[:place], *turns[place + 1 :]]
        place -= 1
    return turns


def _is_automatic(reply: str) -> bool:
    return not reply.endswith("?") and does("automatic", reply)


def _read_each(index: Index, turns: Turns, is_reply: bool) -> list[_Said]:
    """The messages that have no problem, or else the last."""
    said = [_read_one(index, turn.text, is_reply) for turn in turns[-_MOST_MESSAGES:]]
    return [message for message in said if not message.problem] or said[-1:]


def _read_one(index: Index, text: str, is_reply: bool) -> _Said:
    answered = index.messages.answered
    spelling = index.messages.spelling
    lines = _distinct_sentences(text)
    typed = words(" ".join(lines))
    trusted = typed
    is_answered = " ".join(typed) in answered
    if not (is_answered or spelling.knows(typed)):
        lines = spelling.correct("\n".join(lines)).split("\n")
        corrected = words(" ".join(lines))
        is_answered = " ".join(corrected) in answered
        trusted = list(map(_trusted_word, typed, corrected))
    sentences = [Passage(line) for line in lines]
    if is_answered:
        return _Said(sentences, None, is_answered=True)
    if _is_from_a_machine(sentences):
        return _Said(sentences, "automatic")
    # A code or an address that was asked for is an answer, though it is no word.
    is_an_answer = is_reply and _PASTED_VALUE.search(" ".join(lines))
    is_legible = is_an_answer or spelling.is_legible(trusted, index.overlay.trigrams)
    return _Said(sentences, None if is_legible else "illegible")


def _distinct_sentences(text: str) -> list[str]:
    """At least one, and of a long text only those at its ends."""
    sentences = sentences_by_line(clean(text))
    del sentences[_END_SENTENCES:-_END_SENTENCES]
    distinct = dict.fromkeys(_shortened(normalise(sentence)) for sentence in sentences)
    distinct.pop("", None)
    return list(distinct) or [""]


def _trusted_word(typed: str, corrected: str) -> str:
    """A short run of random letters is often one edit from a word, and a long one hardly ever."""
    return corrected if len(typed) > _SHORT_WORD else typed


def _is_from_a_machine(sentences: Sequence[Passage]) -> bool:
    acts: set[Act] = set()
    for sentence in sentences:
        acts |= sentence.acts
    if "automatic" not in acts or "asks" in acts:
        return False
    # A customer may only be quoting one, or mention a holiday.
    return labels_of(_together(sentences).text).stance == "automatic"


def _substance(said: Sequence[_Said]) -> list[list[Passage]]:
    """The sentences of each message, less pleasantries, unless there is nothing else."""
    if len(said) == 1 and (said[0].is_answered or len(said[0].sentences) == 1):
        return [said[0].sentences]
    messages = []
    for message in said:
        if sentences := list(filter(_has_substance, message.sentences)):
            messages.append(sentences)
    return messages or [said[-1].sentences]


def _has_substance(sentence: Passage) -> bool:
    return "courtesy" not in sentence.acts and bool(words(sentence.text))


def _parts(sentences: Sequence[Passage]) -> list[Passage]:
    """Questions come first. Of a long text's other sentences, those at its ends say most."""
    if len(sentences) == 1:
        return [Passage(clause) for clause in clauses_of(sentences[0].text)[-_MOST_PARTS:]]
    questions = [sentence for sentence in sentences if "asks" in sentence.acts]
    half = _MOST_PARTS // 2
    wanted = [*questions[-_MOST_PARTS:], *sentences[:half], *sentences[-half:]]
    chosen = list(dict.fromkeys(wanted))[:_MOST_PARTS]
    parts = chosen.copy()
    for sentence in chosen:
        parts += map(Passage, clauses_of(sentence.text))
    return parts[:_MOST_PARTS]


def _requests(sentences: Sequence[Passage], parts: Sequence[Passage]) -> list[Passage]:
    """The separate things that a message asks for, if there are several."""
    requests = []
    if len(sentences) == 1:
        requests = [part for part in parts if not part.acts & {"agrees", "courtesy"}]
    if not requests:
        requests = [part for part in parts if "asks" in part.acts]
    return requests[:_MOST_REQUESTS] if len(requests) > 1 else []


def _earlier_question(spelling: Spelling, earlier: Turns) -> str:
    """The latest that names its own subject, so that one follow-up can follow another."""
    asked = [turn.text for turn in earlier if turn.role == "user"][-_EARLIER_QUESTIONS:]
    texts = [read_turn(spelling, text) for text in reversed(asked)]
    for text in texts:
        if "follows_up" not in acts_of(text):
            return text
    return texts[0] if texts else ""


def _together(sentences: Sequence[Passage]) -> Passage:
    if len(sentences) == 1:
        return sentences[0]
    return Passage(_shortened(" ".join(sentence.text for sentence in sentences)))


def _shortened(text: str) -> str:
    if len(text) <= 2 * _END_CHARACTERS:
        return text
    return f"{text[:_END_CHARACTERS]} {text[-_END_CHARACTERS:]}"
