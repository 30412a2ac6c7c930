"""What a release knows about customers' messages, apart from its encoders. It is one blob."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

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
    answered: Fingerprints = field(default_factory=Fingerprints.of)  # by the corpus, word for word
    silenced: SilencedTopics = field(default_factory=lambda: SilencedTopics(stack([])))
    conditions: AnswerConditions = field(default_factory=AnswerConditions)
    languages: Languages = field(default_factory=Languages)

    @classmethod
    def from_blob(cls, blob: bytes) -> Self:
        """An array that an older format lacks is empty."""
        stored = unpack(blob)

        def array(name: str, kind: Any = np.uint8) -> NDArray[Any]:
            return stored.get(name, np.empty(0, kind))

        def lines(name: str) -> list[str]:
            return array(name).tobytes().decode().splitlines()

        words, warnings = lines("words"), array("word_warnings")
        costs = dict(zip(words, array("word_costs").tolist(), strict=True))
        warning_words = {words[row]: warnings.item(row) for row in np.flatnonzero(warnings)}
        rare_words = Fingerprints(array("rare_words", np.uint32))
        return cls(
            Spelling(frozenset(lines("spellings")), costs, rare_words),
            Fingerprints(array("answered")),
            SilencedTopics(array("silenced"), warning_words),
            AnswerConditions.model_validate_json(array("conditions").tobytes() or "{}"),
            Languages(lines("languages"), lines("language_keys"), array("language_costs")),
        )

    def to_blob(self) -> bytes:
        spelling, (rows, warnings), languages = self.spelling, self.silenced, self.languages
        words = sorted(spelling.costs)
        texts = {
            "spellings": sorted(spelling.trigrams),
            "words": words,
            "conditions": [self.conditions.model_dump_json(exclude_defaults=True)],
            "languages": languages.codes,
            "language_keys": [*languages.rows],
        }
        return pack(
            **{name: as_lines(map(str.encode, lines)) for name, lines in texts.items()},
            answered=self.answered.hashes,
            silenced=rows,
            rare_words=spelling.rare_words.hashes,
            word_costs=np.array([spelling.costs[word] for word in words], np.uint8),
            word_warnings=np.array([warnings.get(word, 0) for word in words], np.uint8),
            language_costs=languages.costs,
        )
