"""`--word-vectors`: whole words and their vectors, from a GloVe or word2vec text file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer
from torch import Tensor

from rejoinder.errors import InputError
from rejoinder.text.normalising import normalise
from rejoinder_build.corpus import FileLine
from rejoinder_build.readers.files import InputFile
from rejoinder_build.training.lexicon import Lexicon
from rejoinder_build.vocabulary import Codes

_MAX_WORDS = 30_000  # an edge holds the whole table
_UNKNOWN = "[UNK]"
# A word that the file lacks gets a random vector of its own, if the corpus has it this often.
_WORTH_A_VECTOR = 5


class WordVectors(Lexicon):
    """The corpus's words, commonest first, and then the file's, as far as there is room."""

    def __init__(self, path: Path, texts: Iterable[str], languages: Codes) -> None:
        counts = Counter(chain.from_iterable(map(_split, texts)))
        vectors: dict[str, Tensor] = {}
        for word, numbers, source in _rows(InputFile(path)):
            wanted = word in counts or (len(vectors) < _MAX_WORDS and _split(word) == [word])
            if wanted and word not in vectors:
                vectors[word] = _vector(numbers, source)
        if not counts.keys() & vectors.keys():
            raise InputError(f"{path}: none of the corpus's words has a vector here")

        used = [
            word
            for word, count in counts.most_common()
            if word in vectors or count >= _WORTH_A_VECTOR
        ]
        words = list(dict.fromkeys([_UNKNOWN, *used, *vectors]))[:_MAX_WORDS]
        known = torch.stack(list(vectors.values()))
        mean = known.mean(0)
        self._table = torch.randn(len(words), len(mean)) * known.std()
        for row, word in enumerate(words):
            if word in vectors:
                self._table[row] = vectors[word] - mean
        super().__init__(_tokenizer(words).to_str().encode(), len(words), languages)

    def embeddings(self) -> Tensor:
        return self._table


def _tokenizer(words: list[str]) -> Tokenizer:
    tokenizer = Tokenizer(WordLevel({word: row for row, word in enumerate(words)}, _UNKNOWN))
    # This one puts spaces around Chinese characters.
    tokenizer.normalizer = BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = BertPreTokenizer()
    return tokenizer


_SPLITTER = _tokenizer([_UNKNOWN])


def _split(text: str) -> list[str]:
    spaced = _SPLITTER.normalizer.normalize_str(normalise(text))
    return [word for word, _ in _SPLITTER.pre_tokenizer.pre_tokenize_str(spaced)]


def _rows(file: InputFile) -> Iterator[tuple[str, list[str], FileLine]]:
    width = 0
    for line, source in file.lines():
        cells = line.replace("\t", " ").strip(" ").split(" ")
        if not width and len(cells) == 2 and all(map(str.isdecimal, cells)):
            width = int(cells[1])  # word2vec's header: the count of words, and the width
            continue
        width = width or len(cells) - 1
        if len(cells) <= width or width < 2:
            raise InputError(f"{source}: expected a word and its numbers, as many on every line")
        # Counted from the right, since a few of GloVe's words have spaces in them.
        yield normalise(" ".join(cells[:-width])), cells[-width:], source


def _vector(numbers: list[str], source: FileLine) -> Tensor:
    try:
        return torch.from_numpy(np.asarray_chkfinite(numbers, np.float32))
    except ValueError as error:
        raise InputError(f"{source}: expected numbers after the word ({error})") from error
