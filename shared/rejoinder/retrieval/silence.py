"""Whether the user has brought up a silenced topic."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from operator import itemgetter

from rejoinder.checkpoints import with_checkpoints
from rejoinder.memo_keys import memo_key
from rejoinder.retrieval.encode import QuestionVectors
from rejoinder.retrieval.index import Index
from rejoinder.text.cleaning import body_of
from rejoinder.text.labels import USUAL_DANGER, labels_of
from rejoinder.text.messages import Turns
from rejoinder.text.normalising import normalise, words
from rejoinder.text.splitting import clauses_of, sentences_by_line
from rejoinder.text.topics import SilencedTopic, Topic

_CLEAR = 0.99  # a chance

# Cosines. A text this near a silenced one silences the call, unless an answer is nearer still.
_NEAR = 0.45
_NEAR_IF_ANSWERED = 0.6
_NEAR_IF_A_CLAUSE = 0.54  # "heard nothing" is vaguer than its sentence, and so near more things
_COPY = 0.95  # whatever answer is nearer

_MOST_READ = 96  # sentences and clauses, which bounds the encoder's work
_REMEMBERED = 4096
_PASSAGE_CHARACTERS, _JOINED_CHARACTERS = 240, 40
_PASSAGE = re.compile(rf".{{1,{_PASSAGE_CHARACTERS}}}(?: |$)|.{{1,{_PASSAGE_CHARACTERS}}}")
# As much as the encoder reads whole: about 25 words, or 40 characters of a text without spaces.
_STRETCH = re.compile(r"(?:\S{1,40}+(?: |$)){1,25}|\S{1,40}")


def silenced_topic(index: Index, turns: Turns, questions: QuestionVectors) -> SilencedTopic | None:
    """A likely topic silences the replies to its message, and a clear one all later ones too."""
    memo, latest = index.silence_memo, None
    for role, run in with_checkpoints(groupby(turns, lambda turn: turn.role)):
        if role == "user":
            texts = tuple(turn.text for turn in run)
            key = memo_key((texts, *map(len, texts)))  # so that the memo holds no text
            if (found := memo.get(key)) is None:
                if len(memo) >= _REMEMBERED:
                    memo.clear()
                found = memo[key] = _topic_in(index, _sentences_in(texts), questions)
            chance, latest = found
            if chance >= _CLEAR:
                break
    return latest


def built_in_topics(texts: Sequence[str]) -> Iterator[tuple[float, Topic]]:
    """Of a customer's messages in a row, each with the chance that its sentence is dangerous."""
    return _dangers_in(_sentences_in(texts))


def _dangers_in(sentences: Sequence[str]) -> Iterator[tuple[float, Topic]]:
    for passage in with_checkpoints(_passages(sentences)):
        labels = labels_of(passage)
        yield from ((labels.danger, topic) for topic in labels.topics)


def _topic_in(
    index: Index, sentences: Sequence[str], questions: QuestionVectors
) -> tuple[float, SilencedTopic | None]:
    allowed = index.manifest.allowed_topics or ()
    least = index.manifest.least_danger or USUAL_DANGER
    found = [each for each in _dangers_in(sentences) if each[0] >= least and each[1] not in allowed]
    chance, topic = max(found, key=itemgetter(0), default=(0, None))
    if chance >= _CLEAR:
        return chance, topic
    if len(index.messages.silenced.rows) and _has_owners_topic(index, sentences, questions):
        return 1, topic or "owner"
    return (0, None) if topic and _is_answered(index, sentences) else (chance, topic)


def _is_answered(index: Index, sentences: Sequence[str]) -> bool:
    """A message that the corpus itself answers is probably harmless."""
    return " ".join(words(" ".join(sentences))) in index.messages.answered


def _sentences_in(texts: Sequence[str]) -> list[str]:
    return [normalise(each) for text in texts for each in sentences_by_line(body_of(text))]


def _passages(sentences: Sequence[str]) -> Iterator[str]:
    """Each sentence alone, since others would water it down. Joining short ones bounds the work."""
    passage = ""
    for stretch in (each for sentence in sentences for each in _PASSAGE.findall(sentence)):
        if passage and len(passage) + len(stretch) > _JOINED_CHARACTERS:
            yield passage
            passage = ""
        passage = f"{passage} {stretch}".strip()
    yield passage


def _has_owners_topic(index: Index, sentences: Sequence[str], questions: QuestionVectors) -> bool:
    """Pleasantries are read too, and a slip both as it was typed and as it is corrected."""
    known, (rows, warning_words) = index.messages, index.messages.silenced
    whole = " ".join(sentences)
    said = words(whole)
    level = _NEAR_IF_ANSWERED if _is_answered(index, sentences) else _NEAR
    if not known.spelling.knows(said):
        sentences = [*sentences, *known.spelling.correct("\n".join(sentences)).split("\n")]

    def is_near(text: str) -> bool:
        near = float(questions(text).cosines(rows).max())
        least = level if text == whole or text in sentences else max(level, _NEAR_IF_A_CLAUSE)
        return near >= least and near >= min(questions.scan(questions(text)).top(), _COPY)

    pieces = islice(_pieces(sentences, warning_words), _MOST_READ)
    return is_near(whole) or any(is_near(piece) for piece in pieces if piece != whole)


def _pieces(sentences: Sequence[str], warning_words: Mapping[str, int]) -> Iterator[str]:
    """Each sentence and its clauses. Those with a word near a silenced topic come first."""

    def nearness(text: str) -> int:
        return max((warning_words[word] for word in warning_words.keys() & words(text)), default=0)

    stretches = [each.rstrip() for sentence in sentences for each in _STRETCH.findall(sentence)]
    if len(stretches) > 1:
        stretches = sorted(dict.fromkeys(stretches), key=nearness, reverse=True)
    for stretch in stretches:
        yield stretch
        yield from clauses_of(stretch, without_joints=True)
