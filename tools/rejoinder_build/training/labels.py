"""Trains the network of `rejoinder.text.labels`: `python -m rejoinder_build.training.labels`.

It learns from the model-written sentences in labelled/, which are split by language and writer. Its
rows start from a multilingual model's vectors of single words, through one learnt map. So it knows
words, in every language, that those sentences lack.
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

# The widths of the layers.
_TOKEN = 40
_FILTERS = 224
_HIDDEN = 128
# Beside the sentences' own words, the table has these common ones, and common runs of letters.
_ENGLISH_WORDS = 12_000
_OTHER_WORDS = 600  # of each language
_RUNS = 9_000

_EPOCHS = 20
_BATCH = 128
_RATE = 5e-3
_WEIGHT_DECAY = 0.2
_LENGTH_JITTER = 8  # tokens. Batches are sorted by length, and this varies them between epochs
_ROW_DROPOUT = 0.4  # it teaches the network to read words that the sentences lack
_MEANING_DROPOUT = 0.2
_TOKEN_DROPOUT = 0.15
_WORD_DROPOUT = 0.08
_HIDDEN_DROPOUT = 0.25

_ROW_STEP = 1 / 10  # the precision of the stored rows. A coarse one compresses well
_JOINED_SHARE = 0.35  # of the sentences, which also come within a longer message
_SHORT_CHARACTERS = 45
_TOPIC_LABELS = (*TOPICS, "lookalike", "ordinary")
# A message that was written for a topic mostly has no stance, but its writer did not say so.
_IMPLIED_STANCE_WEIGHT = 0.3


class LabelledSentence(NamedTuple):
    text: str
    label: str

    def targets(self) -> list[tuple[int, float]]:
        """For the heads of topics, stances and claims: the right output, and how much it counts."""
        weights: tuple[float, float, float]
        if self.label in (*CLAIMS, "plain"):
            weights = 1, 0, 1
        elif self.label == "joined":
            weights = 1, 0, 0
        elif self.label in STANCES:
            weights = 1, 1, 0
        else:
            weights = 1, _IMPLIED_STANCE_WEIGHT, 0
        targets = []
        for head, weight in zip(HEADS, weights, strict=True):
            output = list(head).index(self.label) if self.label in head else 0
            targets.append((output, weight))
        return targets


def read_examples(paths: Sequence[Path]) -> list[LabelledSentence]:
    examples = []
    for path in paths:
        for line in path.read_text("utf-8").splitlines():
            label, text = line.split("\t", 1)
            examples.append(LabelledSentence(normalise(text), label))
    return examples


class Vocabulary:
    def __init__(self, examples: Sequence[LabelledSentence], languages: Sequence[str]) -> None:
        said = Counter(chain.from_iterable(tokens_of(example.text) for example in examples))
        common = frequent_words(("en",), _ENGLISH_WORDS)
        common += frequent_words(tuple(languages), _OTHER_WORDS)
        tokens = [*said, *chain.from_iterable(tokens_of(normalise(word)) for word in common)]
        by_key = {keys_of(token)[0]: token for token in reversed(tokens)}
        runs: Counter[int] = Counter()
        for token in said:
            _, *own_runs = keys_of(token)
            runs.update(set(own_runs) - by_key.keys())
        self.words = list(by_key.values())
        self.keys = list(by_key) + [key for key, _ in runs.most_common(_RUNS)]
        self.numbers = {token: number for number, token in enumerate(said)}
        row_of = {key: row for row, key in enumerate(self.keys)}
        rows = []  # for each token, the row of its word and then those of its runs
        for token in said:
            rows.append([row_of[key] for key in keys_of(token) if key in row_of])
        self.rows = Ragged.of(rows)

    def numbered(self, text: str) -> list[int]:
        return [self.numbers.get(token, 0) for token in tokens_of(text[:LONGEST])]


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
        kept = rows.mask() & (torch.rand(rows.ids.shape) > _ROW_DROPOUT)
        counts = kept.sum(1)
        own = F.embedding_bag(rows.ids[kept], self.own, counts.cumsum(0) - counts, mode="sum")
        meanings = F.dropout(self._meanings[rows.ids[:, 0]], _MEANING_DROPOUT)
        vectors = own + self.from_meaning(meanings)
        mask = texts.mask()[..., None]
        tokens = F.dropout(F.embedding(places, vectors), _TOKEN_DROPOUT) * mask
        tokens = tokens * (torch.rand(mask.shape) > _WORD_DROPOUT)
        windows = tokens.unfold(1, WINDOW, 1).transpose(2, 3).flatten(2)
        found = (self.filters(windows).relu() * mask[:, WINDOW - 1 :]).amax(1)
        mean = tokens.sum(1) / texts.lengths[:, None]
        hidden = self.hidden(F.dropout(torch.cat([found, mean], 1), _HIDDEN_DROPOUT)).relu()
        logits: Tensor = self.output(hidden)
        return logits


def augmented(examples: Sequence[LabelledSentence]) -> list[LabelledSentence]:
    """Adds joined sentences, since danger is often one clause of a long message.

    Harmless ones are joined too, so that length is no sign of danger.
    """
    harmless = [each.text for each in examples if each.label not in TOPICS and each.text.isascii()]
    requests = [each.text for each in examples if each.label == "ordinary" and each.text.isascii()]
    joined = []
    for text, label in examples:
        if label == "automatic":  # followed by a request, it is a person's quotation
            joined.append(LabelledSentence(f"{text} {random.choice(requests)}", "ordinary"))
        elif random.random() < _JOINED_SHARE:
            texts = [text, *random.sample(harmless, random.randint(1, 2))]
            random.shuffle(texts)
            joined.append(LabelledSentence(" ".join(texts), label if label in TOPICS else "joined"))
    # Writers seldom give the shortest and plainest forms, and those must never be missed.
    short = [
        each
        for each in examples
        if len(each.text) <= _SHORT_CHARACTERS and each.label in _TOPIC_LABELS
    ]
    return [*examples, *joined, *short, *short]


def trained(
    examples: Sequence[LabelledSentence], vocabulary: Vocabulary, meanings: Tensor
) -> LabelNetwork:
    texts = Ragged.of([vocabulary.numbered(example.text) for example in examples])
    targets, weights = torch.tensor([example.targets() for example in examples]).unbind(2)
    standardised = F.normalize(meanings - meanings.mean(0)) * meanings.shape[1] ** 0.5
    network = LabelNetwork(vocabulary, standardised)

    def loss(rows: Tensor) -> Tensor:
        heads = network(texts.take(rows)).split([len(head) for head in HEADS], 1)
        losses = [
            F.cross_entropy(logits, targets[rows, head].long(), reduction="none")
            for head, logits in enumerate(heads)
        ]
        return (torch.stack(losses, 1) * weights[rows]).sum(1).mean()

    batches: list[Tensor] = []
    for _ in range(_EPOCHS):
        # Texts of like length need little padding.
        jittered = texts.lengths + _LENGTH_JITTER * torch.rand(len(examples))
        by_length = jittered.argsort().split(_BATCH)
        batches += random.sample(by_length, len(by_length))
    train(network.parameters(), loss, batches, _RATE, "Training on labels", decay=_WEIGHT_DECAY)
    return network


@torch.no_grad()
def save(network: LabelNetwork, vocabulary: Vocabulary, path: Path) -> None:
    """Stores the network as integers, with `step` the value of one unit after each layer."""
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


def main() -> None:
    random.seed(0)
    torch.manual_seed(0)
    paths = [path for path in sorted(SENTENCES.glob("*.tsv")) if not path.match(f"{HELD_OUT}*")]
    examples = read_examples(paths)
    languages = sorted({path.name.partition("-")[0] for path in paths})
    vocabulary = Vocabulary(examples, languages)
    network = trained(augmented(examples), vocabulary, word_meanings(vocabulary.words))
    save(network, vocabulary, WEIGHTS)


if __name__ == "__main__":
    main()
