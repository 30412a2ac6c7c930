"""How cost grows with the store, up to a million replies, and with a conversation's length."""

import json
import random
import re
import tempfile
import time
from itertools import chain
from pathlib import Path
from statistics import fmean, median

from benchmarks.common import CORPORA, Bench, time_in_turn
from benchmarks.routing import cluster_sizes, cold_costs, exhaustive_ids, routed
from benchmarks.serving import drive, peak_megabytes, respond
from harness import Stack
from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.scan import Scan
from rejoinder.text.messages import Turn
from rejoinder_build.readers import read_corpus

SIZES = {"10k": 10_000, "83k": None, "1m": 1_000_000}


def write_store(bench, path, size):
    """Real conversations first. Past those the store is synthetic: they come round again, each
    reply's ending swapped for that of another reply that has a word in common at the seam."""
    files = [bench.data / CORPORA[corpus][0] for corpus in ("sgd", "dailydialog")]
    real = read_corpus(files[:1] if size < 80_000 else files).conversations
    chance, endings, seen = random.Random(0), {}, set()
    chance.shuffle(real)
    for conversation in real:
        for place in conversation.call_positions():
            for seam in re.finditer(r" \S+", text := conversation.turns[place].text):
                endings.setdefault(seam[0], []).append((text, seam.start()))

    def recombine(text):
        seams = [seam for seam in re.finditer(r" \S+", text) if seam[0] in endings]
        if text not in seen or not seams:
            return text
        seam = chance.choice(seams)
        other, start = chance.choice(endings[seam[0]])
        return text[: seam.start()] + other[start:]

    with path.open("w") as file:
        for lap, conversation in ((lap, each) for lap in range(100) for each in real):
            messages = [{"role": turn.role, "content": turn.text} for turn in conversation.turns]
            for reply in (message for message in messages if message["role"] == "assistant"):
                reply["content"] = recombine(reply["content"]) if lap else reply["content"]
                seen.add(reply["content"])
            print(json.dumps({"messages": messages}), file=file)
            if len(seen) >= size:
                return


def release_of(bench, name):
    if SIZES[name] is None:
        return bench.release("sgd")
    corpus = bench.work / f"store-{name}.jsonl"
    if not corpus.exists():
        write_store(bench, corpus, SIZES[name])
    return bench.build(f"store-{name}", corpus, "--model", bench.release("sgd"))


def edge_megabytes(release, conversations):
    with tempfile.TemporaryDirectory() as scratch, Stack(Path(scratch)) as stack:
        server = stack.serving(release)
        edge = stack.edge(server)
        drive(edge.port, [[*map(respond, calls)] for calls in conversations], 4)
        return peak_megabytes(edge)


def cosine_lost(edge, conversations):
    """How much worse a call's best reply scores than the store's best, on average."""
    losses = []
    for turns in chain(*conversations[::4]):
        outcome = edge.respond(Request(turns, 1, 0))
        best = Scan([edge.whole_store], outcome.context.queries).top()
        # A part of the message is scored against another vector, so its cosine does not compare.
        found = [each.score for each in outcome.candidates if not each.features.part]
        losses += [best - max(found)] if found else []
    return fmean(losses)


def by_store(bench, conversations):
    warm = {}
    for name in bench.parts:
        release = release_of(bench, name)
        edge = LocalRelease(release)
        truth = exhaustive_ids(release, conversations)
        bench.report(
            f"store of {name}",
            replies=edge.index.manifest.replies,
            clusters=len(cluster_sizes(edge)),
            **cold_costs(routed(edge, conversations), truth, cluster_sizes(edge)),
            cosine_lost=cosine_lost(edge, conversations),
            edge_peak_mb=edge_megabytes(release, conversations),
        )
        unseen = LocalRelease(release)
        unseen.cluster = edge.cluster  # warm clusters, and an empty memo
        warm[name] = lambda turns, edge=unseen: edge.respond(Request(turns, 3, 0))
    bench.report("median ms by store", **time_in_turn(warm, conversations))


def by_length(bench, conversations):
    """Long conversations are validation ones laid end to end, so their topic keeps changing."""
    release = bench.release("sgd")
    stream = [turn for calls in conversations for turn in [*calls[-1], Turn("assistant", "Bye.")]]
    for length in (2, 20, 200):
        starts = range(0, 20 * 200, 200)
        scripts = [[stream[start : start + end] for end in range(1, length, 2)] for start in starts]
        edge, resumed, first_seen = LocalRelease(release), [], []
        fetched = [{c for _, used in calls for c in used} for calls in routed(edge, scripts)]
        for times, earlier in ((resumed, -1), (first_seen, 0)):
            fresh = LocalRelease(release)
            fresh.cluster = edge.cluster
            for calls in scripts:
                routed(fresh, [calls[:earlier]])
                started = time.perf_counter()
                fresh.respond(Request(calls[-1], 3, 0))
                times.append(1000 * (time.perf_counter() - started))
        bench.report(
            f"{length} turns",
            last_call_ms=median(resumed),
            without_memo_ms=median(first_seen),
            fetches=sum(map(len, fetched)) / len(scripts),
            megabytes=sum(cluster_sizes(edge)[c] for each in fetched for c in each) / 20e6,
            edge_peak_mb=edge_megabytes(release, scripts),
        )


if __name__ == "__main__":
    bench = Bench(__doc__, SIZES)
    sample = random.Random(0).sample(bench.conversations("sgd"), 300)
    by_store(bench, sample)
    by_length(bench, sample)
