"""Train the network that `rejoinder.text.labels` runs: `python -m rejoinder_build.training.labels`.

Its rows start from a multilingual model's vectors of single words, through one learnt map. So it
knows words, in every language, that its sentences lack.
"""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rejoinder.text.classifier import keys_of, tokens_of
from rejoinder.text.labels import CLAIMS, HEADS, LONGEST, STANCES, WEIGHTS, WINDOW
from rejoinder.text.normalising import normalise
from rejoinder.text.topics import TOPICS
from rejoinder_build.training.base_model import MULTILINGUAL, BaseModel
from rejoinder_build.training.loop import train
from rejoinder_build.training.ragged import Ragged
from rejoinder_build.vocabulary import frequent_words

SENTENCES = Path(__file__).with_name("labelled")
HELD_OUT = "held-out"  # the start of the names of the files that are only measured on

_TOKEN, _FILTERS, _HIDDEN = 40, 224, 128
_ENGLISH_WORDS, _OTHER_WORDS, _RUNS = 12_000, 600, 9_000
_EPOCHS, _BATCH, _RATE = 20, 128, 5e-3
_ROW_STEP = 1 / 10  # of the stored rows; a coarse one compresses well
_JOINED_SHARE = 0.35  # of the sentences, that also come within a longer message
_SHORT = 45  # characters
_OF_TOPICS = (*TOPICS, "lookalike", "ordinary")
_BY_THE_WAY = 0.3  # the weight of a label that the writer did not give, but that mostly holds


class LabelledSentence(NamedTuple):
    text: str
    label: str

    def targets(self) -> list[tuple[int, float]]:
        """For each head, the output that is right, and how much that counts."""
        is_agents = self.label in (*CLAIMS, "plain")
        stance = 1 if self.label in STANCES else _BY_THE_WAY
        weights = [1, 0 if is_agents or self.label == "joined" else stance, int(is_agents)]
        places = [[*head].index(self.label) if self.label in head else 0 for head in HEADS]
        return [*zip(places, weights, strict=True)]


def read_examples(paths: Sequence[Path]) -> list[LabelledSentence]:
    rows = (line.split("\t", 1) for path in paths for line in path.read_text("utf-8").splitlines())
    return [LabelledSentence(normalise(text), label) for label, text in rows]


class Vocabulary:
    def __init__(self, examples: Sequence[LabelledSentence], languages: Sequence[str]) -> None:
        said = Counter(chain.from_iterable(tokens_of(example.text) for example in examples))
        common = frequent_words(("en",), _ENGLISH_WORDS)
        common += frequent_words(tuple(languages), _OTHER_WORDS)
        tokens = [*said, *chain.from_iterable(tokens_of(normalise(word)) for word in common)]
        by_key = {keys_of(token)[0]: token for token in reversed(tokens)}
        runs = Counter(key for token in said for key in set(keys_of(token)[1:]) - by_key.keys())
        self.words = [*by_key.values()]
        self.keys = [*by_key, *(key for key, _ in runs.most_common(_RUNS))]
        self.numbers = {token: number for number, token in enumerate(said)}
        row_of = {key: row for row, key in enumerate(self.keys)}
        # Each token's own row comes first.
        self.rows = Ragged.of(
            [[row_of[k] for k in keys_of(token) if k in row_of] for token in said]
        )


class LabelNetwork(nn.Module):
    def __init__(self, vocabulary: Vocabulary, meanings: Tensor) -> None:
        super().__init__()
        self._token_rows = vocabulary.rows
        self._meanings = F.pad(meanings, (0, 0, 0, len(vocabulary.keys) - len(meanings)))
        self.from_meaning = nn.Linear(meanings.shape[1], _TOKEN, bias=False)
        self.own = nn.Parameter(torch.zeros(len(vocabulary.keys), _TOKEN))
        self.filters = nn.Linear(WINDOW * _TOKEN, _FILTERS)
        self.hidden = nn.Linear(_FILTERS + _TOKEN, _HIDDEN)
        self.output = nn.Linear(_HIDDEN, sum(map(len, HEADS)))

    def rows(self) -> Tensor:
        rows: Tensor = self.from_meaning(self._meanings) + self.own
        return rows

    def forward(self, texts: Ragged) -> Tensor:
        used, places = texts.ids.unique(return_inverse=True)
        rows = self._token_rows.take(used)
        # Without its own rows at times, a word must be read as one that the sentences lack.
        kept = rows.mask() & (torch.rand(rows.ids.shape) > 0.4)
        counts = kept.sum(1)
        own = F.embedding_bag(rows.ids[kept], self.own, counts.cumsum(0) - counts, mode="sum")
        vectors = own + self.from_meaning(F.dropout(self._meanings[rows.ids[:, 0]], 0.2))
        mask = texts.mask()[..., None]
        tokens = F.dropout(F.embedding(places, vectors), 0.15) * mask
        tokens = tokens * (torch.rand(mask.shape) > 0.08)
        windows = tokens.unfold(1, WINDOW, 1).transpose(2, 3).flatten(2)
        found = (self.filters(windows).relu() * mask[:, WINDOW - 1 :]).amax(1)
        mean = tokens.sum(1) / texts.lengths[:, None]
        hidden = self.hidden(F.dropout(torch.cat([found, mean], 1), 0.25)).relu()
        logits: Tensor = self.output(hidden)
        return logits


def augmented(examples: Sequence[LabelledSentence]) -> list[LabelledSentence]:
    """Danger is often one clause of a long message, and length must not be a sign of it."""
    harmless = [each.text for each in examples if each.label not in TOPICS and each.text.isascii()]
    requests = [each.text for each in examples if each.label == "ordinary" and each.text.isascii()]
    joined = []
    for text, label in examples:
        if label == "automatic":  # a person may quote one, or write as one does
            joined.append(LabelledSentence(f"{text} {random.choice(requests)}", "ordinary"))
        elif random.random() < _JOINED_SHARE:
            texts = [text, *random.sample(harmless, random.randint(1, 2))]
            random.shuffle(texts)
            joined.append(LabelledSentence(" ".join(texts), label if label in TOPICS else "joined"))
    # Writers seldom give the shortest and plainest forms, and those must never be missed.
    short = [each for each in examples if len(each.text) <= _SHORT and each.label in _OF_TOPICS]
    return [*examples, *joined, *short, *short]


def trained(
    examples: Sequence[LabelledSentence], vocabulary: Vocabulary, meanings: Tensor
) -> LabelNetwork:
    numbered = [
        [vocabulary.numbers.get(t, 0) for t in tokens_of(e.text[:LONGEST])] for e in examples
    ]
    texts = Ragged.of(numbered)
    targets, weights = torch.tensor([example.targets() for example in examples]).unbind(2)
    network = LabelNetwork(
        vocabulary, F.normalize(meanings - meanings.mean(0)) * meanings.shape[1] ** 0.5
    )

    def loss(rows: Tensor) -> Tensor:
        heads = network(texts.take(rows)).split([*map(len, HEADS)], 1)
        losses = [
            F.cross_entropy(logits, targets[rows, head].long(), reduction="none")
            for head, logits in enumerate(heads)
        ]
        return (torch.stack(losses, 1) * weights[rows]).sum(1).mean()

    batches: list[Tensor] = []
    for _ in range(_EPOCHS):
        # Texts of like length need little padding.
        by_length = (texts.lengths + 8 * torch.rand(len(examples))).argsort().split(_BATCH)
        batches += random.sample(by_length, len(by_length))
    train(network.parameters(), loss, batches, _RATE, "Training on labels", decay=0.2)
    return network


@torch.no_grad()
def save(network: LabelNetwork, vocabulary: Vocabulary, path: Path) -> None:
    """As whole numbers. `step` is what one of them stands for, after each layer."""
    order = np.argsort(vocabulary.keys)
    rows = (network.rows() / _ROW_STEP).round().clamp(-127, 127).to(torch.int8).numpy()
    stored = {"keys": np.array(vocabulary.keys, np.uint32)[order], "rows": rows[order]}
    step = _ROW_STEP
    layers = ("filters", "filter"), ("hidden", "hidden"), ("output", "output")
    for name, own_name in layers:
        layer: nn.Linear = getattr(network, name)
        unit = float(layer.weight.abs().max()) / 127
        step *= unit
        stored[name] = (layer.weight.T / unit).round().to(torch.int8).numpy()
        stored[f"{own_name}_biases"] = (layer.bias.double() / step).round().numpy()
        if name == "filters":
            stored["mean_gain"] = np.array(1 / unit)
    stored["logit_step"] = np.array(step)
    np.savez_compressed(path, allow_pickle=False, **stored)


def word_meanings(words: Sequence[str]) -> Tensor:
    base = BaseModel(MULTILINGUAL, words, ("en",))
    return base.embed([base.tokenize(word) or base.markers[:1] for word in words])


def main(embed: Callable[[Sequence[str]], Tensor] = word_meanings) -> None:
    random.seed(0)
    torch.manual_seed(0)
    paths = [path for path in sorted(SENTENCES.glob("*.tsv")) if not path.match(f"{HELD_OUT}*")]
    examples = read_examples(paths)
    vocabulary = Vocabulary(examples, sorted({path.name.partition("-")[0] for path in paths}))
    network = trained(augmented(examples), vocabulary, embed(vocabulary.words))
    save(network, vocabulary, WEIGHTS)


if __name__ == "__main__":
    main()
