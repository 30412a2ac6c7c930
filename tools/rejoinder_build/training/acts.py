"""Trains the network that `rejoinder.text.acts` runs: `python -m rejoinder_build.training.acts`.

It learns from model-written sentences alone. Labels from a multilingual teacher made it no better.
"""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder.text.acts import ACTS, FILTERS, HIDDEN, TOKEN, WEIGHTS, WINDOW
from rejoinder.text.classifier import keys_of, tokens_of
from rejoinder_build.training.act_examples import ActExample, languages

_EXAMPLES = 600_000
_EPOCHS = 2
_BATCH = 256
_RATE = 0.01
_WARM_UP_SHARE = 0.1
_WEIGHT_DECAY = 0.1
_INITIAL_SCALE = 0.02
_DROPOUT = 0.1
_ROW_DROPOUT = 0.15  # it teaches the network to read words that it knows only in part
_NOISE = 0.5  # the width of the noise on tokens, which makes it robust to rounding the rows

# The table has a row for each common word, and for each common run of letters.
_WORDS = 11_000
_RUNS = 9_000
# A word counts for its runs if it has this many uses, and for no more than that many.
_LEAST_WORD_USES = 8
_MOST_WORD_USES = 60

_ROW_STEP = 1 / 32  # the precision of the stored rows. A coarse one compresses well
# How likely an act must be, where that is not a half. A false "courtesy" or "automatic" leaves a
# question unanswered, and a missed "done" lets a false claim through.
_THRESHOLDS = {"courtesy": 0.9, "automatic": 0.9, "done": 0.25}


class _Batch(NamedTuple):
    tokens: Tensor
    acts: Tensor
    is_known: Tensor  # for each act, whether the example says anything about it


class ActNetwork(nn.Module):
    def __init__(self, keys: int) -> None:
        super().__init__()
        self.rows = nn.Parameter(torch.randn(keys, TOKEN) * _INITIAL_SCALE)
        self.filters = nn.Linear(WINDOW * TOKEN, FILTERS)
        self.hidden = nn.Linear(FILTERS, HIDDEN)
        self.output = nn.Linear(HIDDEN, len(ACTS))

    def forward(self, tokens: Tensor, rows_of: Tensor) -> Tensor:
        """`tokens` are texts of one length, and `rows_of` has each token's rows, then -1."""
        used, places = tokens.unique(return_inverse=True)
        rows = rows_of[used]
        kept = (rows >= 0) & (torch.rand(rows.shape) > _ROW_DROPOUT)
        kept[:, 0] |= (rows[:, 0] >= 0) & (rows[:, 1] < 0)  # a word with no runs keeps its only row
        counts = kept.sum(1)
        vectors = F.embedding_bag(rows[kept], self.rows, counts.cumsum(0) - counts, mode="sum")
        said = F.embedding(places, vectors)
        said = said + (torch.rand_like(said) - 0.5) * _NOISE
        windows = said.unfold(1, WINDOW, 1).transpose(2, 3).flatten(2)
        found = F.dropout(self.filters(windows).max(1).values.relu(), _DROPOUT)
        scores: Tensor = self.output(self.hidden(found).relu())
        return scores


def draw_examples(count: int) -> list[ActExample]:
    chance = random.Random(0)
    known = languages(chance)
    # A language with more seed text has more to teach.
    shares = [sum(map(len, chain(*each.seeds.values()))) for each in known]
    return [each.example() for each in chance.choices(known, shares, k=count)]


def choose_keys(tokens: Counter[str]) -> list[int]:
    """The commonest words, and the runs of letters that most common words share."""
    words: Counter[int] = Counter()
    runs: Counter[int] = Counter()
    for token, count in tokens.items():
        word, *its_runs = keys_of(token)
        words[word] += count
        if count >= _LEAST_WORD_USES:
            runs.update(dict.fromkeys(its_runs, min(count, _MOST_WORD_USES)))
    return sorted({key for key, _ in words.most_common(_WORDS) + runs.most_common(_RUNS)})


def train(examples: Sequence[ActExample]) -> tuple[ActNetwork, list[int]]:
    texts = [tokens_of(example.text) for example in examples]
    counts = Counter(chain(*texts))
    keys = choose_keys(counts)
    rows_of = _rows_of_tokens(list(counts), keys)
    batches = _batches(examples, texts, {token: number for number, token in enumerate(counts)})

    torch.manual_seed(0)
    network = ActNetwork(len(keys))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _RATE, total_steps=_EPOCHS * len(batches), pct_start=_WARM_UP_SHARE
    )
    for _ in range(_EPOCHS):
        for number in torch.randperm(len(batches)).tolist():
            tokens, wanted, known = batches[number]
            scores = network(tokens, rows_of)
            loss = F.binary_cross_entropy_with_logits(scores, wanted, known, reduction="sum")
            optimiser.zero_grad()
            (loss / _BATCH).backward()
            optimiser.step()
            schedule.step()
    return network, keys


def _rows_of_tokens(tokens: Sequence[str], keys: Sequence[int]) -> Tensor:
    """For each token, the row of its word and those of its runs. A missing one is -1."""
    row_of = {key: row for row, key in enumerate(keys)}
    width = max(len(keys_of(token)) for token in tokens)
    table = np.full((len(tokens), width), -1)
    for number, token in enumerate(tokens):
        word, *runs = keys_of(token)
        rows = [row_of.get(word, -1)]
        rows += [row_of[key] for key in runs if key in row_of]
        table[number, : len(rows)] = rows
    return torch.from_numpy(table)


def _batches(
    examples: Sequence[ActExample], texts: Sequence[list[str]], number_of: dict[str, int]
) -> list[_Batch]:
    """The texts of a batch have one length, and so need no padding."""
    by_length: dict[int, list[int]] = {}
    for number, text in enumerate(texts):
        by_length.setdefault(len(text), []).append(number)
    batches = []
    for group in by_length.values():
        for start in range(0, len(group), _BATCH):
            tokens = []
            acts = []
            is_known = []
            for number in group[start : start + _BATCH]:
                tokens.append([number_of[token] for token in texts[number]])
                acts.append([float(act in examples[number].acts) for act in ACTS])
                is_known.append([float(act not in examples[number].unknown) for act in ACTS])
            batches.append(_Batch(torch.tensor(tokens), torch.tensor(acts), torch.tensor(is_known)))
    return batches


@torch.no_grad()
def save(network: ActNetwork, keys: list[int], path: Path) -> None:
    """Stores the network as integers, with `step` the value of one unit after each layer.

    `relu(x + b)` is `max(x, -b) + b`, so each bias becomes a floor and moves on to the next layer.
    """
    rows = (network.rows / _ROW_STEP).round().clamp(-127, 127).to(torch.int8)
    stored = {"keys": np.array(keys, np.uint32), "rows": rows.numpy()}
    step = _ROW_STEP
    floors = torch.zeros(WINDOW * TOKEN, dtype=torch.float64)
    odds = torch.tensor([_THRESHOLDS.get(act, 0.5) for act in ACTS]).logit()
    for name, floor_name, layer, bias in (
        ("filters", "filter_floors", network.filters, network.filters.bias),
        ("hidden", "hidden_floors", network.hidden, network.hidden.bias),
        ("output", "bars", network.output, network.output.bias - odds),
    ):
        unit = float(layer.weight.abs().max()) / 127
        weights = (layer.weight / unit).round().double()
        step *= unit
        floors = (weights @ floors - bias.double() / step).round()
        stored[name] = weights.to(torch.int8).numpy()
        stored[floor_name] = floors.long().numpy()
    stored["filters"] = stored["filters"].T.copy()
    np.savez_compressed(path, allow_pickle=False, **stored)


if __name__ == "__main__":
    save(*train(draw_examples(_EXAMPLES)), WEIGHTS)
