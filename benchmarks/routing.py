"""Fetches, bytes and agreement with exhaustive search, each conversation from a cold cache."""

import copy
from collections import Counter, OrderedDict
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from statistics import fmean
from zlib import crc32

from benchmarks.common import Bench
from rejoinder.local import LocalRelease
from rejoinder.release.cluster import Cluster
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.tracker import Tracker


def best_id(edge, turns):
    outcome, needed = edge.trace(Request(turns, 1, 0))
    return next((each.reply.id for each in outcome.suggestions), None), needed


def exhaustive_ids(release, conversations):
    edge = LocalRelease(release, exhaustive=True)
    return [[best_id(edge, turns)[0] for turns in calls] for calls in conversations]


def cold_costs(results, truth, sizes):
    """`results` has each call's best reply and the clusters that it used, by conversation."""
    fetched = [{cluster for _, used in calls for cluster in used} for calls in results]
    pairs = (pair for both in zip(results, truth, strict=True) for pair in zip(*both, strict=True))
    return {
        "agreement": fmean(found == best for (found, _), best in pairs),
        "fetches": fmean(map(len, fetched)),
        "megabytes": fmean(sum(sizes[cluster] for cluster in each) for each in fetched) / 1e6,
    }


def routed(edge, conversations):
    return [[best_id(edge, turns) for turns in calls] for calls in conversations]


def cluster_sizes(edge):
    return [blob.size for blob in edge.index.manifest.clusters()]


def altered(edge, **changes):
    other, store = copy.copy(edge), edge.index.conversations
    other.index = replace(edge.index, conversations=replace(store, **changes))
    return other


def with_margin(edge, margin):
    """The same edge, more or less eager to fetch."""
    store = edge.index.conversations
    return altered(edge, tracker=Tracker(store.encoder, store.tracker.identifier, margin))


def estimate_misses(release, conversations, results):
    """The share of calls whose best reply changes when their clusters are scored in full."""
    edge = altered(LocalRelease(release), estimates=False)
    pairs = zip(chain(*routed(edge, conversations)), chain(*results), strict=True)
    return fmean(in_full != estimated for in_full, estimated in pairs)


def agreement_under_filter(release, conversations):
    """Each reply is given one of ten brands at random, and every call asks for the same one."""

    def branded(cluster):
        records = [
            r._replace(metadata={"brand": crc32(r.id.encode()) % 10}) for r in cluster.replies()
        ]
        return Cluster.of(records, cluster.vectors, cluster.groups, cluster.priors)

    def best_ids(edge):
        other = altered(edge, core=branded(edge.index.conversations.core))
        other.cluster = lru_cache(None)(lambda number: branded(edge.cluster(number)))
        requests = (Request(turns, 1, 0, filter={"brand": 0}) for turns in chain(*conversations))
        return [[each.reply.id for each in other.respond(r).suggestions] for r in requests]

    found, truth = (best_ids(LocalRelease(release, exhaustive)) for exhaustive in (False, True))
    return fmean(one == other for one, other in zip(found, truth, strict=True))


def hit_rate(requests, sizes, budget, policy):
    cache, uses, hits = OrderedDict(), Counter(), 0
    for cluster in requests:
        hits += cluster in cache
        uses[cluster] += 1
        cache[cluster] = sizes[cluster]
        if policy != "fifo":
            cache.move_to_end(cluster)
        while sum(cache.values()) > budget:
            others = [other for other in cache if other != cluster] or [cluster]
            del cache[min(others, key=uses.get) if policy == "lfu" else others[0]]
    return hits / len(requests)


if __name__ == "__main__":
    bench = Bench(__doc__, ["sgd", "dailydialog"])
    for corpus in bench.parts:
        release, conversations = bench.release(corpus), bench.conversations(corpus)
        edge = LocalRelease(release)
        results, manifest = routed(edge, conversations), edge.index.manifest
        bench.report(
            f"{corpus} routing",
            **cold_costs(results, exhaustive_ids(release, conversations), cluster_sizes(edge)),
            estimate_misses=estimate_misses(release, conversations, results),
            filtered_agreement=agreement_under_filter(release, conversations),
            replies=manifest.replies,
            clusters=len(manifest.clusters()),
            core_share=len(edge.index.conversations.core) / manifest.replies,
            core_megabytes=manifest.conversations.core.size / 1e6,
        )
        # Another desk's conversations, about things that the logs mostly lack.
        strange = [
            [[turn for turn in turns if turn[0] != "tool"] for turns in calls]
            for calls in bench.conversations("star")
        ]
        truth = exhaustive_ids(release, strange)
        costs = cold_costs(routed(edge, strange), truth, cluster_sizes(edge))
        bench.report(f"{corpus} routing of STAR", **costs)
        # A device holds one conversation at a time, in the file's order.
        requests = [cluster for calls in results for _, used in calls for cluster in used]
        in_ram = [edge.cluster(index).nbytes for index in range(len(manifest.clusters()))]
        for megabytes in (4, 8, 16, 32, 64):
            rates = {
                p: hit_rate(requests, in_ram, megabytes * 1e6, p) for p in ("lru", "lfu", "fifo")
            }
            bench.report(f"{corpus} RAM hit rate", megabytes=megabytes, **rates)
