"""Fetches, bytes and agreement with exhaustive search, each conversation from a cold cache."""

import copy
from dataclasses import replace
from statistics import fmean

from benchmarks.common import Bench
from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.tracker import Tracker


def best_and_needed(edge, turns):
    """The id of a call's best reply, and the clusters that the call needed."""
    outcome, needed = edge.trace(Request(turns, top_k=1, min_confidence=0))
    best = outcome.suggestions[0].reply.id if outcome.suggestions else None
    return best, needed


def routed(edge, conversations):
    results = []
    for calls in conversations:
        results.append([best_and_needed(edge, turns) for turns in calls])
    return results


def exhaustive_ids(release, conversations):
    ids = []
    for calls in routed(LocalRelease(release, exhaustive=True), conversations):
        ids.append([best for best, _ in calls])
    return ids


def cold_costs(results, truth, sizes):
    """`results` has each call's best reply and the clusters that it needed, by conversation."""
    agrees = []
    fetches = []
    fetched_bytes = []
    for calls, best_ids in zip(results, truth, strict=True):
        fetched = set()
        for (found, needed), best in zip(calls, best_ids, strict=True):
            agrees.append(found == best)
            fetched.update(needed)
        fetches.append(len(fetched))
        fetched_bytes.append(sum(sizes[cluster] for cluster in fetched))
    return {
        "agreement": fmean(agrees),
        "fetches": fmean(fetches),
        "megabytes": fmean(fetched_bytes) / 1e6,
    }


def cluster_sizes(edge):
    return [blob.size for blob in edge.index.manifest.clusters()]


def with_margin(edge, margin):
    """The same edge, more or less eager to fetch."""
    store = edge.index.conversations
    tracker = Tracker(store.encoder, store.tracker.identifier, margin)
    other = copy.copy(edge)
    other.index = replace(edge.index, conversations=replace(store, tracker=tracker))
    return other


if __name__ == "__main__":
    bench = Bench(__doc__, ["sgd", "dailydialog"])
    for corpus in bench.parts:
        release = bench.release(corpus)
        conversations = bench.conversations(corpus)
        edge = LocalRelease(release)
        truth = exhaustive_ids(release, conversations)
        bench.report(
            f"{corpus} routing",
            **cold_costs(routed(edge, conversations), truth, cluster_sizes(edge)),
            replies=edge.index.manifest.replies,
            clusters=len(cluster_sizes(edge)),
        )
