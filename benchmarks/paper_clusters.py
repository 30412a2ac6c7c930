"""The measures of Pandelea et al.'s Tables 4 and 5 and Figure 4, on validation conversations."""

from statistics import fmean

import numpy as np
import torch

from rejoinder.papers.router import CONTEXT_TOKENS, MARKER
from rejoinder.vectors import quantise
from rejoinder_build.papers.dialogues import sentences_of
from rejoinder_build.papers.kmeans import NearestCentre, mean_of_sides
from rejoinder_build.papers.methods import Methods
from rejoinder_build.papers.spectral import spectral_labels
from rejoinder_build.training.ragged import Ragged


def spectral_by_centre(classifier, count):
    """Spectral clusters, identified as k-means ones are: it tells a partition from its LSTM."""
    similarity = classifier.similarity
    sentences = similarity.best_sentences(Methods.best_sentences)
    labels = spectral_labels(similarity, sentences, count, seed=0)
    vectors = mean_of_sides(similarity, sentences)
    centres = [vectors[labels == number].mean(0) for number in range(count)]
    return NearestCentre(similarity.network, torch.stack(centres))


class ClusterTables:
    """As in the paper, the store is the second speaker's turns, and a call searches one cluster."""

    def __init__(self, lexicon, encoder, conversations):
        sentences, windows, steps, right = [], [], [], []
        self._turn_counts, self._call_counts = [], []
        for conversation in conversations:
            texts, places = [t.text for t in conversation.turns], conversation.call_positions()
            marked, read = [[MARKER, *lexicon.tokenize(t)] for t in texts], encoder.read(texts)
            windows += [[t for turn in marked[:p] for t in turn][-CONTEXT_TOKENS:] for p in places]
            steps += [(read[place - 1], encoder.reply(texts[place])) for place in places]
            right += [len(sentences) + place for place in places]
            sentences += marked
            self._turn_counts.append(len(texts))
            self._call_counts.append(len(places))
        self._sentences, self._windows, self._right = (
            sentences_of(sentences),
            Ragged.of(windows),
            right,
        )
        store = quantise(np.stack([reply for _, reply in steps]))
        scores = torch.from_numpy(np.stack([step.query.cosines(store) for step, _ in steps]))
        # A copy of the right reply is not a rival.
        ids = torch.unique(self._sentences.ids[right], dim=0, return_inverse=True)[1]
        self._rivals = ids[:, None] != ids
        self._beaten_by = self._rivals & (scores >= scores.diag()[:, None])

    def of(self, partition):
        every_home = partition.logits(self._sentences).argmax(1)
        logits, homes = partition.logits(self._windows), every_home[self._right]
        chosen, sizes = logits.argmax(1), homes.bincount(minlength=logits.shape[1])
        found, searched = chosen == homes, chosen[:, None] == homes
        beaten_there, rivals_there = self._beaten_by & searched, self._rivals & searched

        def one_in_ten(beaten, rivals):
            """The chance of beating nine random rivals, where the right cluster was chosen."""
            return ((1 - beaten.sum(1) / rivals.sum(1).clamp(min=1))[found] ** 9).mean()

        together = (
            each.bincount().max() >= len(each) / 2 for each in every_home.split(self._turn_counts)
        )
        calls = [each for each in chosen.split(self._call_counts) if len(each)]
        figures = {
            "half_together": fmean(map(bool, together)),
            "max_share": every_home.bincount().max() / len(every_home),
            "std": (sizes / len(homes)).std(correction=0),
            "dist": (logits > logits.gather(1, homes[:, None])).sum(1).float().mean(),
            "acc": found.float().mean(),
            "r10_c": one_in_ten(beaten_there, rivals_there),
            "r10_a": one_in_ten(self._beaten_by, self._rivals),
            "r_c": (found & ~beaten_there.any(1)).float().mean(),
            "r_a": (~self._beaten_by.any(1)).float().mean(),
            "speed_up": len(homes) / (1 + sizes[chosen].float().mean()),
            "locality": fmean(len(each) / len(each.unique()) for each in calls),
        }
        return {name: float(value) for name, value in figures.items()}
