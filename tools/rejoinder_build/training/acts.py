"""Train the network that `rejoinder.text.acts` runs: `python -m rejoinder_build.training.acts`."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder.text.acts import ACTS, FILTERS, HIDDEN, TOKEN, WEIGHTS, WINDOW
from rejoinder.text.classifier import keys_of, tokens_of
from rejoinder_build.training.act_examples import ActExample, languages

_EXAMPLES, _EPOCHS, _BATCH = 600_000, 2, 256
_WORDS, _RUNS = 11_000, 9_000
_ROW_STEP = 1 / 32  # of the stored rows; a coarse one compresses well
# How likely an act must be. A false courtesy loses a question, and a missed "done" tells a lie.
_SURE = {"courtesy": 0.9, "automatic": 0.9, "done": 0.25}


class ActNetwork(nn.Module):
    def __init__(self, keys: int) -> None:
        super().__init__()
        self.rows = nn.Parameter(torch.randn(keys, TOKEN) * 0.02)
        self.filters = nn.Linear(WINDOW * TOKEN, FILTERS)
        self.hidden = nn.Linear(FILTERS, HIDDEN)
        self.output = nn.Linear(HIDDEN, len(ACTS))

    def forward(self, tokens: Tensor, rows_of: Tensor) -> Tensor:
        """`tokens` are texts of one length, and `rows_of` has each token's rows, then -1."""
        used, places = tokens.unique(return_inverse=True)
        rows = rows_of[used]
        # Dropping rows teaches it to read words that it knows only in part.
        kept = (rows >= 0) & (torch.rand(rows.shape) > 0.15)
        kept[:, 0] |= (rows[:, 0] >= 0) & (rows[:, 1] < 0)
        counts = kept.sum(1)
        vectors = F.embedding_bag(rows[kept], self.rows, counts.cumsum(0) - counts, mode="sum")
        said = F.embedding(places, vectors)
        # Noise, so that rounding the rows changes little.
        said = said + (torch.rand_like(said) - 0.5) * 0.5
        windows = said.unfold(1, WINDOW, 1).transpose(2, 3).flatten(2)
        found = F.dropout(self.filters(windows).max(1).values.relu(), 0.1)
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
        if count >= 8:
            runs.update(dict.fromkeys(its_runs, min(count, 60)))
    return sorted({key for key, _ in words.most_common(_WORDS) + runs.most_common(_RUNS)})


def train(examples: Sequence[ActExample]) -> tuple[ActNetwork, list[int]]:
    texts = [tokens_of(example.text) for example in examples]
    counts = Counter(chain(*texts))
    keys = choose_keys(counts)
    row_of = {key: row for row, key in enumerate(keys)}
    table = np.full((len(counts), max(map(len, map(keys_of, counts)))), -1)
    for number, token in enumerate(counts):
        word, *runs = keys_of(token)
        rows = [row_of.get(word, -1), *(row_of[key] for key in runs if key in row_of)]
        table[number, : len(rows)] = rows
    rows_of = torch.from_numpy(table)
    batches = _batches(examples, texts, {token: number for number, token in enumerate(counts)})

    torch.manual_seed(0)
    network = ActNetwork(len(keys))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 0.01, total_steps=_EPOCHS * len(batches), pct_start=0.1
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


def _batches(
    examples: Sequence[ActExample], texts: Sequence[list[str]], number_of: dict[str, int]
) -> list[tuple[Tensor, Tensor, Tensor]]:
    """Tokens, acts and which acts are known. Texts of one length need no padding."""
    by_length: dict[int, list[int]] = {}
    for at, text in enumerate(texts):
        by_length.setdefault(len(text), []).append(at)
    batches = []
    for group in by_length.values():
        for start in range(0, len(group), _BATCH):
            batch = group[start : start + _BATCH]
            tokens = [[number_of[token] for token in texts[at]] for at in batch]
            wanted = [[float(act in examples[at].acts) for act in ACTS] for at in batch]
            known = [[float(act not in examples[at].unknown) for act in ACTS] for at in batch]
            batches.append((torch.tensor(tokens), torch.tensor(wanted), torch.tensor(known)))
    return batches


@torch.no_grad()
def save(network: ActNetwork, keys: list[int], path: Path) -> None:
    """As integers. `relu(x + b)` is `max(x, -b) + b`, so each bias moves into the next floor."""
    rows = (network.rows / _ROW_STEP).round().clamp(-127, 127).to(torch.int8)
    stored = {"keys": np.array(keys, np.uint32), "rows": rows.numpy()}
    step, floors = _ROW_STEP, torch.zeros(WINDOW * TOKEN, dtype=torch.float64)
    odds = torch.tensor([_SURE.get(act, 0.5) for act in ACTS]).logit()
    for name, floor_name, layer, bias in (
        ("filters", "filter_floors", network.filters, network.filters.bias),
        ("hidden", "hidden_floors", network.hidden, network.hidden.bias),
        ("output", "bars", network.output, network.output.bias - odds),
    ):
        unit = float(layer.weight.abs().max()) / 127
        weights, step = (layer.weight / unit).round().double(), step * unit
        floors = (weights @ floors - bias.double() / step).round()
        stored[name], stored[floor_name] = weights.to(torch.int8).numpy(), floors.long().numpy()
    stored["filters"] = stored["filters"].T.copy()
    np.savez_compressed(path, allow_pickle=False, **stored)


if __name__ == "__main__":
    save(*train(draw_examples(_EXAMPLES)), WEIGHTS)
