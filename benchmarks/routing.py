"""Fetches, bytes and agreement with exhaustive search, each conversation from a cold cache."""

import copy
from collections import Counter, OrderedDict
from dataclasses import replace
from itertools import chain
from statistics import fmean

from benchmarks.common import Bench
from rejoinder.tracker import Tracker
from rejoinder_build.local import LocalEdge


def best_id(edge, turns):
    plan, found = edge.respond(turns, min_confidence=0)
    return found[0].match.record.id, plan.clusters


def exhaustive_ids(release, conversations):
    edge = LocalEdge(release, exhaustive=True)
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
    return [blob.size for blob in edge.engine.manifest.clusters()]


def with_margin(edge, margin):
    """The same edge, more or less eager to fetch."""
    other, engine = copy.copy(edge), edge.engine
    tracker = Tracker(engine.models.conversation, engine.tracker.identifier, margin)
    other.engine = replace(engine, tracker=tracker)
    return other


def skim_misses(release, conversations, results):
    """The share of calls whose best reply changes when their clusters are scored in full."""
    edge = LocalEdge(release)
    vars(edge.engine)["skims"] = False
    pairs = zip(chain(*routed(edge, conversations)), chain(*results), strict=True)
    return fmean(in_full != skimmed for in_full, skimmed in pairs)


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
        edge = LocalEdge(release)
        results, manifest = routed(edge, conversations), edge.engine.manifest
        bench.report(
            f"{corpus} routing",
            **cold_costs(results, exhaustive_ids(release, conversations), cluster_sizes(edge)),
            skim_misses=skim_misses(release, conversations, results),
            replies=manifest.replies,
            clusters=len(manifest.clusters()),
            core_share=len(edge.engine.core) / manifest.replies,
            core_megabytes=manifest.conversations.core.size / 1e6,
        )
        # A device holds one conversation at a time, in the file's order.
        requests = [cluster for calls in results for _, used in calls for cluster in used]
        in_ram = [edge.cluster(index).nbytes for index in range(len(manifest.clusters()))]
        for megabytes in (4, 8, 16, 32, 64):
            rates = {
                p: hit_rate(requests, in_ram, megabytes * 1e6, p) for p in ("lru", "lfu", "fifo")
            }
            bench.report(f"{corpus} RAM hit rate", megabytes=megabytes, **rates)
