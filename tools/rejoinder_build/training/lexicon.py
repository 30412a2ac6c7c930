"""Where a network's tokens and their frozen embeddings come from."""

from abc import ABC, abstractmethod
from itertools import chain

import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder.text.normalising import normalise
from rejoinder.text.tokens import Tokens
from rejoinder_build.training.neighbours import nearest
from rejoinder_build.vocabulary import Codes, frequent_words

TABLE_STEP = 1 / 16  # embeddings are multiples of this, so that they are served as int8 unchanged
_EVERYDAY_WORDS = 8000


class Lexicon(ABC):
    def __init__(self, tokenizer: bytes, vocabulary: int, languages: Codes) -> None:
        self.tokenizer = tokenizer
        self.vocabulary = vocabulary
        self._tokens = Tokens(tokenizer)
        self._languages = languages

    @abstractmethod
    def embeddings(self) -> Tensor:
        """A row for each token, centred."""

    def token_features(self, used: Tensor) -> Tensor:
        """The inputs from which a table is fitted. They are most exact for the `used` tokens."""
        embeddings = self.embeddings()
        return embeddings / embeddings.std()

    def tokenize(self, text: str) -> list[int]:
        return self._tokens(normalise(text))

    def everyday_tokens(self) -> list[int]:
        """The tokens of the language's common words, commonest first."""
        listed = frequent_words(self._languages, _EVERYDAY_WORDS)
        tokens = dict.fromkeys(chain.from_iterable(map(self.tokenize, listed)))
        return list(tokens or range(self.vocabulary))

    def table(self, most_width: int) -> Tensor:
        """The embeddings on their principal axes."""
        table = self.embeddings()
        axes = torch.linalg.eigh(table.T @ table).eigenvectors.flip(1)[:, :most_width]
        return on_int8_steps(table @ axes)


def similar_tokens(lexicon: Lexicon, tokens: list[int], count: int) -> dict[int, list[int]]:
    """For each of these tokens, the `count` others whose embeddings are nearest to its own."""
    if not tokens:
        return {}
    unit = F.normalize(lexicon.embeddings(), dim=-1)
    _, rows = nearest(unit[tokens], unit, count + 1)
    return dict(zip(tokens, rows[:, 1:].tolist(), strict=True))


def ridge(inputs: Tensor, targets: Tensor, penalty: float = 1.0) -> Tensor:
    """The linear map that best takes `inputs` to `targets`."""
    squares = inputs.T @ inputs + penalty * torch.eye(inputs.shape[1])
    solution: Tensor = torch.linalg.solve(squares, inputs.T @ targets)
    return solution


def on_int8_steps(table: Tensor) -> Tensor:
    return (table / table.std() / TABLE_STEP).round().clamp(-127, 127) * TABLE_STEP
