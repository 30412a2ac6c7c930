"""Token embeddings that are fitted to a corpus, so that a text's bag is near its meaning.

A bag of these ranks replies clearly better than a bag of the base model's own embeddings.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from rejoinder_build.progress import track
from rejoinder_build.training.base_model import BaseModel
from rejoinder_build.training.lexicon import on_int8_steps, ridge
from rejoinder_build.training.loop import shuffled_batches
from rejoinder_build.training.networks import rarity
from rejoinder_build.training.ragged import Ragged

_WORD_WEIGHT = 0.55  # of an everyday word beside a text, in fitting a linear map
# Before that map is fitted to many turns, common tokens are weighted down. See `rarity`.
_COMMON_TOKEN_SHARE = 1e-3
_RARITY_EXPONENT = 0.7
_RATE = 0.03
_ADAM_EPSILON = 1e-5
_BATCH = 2048
_TURNS_PER_STEP = 200  # with that batch, this makes about ten passes


def map_table(base: BaseModel, texts: Ragged, meanings: Tensor, log_weights: Tensor) -> Tensor:
    """A table for a few texts, by one linear map from the tokens' features.

    The map is also fitted to everyday words, each alone, so that it suits other topics too.
    """
    used = texts.ids.unique()
    features = base.token_features(used)
    words = torch.tensor(base.everyday_tokens())
    bags = _sums(features * log_weights.exp()[:, None], texts)
    inputs = _texts_and_words(bags, features[words])
    targets = _texts_and_words(meanings - meanings.mean(0), base.alone(used)[words])
    return on_int8_steps(features @ ridge(inputs, targets))


def _texts_and_words(texts: Tensor, words: Tensor) -> Tensor:
    return torch.cat([F.normalize(texts, dim=-1), _WORD_WEIGHT * F.normalize(words, dim=-1)])


def fit_table(
    features: Tensor, turns: Ragged, meanings: Tensor, width: int
) -> tuple[Tensor, Tensor]:
    """A table for many turns, by gradient descent, and each token's log-weight in a bag."""
    axes = torch.linalg.eigh(meanings.T @ meanings).eigenvectors[:, -width:]
    targets = F.normalize(meanings @ axes, dim=-1)

    # It starts from a linear map, which also places the tokens that the corpus never uses.
    log_weights = _RARITY_EXPONENT * rarity(turns.counts(len(features)), _COMMON_TOKEN_SHARE)
    features = features * log_weights.exp()[:, None]
    bags = F.normalize(_sums(features, turns), dim=-1)
    table = features @ ridge(bags, targets)

    table = (table / table.std()).requires_grad_()
    optimiser = torch.optim.Adam([table], _RATE, eps=_ADAM_EPSILON, fused=True)
    batches = shuffled_batches(torch.arange(len(targets)), _BATCH, len(targets) // _TURNS_PER_STEP)
    for rows in track(batches, "Fitting the token table"):
        optimiser.zero_grad()
        loss = -F.cosine_similarity(_sums(table, turns.take(rows)), targets[rows]).mean()
        loss.backward()
        optimiser.step()

    # A token that adds little meaning still matters to the GRU, so its length becomes its weight.
    lengths = table.detach().norm(dim=1)
    return on_int8_steps(table.detach() / lengths[:, None]), (lengths / lengths.median()).log()


def _sums(table: Tensor, turns: Ragged) -> Tensor:
    starts = turns.lengths.cumsum(0) - turns.lengths
    return F.embedding_bag(turns.ids[turns.mask()], table, starts, mode="sum")
