"""Stage 1: what the user's message says, and whether it can be read at all."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from rejoinder.errors import InputError
from rejoinder.release.input_filter import InputFilter
from rejoinder.retrieval.index import Index
from rejoinder.text.cleaning import clean
from rejoinder.text.courtesy import after_salutation, is_aside, is_courtesy
from rejoinder.text.messages import Turns
from rejoinder.text.normalising import closing_question, normalise, words
from rejoinder.text.splitting import clauses_of, is_question, sentences_of
from rejoinder.text.stance import points_back

_MOST_PARTS = 6
_END_CHARACTERS = 600  # of each end of a long text, which is more than an encoder reads
_END_SENTENCES = 20  # at each end of a long text, where its questions and pleasantries are
_LONGEST_FOLLOW_UP = 12  # words


class Message(NamedTuple):
    """The user's messages since the assistant's last turn. Its texts are normalised."""

    text: str  # all of them together, cleaned and corrected, and without pleasantries
    is_legible: bool
    is_answered: bool  # the corpus has this very message, with a reply
    # A few sentences and clauses that may each be answered alone. A simple message has none.
    parts: tuple[str, ...] = ()
    sentences: tuple[str, ...] = ()  # every one
    # Where there are several messages: the last, and those before it.
    latest: str = ""
    unanswered: str = ""
    follows: str = ""  # for the FAQ: the user's earlier question, where this one may lean on it
    replies_to: str = ""  # the assistant's last turn, as it was sent

    def readings(self, is_long: bool) -> list[str]:
        """The message, and after it a long one's closing question."""
        closing = closing_question(self.text) if is_long else self.text
        return [self.text] if closing == self.text else [self.text, closing]


def read_turn(known: InputFilter, text: str) -> str:
    """One turn of the user's: cleaned, normalised and corrected, as far as an encoder reads it."""
    normalised, speller = normalise(clean(text)), known.speller
    if speller.costs:
        normalised = _shortened(normalised)
    return normalised if speller.knows(words(normalised)) else speller.correct(normalised)


def message_start(turns: Turns) -> int:
    """The place of the last turn, or of the first of the user's turns that run up to it."""
    start = len(turns) - 1
    while start and turns[start][0] == turns[start - 1][0] == "user":
        start -= 1
    return start


def read(index: Index, turns: Turns) -> Message:
    if not turns:
        raise InputError("messages has no user or assistant message")
    known, (role, last, *_) = index.input_filter, turns[-1]
    if role != "user" or index.manifest.thresholds.parts is None:
        text = normalise(clean(last) if role == "user" else last)
        said = words(text)
        is_answered = known.is_answered(said)
        return Message(text, is_answered or _is_legible(index, said), is_answered)

    start = message_start(turns)
    messages = _substance(known, [clean(turn.text) for turn in turns[start:]])
    typed = _together(messages)
    said = words(typed)
    is_answered = known.is_answered(said)
    is_legible = is_answered or _is_legible(index, said)
    text = typed
    if not is_answered and (len(typed) > _END_CHARACTERS or not known.speller.knows(said)):
        messages = _corrected(known, messages)
        text = _together(messages)
        corrected = words(text)
        is_answered = known.is_answered(corrected)
        is_legible = is_legible or is_answered or _is_legible(index, _trusted(said, corrected))

    asked = sentences = tuple(dict.fromkeys(chain(*messages)))
    if len(sentences) > 1 and not is_answered:
        asides = set(filter(is_aside, _ends(sentences)))
        if 0 < len(asides) < len(sentences):
            asked = tuple(each for each in sentences if each not in asides)
            messages = [kept for m in messages if (kept := [s for s in m if s not in asides])]
            text = _together(messages)
    latest = _together(messages[-1:]) if len(messages) > 1 else ""
    earlier = turns[:start]
    may_follow_up = index.has_faq and earlier and len(said) <= _LONGEST_FOLLOW_UP
    return Message(
        text,
        is_legible,
        is_answered,
        _parts(asked),
        sentences,
        latest,
        _together(messages[:-1]) if latest else "",
        _earlier_question(known, earlier) if may_follow_up and _leans_on_earlier(text) else "",
        earlier[-1][1] if earlier else "",
    )


def _substance(known: InputFilter, texts: list[str]) -> list[list[str]]:
    """The sentences of each message, less pleasantries, unless there is nothing else."""
    typed = [*map(sentences_of, texts)]
    if len(typed) == 1 and len(typed[0]) < 2:
        return [[normalise(texts[0])]]
    is_one_short = len(texts) == 1 and len(texts[0]) <= _END_CHARACTERS
    if is_one_short and known.is_answered(words(normalise(texts[0]))):
        return [list(filter(None, map(normalise, typed[0])))]
    pleasantries = set(filter(_is_pleasantry, _ends([each for m in typed for each in m])))
    said = ((each for each in dict.fromkeys(m) if each not in pleasantries) for m in typed)
    messages = [kept for message in said if (kept := list(filter(None, map(normalise, message))))]
    return messages or [[normalise(texts[-1])]]


def _together(messages: list[list[str]]) -> str:
    return _shortened(" ".join(map(" ".join, messages)))


def _shortened(text: str) -> str:
    if len(text) <= 2 * _END_CHARACTERS:
        return text
    return f"{text[:_END_CHARACTERS]} {text[-_END_CHARACTERS:]}"


def _ends(sentences: Sequence[str]) -> list[str]:
    return [*sentences[:_END_SENTENCES], *sentences[_END_SENTENCES:][-_END_SENTENCES:]]


def _is_pleasantry(sentence: str) -> bool:
    """Bare punctuation counts too: "???" after a question is a nudge."""
    rest = after_salutation(sentence)
    return is_courtesy(rest) or not any(map(str.isalnum, rest))


def _corrected(known: InputFilter, messages: list[list[str]]) -> list[list[str]]:
    """In one go, so that the speller's bound on its work holds for all of them together."""
    joined = known.speller.correct("\r".join(map("\n".join, messages)))
    return [message.split("\n") for message in joined.split("\r")]


def _trusted(typed: list[str], corrected: list[str]) -> list[str]:
    """A short run of random letters is often one edit from a word, and a long one hardly ever."""
    return [new if len(old) > 4 else old for old, new in zip(typed, corrected, strict=False)]


def _is_legible(index: Index, said: list[str]) -> bool:
    share = index.manifest.thresholds.legible_share
    return index.input_filter.is_legible(said, index.overlay.trigrams, share)


def _parts(sentences: Sequence[str]) -> tuple[str, ...]:
    """Questions come first. Of a long text's other sentences, those at its ends say most."""
    if len(sentences) == 1:
        return tuple(clauses_of(_shortened(sentences[0]))[-_MOST_PARTS:])
    sentences = list(map(_shortened, _ends(sentences)))
    questions = [sentence for sentence in sentences if is_question(sentence)][-_MOST_PARTS:]
    half = _MOST_PARTS // 2
    chosen = list(dict.fromkeys([*questions, *sentences[:half], *sentences[-half:]]))
    chosen += [clause for sentence in chosen[:_MOST_PARTS] for clause in clauses_of(sentence)]
    return tuple(dict.fromkeys(chosen))[:_MOST_PARTS]


def _leans_on_earlier(text: str) -> bool:
    return points_back(text) and is_question(text)


def _earlier_question(known: InputFilter, earlier: Turns) -> str:
    """The latest that names its own subject, so that one follow-up can follow another."""
    asked = [turn.text for turn in earlier if turn.role == "user"][-3:]
    texts = [read_turn(known, text) for text in reversed(asked)]
    return next((text for text in texts if not _leans_on_earlier(text)), texts[0] if texts else "")
