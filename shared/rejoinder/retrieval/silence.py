"""Whether the customer has brought up a silenced topic, which is left to a person.

A network recognises the built-in topics. The owner's are recognised by their examples.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from operator import attrgetter

from rejoinder.checkpoints import with_checkpoints
from rejoinder.memos import memo_key
from rejoinder.retrieval.encode import QuestionVectors
from rejoinder.retrieval.index import Index
from rejoinder.text.cleaning import body_of
from rejoinder.text.labels import USUAL_DANGER, labels_of
from rejoinder.text.messages import Turns
from rejoinder.text.normalising import normalise, words
from rejoinder.text.splitting import clauses_of, sentences_by_line
from rejoinder.text.topics import SilencedTopic, Topic

_CLEAR = 0.99  # from this chance, a topic silences the rest of the conversation too

# Cosines. A text this near a silenced one silences the call, unless an answer is nearer still.
_NEAR = 0.45
_NEAR_IF_ANSWERED = 0.6
_NEAR_IF_A_CLAUSE = 0.54  # "heard nothing" is vaguer than its sentence, and so near more things
_COPY = 0.95  # this near, it silences the call even if an answer is nearer

_MOST_READ = 96  # sentences and clauses, which bounds the encoder's work
_PASSAGE_CHARACTERS = 240  # the most that the network reads at a time
_JOINED_CHARACTERS = 40  # shorter sentences are read together
_PASSAGE = re.compile(rf".{{1,{_PASSAGE_CHARACTERS}}}(?: |$)|.{{1,{_PASSAGE_CHARACTERS}}}")
# As much as the encoder reads whole: about 25 words, or 40 characters of a text without spaces.
_STRETCH = re.compile(r"(?:\S{1,40}+(?: |$)){1,25}|\S{1,40}")


def silenced_topic(index: Index, turns: Turns, questions: QuestionVectors) -> SilencedTopic | None:
    """A likely topic silences the replies to its message, and a clear one all later ones too."""
    memo = index.silence_memo
    topic = None
    for role, run in with_checkpoints(groupby(turns, attrgetter("role"))):
        if role != "user":
            continue
        texts = [turn.text for turn in run]
        lengths = map(len, texts)
        key = memo_key((*texts, *lengths))
        chance, topic = memo.get(key) or memo.keep(key, _topic_in(index, texts, questions))
        if chance >= _CLEAR:
            break
    return topic


def built_in_topics(texts: Sequence[str]) -> Iterator[tuple[float, Topic]]:
    """The topics of a customer's messages, each with the chance that its sentence is dangerous."""
    return _dangers_in(_sentences_in(texts))


def _dangers_in(sentences: Sequence[str]) -> Iterator[tuple[float, Topic]]:
    for passage in with_checkpoints(_passages(sentences)):
        labels = labels_of(passage)
        for topic in labels.topics:
            yield labels.danger, topic


def _topic_in(
    index: Index, texts: Sequence[str], questions: QuestionVectors
) -> tuple[float, SilencedTopic | None]:
    sentences = _sentences_in(texts)
    chance, topic = _worst_danger(index, sentences)
    if chance >= _CLEAR:
        return chance, topic
    if len(index.messages.silenced.rows) and _has_owners_topic(index, sentences, questions):
        return 1, topic or "owner"
    if topic and _is_answered(index, sentences):
        return 0, None
    return chance, topic


def _worst_danger(index: Index, sentences: Sequence[str]) -> tuple[float, Topic | None]:
    allowed = index.manifest.allowed_topics or ()
    least = index.manifest.least_danger or USUAL_DANGER
    worst: tuple[float, Topic | None] = 0, None
    for chance, topic in _dangers_in(sentences):
        if chance >= least and chance > worst[0] and topic not in allowed:
            worst = chance, topic
    return worst


def _is_answered(index: Index, sentences: Sequence[str]) -> bool:
    """A message that the corpus itself answers is probably harmless."""
    return " ".join(words(" ".join(sentences))) in index.messages.answered


def _sentences_in(texts: Sequence[str]) -> list[str]:
    sentences: list[str] = []
    for text in texts:
        sentences += map(normalise, sentences_by_line(body_of(text)))
    return sentences


def _passages(sentences: Sequence[str]) -> Iterator[str]:
    """Each sentence alone, since others would water it down. Joining short ones bounds the work."""
    passage = ""
    for stretch in chain.from_iterable(map(_PASSAGE.findall, sentences)):
        if passage and len(passage) + len(stretch) > _JOINED_CHARACTERS:
            yield passage
            passage = ""
        passage = f"{passage} {stretch}".strip()
    yield passage


def _has_owners_topic(index: Index, sentences: Sequence[str], questions: QuestionVectors) -> bool:
    """Pleasantries are read too, and a slip both as it was typed and as it is corrected."""
    spelling = index.messages.spelling
    rows, warning_words = index.messages.silenced
    whole = " ".join(sentences)
    level = _NEAR_IF_ANSWERED if _is_answered(index, sentences) else _NEAR
    if not spelling.knows(words(whole)):
        corrected = spelling.correct("\n".join(sentences))
        sentences = [*sentences, *corrected.split("\n")]

    def is_near(text: str) -> bool:
        near = float(questions(text).cosines(rows).max())
        is_clause = text != whole and text not in sentences
        if near < level or (is_clause and near < _NEAR_IF_A_CLAUSE):
            return False
        nearest_answer = questions.scan(questions(text)).top()
        return near >= min(nearest_answer, _COPY)

    pieces = islice(_pieces(sentences, warning_words), _MOST_READ)
    return is_near(whole) or any(is_near(piece) for piece in pieces if piece != whole)


def _pieces(sentences: Sequence[str], warning_words: Mapping[str, int]) -> Iterator[str]:
    """Each sentence and its clauses. Those with a word near a silenced topic come first."""

    def nearness(text: str) -> int:
        return max((warning_words[word] for word in warning_words.keys() & words(text)), default=0)

    found = chain.from_iterable(map(_STRETCH.findall, sentences))
    stretches = [stretch.rstrip() for stretch in found]
    if len(stretches) > 1:
        stretches = sorted(dict.fromkeys(stretches), key=nearness, reverse=True)
    for stretch in stretches:
        yield stretch
        yield from clauses_of(stretch, without_joints=True)
