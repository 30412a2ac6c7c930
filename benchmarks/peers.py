"""Rejoinder, exhaustive search, FAISS IVF, and MiniLM with FAISS HNSW, on one thread each."""

import random
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import faiss
import numpy as np
import psutil
from matplotlib.figure import Figure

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


def ivf_curves(store, contexts, truth, path):
    """Each list is a blob, packed as ours are. Saves the index that the timing uses."""
    records, vectors = list(store.replies()), with_priors(store)
    queries, curves = as_queries(np.concatenate(contexts)), {}
    for lists in (16, 64, 256):
        index = faiss.index_factory(vectors.shape[1], f"IVF{lists},SQ8", faiss.METRIC_INNER_PRODUCT)
        index.train(vectors)
        index.add(vectors)
        homes = index.quantizer.search(vectors, 1)[1][:, 0]
        members = [np.flatnonzero(homes == number) for number in range(lists)]
        sizes = [len(packed(store, records, rows)) for rows in members]
        # A call agrees whenever it probes the best reply's list, so rounding costs IVF nothing.
        home_of = dict(zip((record.id for record in records), homes.tolist(), strict=True))
        curves[lists] = {}
        for probes in (1, 2, 4, 8, 16)[: 3 if lists == 16 else 5]:
            probed = iter(index.quantizer.search(queries, probes)[1].tolist())
            results = [
                [
                    (best if home_of[best] in (used := next(probed)) else None, used)
                    for best in calls
                ]
                for calls in truth
            ]
            curves[lists][probes] = cold_costs(results, truth, sizes)
    faiss.write_index(index, str(path))
    return curves


def tune_minilm(minilm, groups):
    texts = sorted({text for group in groups for text in group.candidates})
    vector_of = dict(zip(texts, minilm.embed_all(texts), strict=True))
    return {
        setting: r10_at_1(groups, [minilm.context(g.context, setting) for g in groups], vector_of)
        for setting in MINILM_SETTINGS
    }


def write_hnsw(minilm, texts, path):
    if not path.exists():
        vectors = minilm.embed_all(texts)
        index = faiss.index_factory(384, "HNSW32,SQ8", faiss.METRIC_INNER_PRODUCT)
        index.train(vectors)
        index.add(vectors)
        faiss.write_index(index, str(path))


def load(system, release, setting):
    """A function from a call's turns to the texts of its best replies."""
    faiss.omp_set_num_threads(1)
    if system.startswith("rejoinder"):
        edge = LocalRelease(release, exhaustive=system != "rejoinder")
        if system == "rejoinder":
            for index in range(len(edge.index.manifest.clusters())):
                edge.cluster(index)
        return lambda turns: [
            s.reply.text for s in edge.respond(Request(turns, TOP_K, 0)).suggestions
        ]
    texts = release.with_suffix(".texts").read_text().split("\0")
    index = faiss.read_index(str(release.with_suffix(f".{system}")))
    if system == "ivf":
        folder, index.nprobe = ReleaseFolder(release), setting
        tracker = Tracker(Models(folder.manifest(), folder.read).conversation, None, 0)

        def encode(turns):
            return as_queries(tracker.follow(turns).step.context)
    else:
        minilm, index.hnsw.efSearch = MiniLM(), 64

        def encode(turns):
            return minilm.context([turn.text for turn in turns], setting)

    return lambda turns: [texts[row] for row in index.search(encode(turns)[None], TOP_K)[1][0]]


def megabytes_to_serve(system, release, setting, calls):
    before = psutil.Process().memory_info().rss
    answer = load(system, release, setting)
    for turns in calls:
        answer(turns)
    return (psutil.Process().memory_info().rss - before) / 1e6


def compare(bench, corpus):
    release, chance = bench.release(corpus), random.Random(0)
    conversations = chance.sample(bench.conversations(corpus), CONVERSATIONS)
    groups = chance.sample(groups_of(bench, corpus), GROUPS)
    edge, truth = LocalRelease(release), exhaustive_ids(release, conversations)
    texts = [record.text for record in edge.whole_store.replies()]
    release.with_suffix(".texts").write_text("\0".join(texts))

    own = edge.index.manifest.conversations.fetch_margin
    ours = [
        cold_costs(routed(with_margin(edge, margin), conversations), truth, cluster_sizes(edge))
        for margin in (2 * own, 1.5 * own, own, own / 3, 0)
    ]
    contexts = [
        [edge.index.conversations.tracker.follow(t).step.context for t in calls]
        for calls in conversations
    ]
    ivf = ivf_curves(edge.whole_store, contexts, truth, release.with_suffix(".ivf"))
    for lists, curve in ivf.items():
        for probes, costs in curve.items():
            bench.report(f"{corpus} IVF", lists=lists, probes=probes, **costs)
    probes = next((p for p, c in ivf[256].items() if c["agreement"] >= ours[2]["agreement"]), 16)

    minilm = MiniLM()
    tuned = tune_minilm(minilm, groups)
    write_hnsw(minilm, texts, release.with_suffix(".hnsw"))
    best = max(tuned, key=tuned.get)
    settings = {"rejoinder": None, "rejoinder-exhaustive": None, "ivf": probes, "hnsw": best}
    systems = {name: load(name, release, setting) for name, setting in settings.items()}
    systems |= {setting: load("hnsw", release, setting) for setting in tuned if setting != best}
    latency = time_in_turn(systems, conversations[:TIMED_CONVERSATIONS])
    for setting, quality in tuned.items():
        median_ms = latency["hnsw" if setting == best else setting]
        bench.report(f"{corpus} MiniLM", context=setting, r10_at_1=quality, median_ms=median_ms)

    quality = evaluate_groups(edge, groups)["r10_at_1"]
    costs = {"rejoinder": ours[2], "ivf": ivf[256][probes]}
    for name, setting in settings.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            memory = fresh.submit(megabytes_to_serve, name, release, setting, conversations[0])
        bench.report(
            f"{corpus} {name}",
            setting=setting,
            r10_at_1=tuned[best] if name == "hnsw" else quality,
            median_ms=latency[name],
            times_quicker_than_minilm=latency["hnsw"] / latency[name],
            memory_mb=memory.result(),
            **costs.get(name, {}),
        )
    return ours, ivf


def draw(curves, path):
    figure = Figure(figsize=(9, 2.9 * len(curves)), layout="constrained")
    rows = figure.subplots(len(curves), 2, sharey="row", squeeze=False)
    labels = {"fetches": "Fetches per conversation", "megabytes": "MB per conversation"}
    for axes, (corpus, (ours, ivf)) in zip(rows, curves.items(), strict=True):
        for ax, (cost, label) in zip(axes, labels.items(), strict=True):

            def points(curve, cost=cost):
                return [c[cost] for c in curve], [c["agreement"] for c in curve]

            ax.plot(*points(ours), "o-", color="#c2410c", label="Rejoinder", ms=4)
            ax.plot(*points(ours[2:3]), "*", color="#c2410c", ms=14, label="its default")
            for (lists, curve), grey in zip(
                ivf.items(), ("#b6bcc6", "#7b8494", "#374151"), strict=True
            ):
                ax.plot(
                    *points(curve.values()), ".-", color=grey, label=f"FAISS IVF, {lists} lists"
                )
            ax.set(xlabel=label, xscale="log")
            ax.set_xticks(ticks := [1, 2, 5, 10, 20, 50][: 6 if cost == "fetches" else 4], ticks)
            ax.minorticks_off()
            ax.grid(alpha=0.25)
        axes[0].set_ylabel(f"{corpus}: top-1 agreement")
    rows[0][1].legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    bench = Bench(__doc__, ["sgd"])
    draw({corpus: compare(bench, corpus) for corpus in bench.parts}, bench.work / "agreement.png")
