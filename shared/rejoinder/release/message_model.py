"""What a release knows about customers' messages, apart from its encoders. It is one blob."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rejoinder.older.blobs import upgraded_message_model
from rejoinder.release.answer_conditions import AnswerConditions
from rejoinder.release.packing import as_lines, pack, unpack
from rejoinder.text.fingerprints import Fingerprints
from rejoinder.text.languages import Languages
from rejoinder.text.spelling import Spelling
from rejoinder.vectors import Int8s, stack


class SilencedTopics(NamedTuple):
    rows: Int8s  # question vectors of the messages that must get no suggestion
    # The words nearest to those, each with its cosine in hundredths. They say which sentences of
    # a long text to read.
    warning_words: Mapping[str, int] = {}


@dataclass(frozen=True)
class MessageModel:
    spelling: Spelling
    # The messages that the corpus answers, word for word.
    answered: Fingerprints = field(default_factory=Fingerprints.of)
    silenced: SilencedTopics = field(default_factory=lambda: SilencedTopics(stack([])))
    conditions: AnswerConditions = field(default_factory=AnswerConditions)
    languages: Languages = field(default_factory=Languages)

    @classmethod
    def from_blob(cls, blob: bytes) -> Self:
        arrays = upgraded_message_model(unpack(blob))
        words = _unpacked_texts(arrays["words"])
        costs = dict(zip(words, arrays["word_costs"].tolist(), strict=True))
        warnings = arrays["word_warnings"]
        warning_words = {words[row]: warnings.item(row) for row in np.flatnonzero(warnings)}
        trigrams = frozenset(_unpacked_texts(arrays["spellings"]))
        return cls(
            spelling=Spelling(trigrams, costs, Fingerprints(arrays["rare_words"])),
            answered=Fingerprints(arrays["answered"]),
            silenced=SilencedTopics(arrays["silenced"], warning_words),
            conditions=AnswerConditions.model_validate_json(arrays["conditions"].tobytes()),
            languages=Languages(
                _unpacked_texts(arrays["languages"]),
                _unpacked_texts(arrays["language_keys"]),
                arrays["language_costs"],
            ),
        )

    def to_blob(self) -> bytes:
        words = sorted(self.spelling.costs)
        costs = [self.spelling.costs[word] for word in words]
        warnings = [self.silenced.warning_words.get(word, 0) for word in words]
        return pack(
            spellings=_packed_texts(sorted(self.spelling.trigrams)),
            words=_packed_texts(words),
            word_costs=np.array(costs, np.uint8),
            word_warnings=np.array(warnings, np.uint8),
            rare_words=self.spelling.rare_words.hashes,
            answered=self.answered.hashes,
            silenced=self.silenced.rows,
            conditions=_packed_texts([self.conditions.model_dump_json(exclude_defaults=True)]),
            languages=_packed_texts(self.languages.codes),
            language_keys=_packed_texts(self.languages.rows),
            language_costs=self.languages.costs,
        )


def _packed_texts(texts: Iterable[str]) -> NDArray[np.uint8]:
    return as_lines(text.encode() for text in texts)


def _unpacked_texts(array: NDArray[np.uint8]) -> list[str]:
    return array.tobytes().decode().splitlines()
