"""Rejoinder, exhaustive search, FAISS IVF, and MiniLM with FAISS HNSW, on one thread each."""

import random
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import faiss
import numpy as np
import psutil

from benchmarks.agreement_chart import draw
from benchmarks.common import Bench, time_in_turn
from benchmarks.groups import groups_of, r10_at_1
from benchmarks.ivf import as_queries, packed, with_priors
from benchmarks.minilm import MiniLM
from benchmarks.routing import cluster_sizes, cold_costs, exhaustive_ids, routed, with_margin
from rejoinder.loading import Models
from rejoinder.local import LocalRelease
from rejoinder.release.folder import ReleaseFolder
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.tracker import Tracker
from rejoinder_build.evaluation.accuracy import evaluate_groups

CONVERSATIONS = 500
TIMED_CONVERSATIONS = 100
GROUPS = 1000
TOP_K = 3
MINILM_SETTINGS = (1, 2, 4, "faded")
MARGIN_FACTORS = (2, 1.5, 1, 1 / 3, 0)  # times the release's own eagerness to fetch
IVF_PROBES = {16: (1, 2, 4), 64: (1, 2, 4, 8, 16), 256: (1, 2, 4, 8, 16)}  # by its number of lists
TIMED_LISTS = 256


def own_curve(edge, conversations, truth):
    margin = edge.index.manifest.conversations.fetch_margin
    curve = {}
    for factor in MARGIN_FACTORS:
        results = routed(with_margin(edge, factor * margin), conversations)
        curve[factor] = cold_costs(results, truth, cluster_sizes(edge))
    return curve


def trained_index(vectors, description):
    index = faiss.index_factory(vectors.shape[1], description, faiss.METRIC_INNER_PRODUCT)
    index.train(vectors)
    index.add(vectors)
    return index


def ivf_curve(store, index, contexts, truth):
    """The costs of each number of probes. Each list is a blob, packed as a cluster is."""
    records = list(store.replies())
    _, nearest = index.quantizer.search(with_priors(store), 1)
    homes = nearest[:, 0]
    home_of = {record.id: home for record, home in zip(records, homes.tolist(), strict=True)}
    sizes = []
    for number in range(index.nlist):
        sizes.append(len(packed(store, records, np.flatnonzero(homes == number))))

    def results(vectors, best_ids, probes):
        """A call agrees whenever it probes the best reply's list, so rounding costs IVF nothing."""
        _, probed = index.quantizer.search(as_queries(vectors), probes)
        for best, lists in zip(best_ids, probed.tolist(), strict=True):
            yield best if home_of.get(best) in lists else None, lists

    curve = {}
    for probes in IVF_PROBES[index.nlist]:
        found = [results(*each, probes) for each in zip(contexts, truth, strict=True)]
        curve[probes] = cold_costs(found, truth, sizes)
    return curve


def ivf_curves(edge, conversations, truth, path):
    """A curve for each number of lists. Saves the index that the timing uses."""
    tracker = edge.index.conversations.tracker
    contexts = []
    for calls in conversations:
        contexts.append(np.array([tracker.follow(turns).step.context for turns in calls]))
    curves = {}
    for lists in IVF_PROBES:
        index = trained_index(with_priors(edge.whole_store), f"IVF{lists},SQ8")
        curves[lists] = ivf_curve(edge.whole_store, index, contexts, truth)
        if lists == TIMED_LISTS:
            faiss.write_index(index, str(path))
    return curves


def minilm_qualities(minilm, groups):
    """R10@1 for each way of reading a conversation."""
    texts = sorted({text for group in groups for text in group.candidates})
    vector_of = dict(zip(texts, minilm.embed_all(texts), strict=True))
    qualities = {}
    for setting in MINILM_SETTINGS:
        contexts = [minilm.context(group.context, setting) for group in groups]
        qualities[setting] = r10_at_1(groups, contexts, vector_of)
    return qualities


def load_rejoinder(release, exhaustive):
    edge = LocalRelease(release, exhaustive=exhaustive)
    if not exhaustive:
        for number in range(len(edge.index.manifest.clusters())):
            edge.cluster(number)

    def answer(turns):
        return [each.reply.text for each in edge.respond(Request(turns, TOP_K, 0)).suggestions]

    return answer


def load_ivf(release, probes):
    index = faiss.read_index(str(release.with_suffix(".ivf")))
    index.nprobe = probes
    folder = ReleaseFolder(release)
    tracker = Tracker(Models(folder.manifest(), folder.read).conversation, None, 0)
    return searching(release, index, lambda turns: as_queries(tracker.follow(turns).step.context))


def load_minilm(release, setting):
    index = faiss.read_index(str(release.with_suffix(".hnsw")))
    index.hnsw.efSearch = 64
    minilm = MiniLM()
    return searching(release, index, lambda turns: minilm.context([t.text for t in turns], setting))


def searching(release, index, encode):
    faiss.omp_set_num_threads(1)
    texts = release.with_suffix(".texts").read_text().split("\0")

    def answer(turns):
        _, rows = index.search(encode(turns)[None], TOP_K)
        return [texts[row] for row in rows[0]]

    return answer


def megabytes_to_serve(load, release, setting, calls):
    before = psutil.Process().memory_info().rss
    answer = load(release, setting)
    for turns in calls:
        answer(turns)
    return (psutil.Process().memory_info().rss - before) / 1e6


def compare(bench, corpus):
    release = bench.release(corpus)
    chance = random.Random(0)
    conversations = chance.sample(bench.conversations(corpus), CONVERSATIONS)
    groups = chance.sample(groups_of(bench, corpus), GROUPS)
    edge = LocalRelease(release)
    texts = [record.text for record in edge.whole_store.replies()]
    release.with_suffix(".texts").write_text("\0".join(texts))

    truth = exhaustive_ids(release, conversations)
    ours = own_curve(edge, conversations, truth)
    ivf = ivf_curves(edge, conversations, truth, release.with_suffix(".ivf"))
    draw(ours, ivf, bench.work / "agreement.png")
    for lists, curve in ivf.items():
        for probes, costs in curve.items():
            bench.report(f"{corpus} IVF", lists=lists, probes=probes, **costs)
    curve = ivf[TIMED_LISTS]
    enough = [probes for probes in curve if curve[probes]["agreement"] >= ours[1]["agreement"]]
    probes = min(enough, default=max(curve))

    minilm = MiniLM()
    hnsw = release.with_suffix(".hnsw")
    if not hnsw.exists():
        faiss.write_index(trained_index(minilm.embed_all(texts), "HNSW32,SQ8"), str(hnsw))
    qualities = minilm_qualities(minilm, groups)
    best = max(qualities, key=qualities.get)

    own = {"r10_at_1": evaluate_groups(edge, groups)["r10_at_1"]}
    systems = {
        "rejoinder": (load_rejoinder, False, own | ours[1]),
        "rejoinder, exhaustive": (load_rejoinder, True, own),
        "ivf": (load_ivf, probes, own | curve[probes]),
        "minilm": (load_minilm, best, {"r10_at_1": qualities[best]}),
        "minilm, last turn": (load_minilm, 1, {"r10_at_1": qualities[1]}),
    }
    loaded = {name: load(release, setting) for name, (load, setting, _) in systems.items()}
    latency = time_in_turn(loaded, conversations[:TIMED_CONVERSATIONS])
    for name, (load, setting, figures) in systems.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            memory = fresh.submit(megabytes_to_serve, load, release, setting, conversations[0])
        bench.report(
            f"{corpus} {name}",
            setting=setting,
            median_ms=latency[name],
            times_quicker_than_minilm=latency["minilm"] / latency[name],
            memory_mb=memory.result(),
            **figures,
        )


if __name__ == "__main__":
    compare(Bench(__doc__), "sgd")
