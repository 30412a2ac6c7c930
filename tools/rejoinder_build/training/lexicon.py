"""Where a network's tokens and their frozen embeddings come from."""

from abc import ABC, abstractmethod

import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder.text.normalising import normalise
from rejoinder.text.tokens import Tokens
from rejoinder_build.vocabulary import Codes, frequent_words

TABLE_STEP = 1 / 16  # embeddings are multiples of this, so that they are served as int8 unchanged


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
        """What is known of each token, for a table to be fitted from. `used` ones matter most."""
        embeddings = self.embeddings()
        return embeddings / embeddings.std()

    def tokenize(self, text: str) -> list[int]:
        return self._tokens(normalise(text))

    def everyday_tokens(self) -> list[int]:
        """Those of the language's common words, commonest first."""
        listed = frequent_words(self._languages, 8000)
        tokens = dict.fromkeys(token for word in listed for token in self.tokenize(word))
        return list(tokens or range(self.vocabulary))

    def table(self, width: int) -> tuple[Tensor, Tensor]:
        """The embeddings on their `width` principal axes, and those axes."""
        table = self.embeddings()
        axes = torch.linalg.eigh(table.T @ table).eigenvectors.flip(1)[:, :width]
        missing = (0, width - axes.shape[1])
        return F.pad(on_int8_steps(table @ axes), missing), F.pad(axes, missing)


def ridge(inputs: Tensor, targets: Tensor, penalty: float = 1.0) -> Tensor:
    """The linear map that best takes `inputs` to `targets`."""
    squares = inputs.T @ inputs + penalty * torch.eye(inputs.shape[1])
    solution: Tensor = torch.linalg.solve(squares, inputs.T @ targets)
    return solution


def on_int8_steps(table: Tensor) -> Tensor:
    return (table / table.std() / TABLE_STEP).round().clamp(-127, 127) * TABLE_STEP
