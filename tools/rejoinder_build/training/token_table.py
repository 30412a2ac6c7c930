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

_WORD_WEIGHT = 0.55


def map_table(base: BaseModel, texts: Ragged, meanings: Tensor, log_weights: Tensor) -> Tensor:
    """For a few texts, one linear map. Everyday words, each alone, keep it true to other topics."""
    used = texts.ids.unique()
    features, words = base.token_features(used), torch.tensor(base.everyday_tokens())
    bags = _sums(features * log_weights.exp()[:, None], texts)
    inputs, targets = (
        torch.cat([F.normalize(of_texts, dim=-1), _WORD_WEIGHT * F.normalize(of_words, dim=-1)])
        for of_texts, of_words in (
            (bags, features[words]),
            (meanings - meanings.mean(0), base.alone(used)[words]),
        )
    )
    return on_int8_steps(features @ ridge(inputs, targets))


def fit_table(
    features: Tensor, turns: Ragged, meanings: Tensor, width: int
) -> tuple[Tensor, Tensor]:
    """For many turns. Returns the table, and each token's log-weight in a bag."""
    axes = torch.linalg.eigh(meanings.T @ meanings).eigenvectors[:, -width:]
    targets = F.normalize(meanings @ axes, dim=-1)

    # One linear map first, which also places the tokens that the corpus never uses.
    features = features * (0.7 * rarity(turns.counts(len(features)), 1e-3)).exp()[:, None]
    bags = F.normalize(_sums(features, turns), dim=-1)
    table = features @ ridge(bags, targets)

    table = (table / table.std()).requires_grad_()
    optimiser = torch.optim.Adam([table], 0.03, eps=1e-5, fused=True)
    batches = shuffled_batches(torch.arange(len(targets)), 2048, len(targets) // 200)
    for rows in track(batches, "Fitting the token table"):
        optimiser.zero_grad()
        (-F.cosine_similarity(_sums(table, turns.take(rows)), targets[rows]).mean()).backward()
        optimiser.step()

    # A token that adds little meaning still matters to the GRU, so its length becomes its weight.
    lengths = table.detach().norm(dim=1)
    return on_int8_steps(table.detach() / lengths[:, None]), (lengths / lengths.median()).log()


def _sums(table: Tensor, turns: Ragged) -> Tensor:
    starts = turns.lengths.cumsum(0) - turns.lengths
    return F.embedding_bag(turns.ids[turns.mask()], table, starts, mode="sum")
