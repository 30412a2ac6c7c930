"""The overlay, the catalogue and usage batches, against plain reference implementations."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.release.catalogue import Entry, read_shard, shard_of, write_shards
from rejoinder.release.cluster import Cluster, StoredReply
from rejoinder.release.overlay import Overlay
from rejoinder.release.usage import Usage
from rejoinder.sync_api import UsageBatch, first_batch

ids = st.sampled_from("abcde")
changes = st.fixed_dictionaries(
    {
        "rows": st.lists(st.integers(-100, 100), max_size=2),
        "text": st.none() | st.text(max_size=5),
        "metadata": st.none() | st.dictionaries(st.text(max_size=2), st.integers(0, 9), max_size=1),
        "removed": st.booleans(),
        "time": st.integers(1, 9),
    }
)


def layer(edits):
    rows = [(key, row) for key, edit in edits.items() for row in edit["rows"]]
    vectors = np.array([[row] * 16 for _, row in rows], np.int8).reshape(-1, 16)
    cluster = Cluster.of([StoredReply(key, "built", {}) for key, _ in rows], vectors)
    return Overlay(
        cluster,
        cluster,
        wordings={key: e["text"] for key, e in edits.items() if e["text"] is not None},
        metadata={key: e["metadata"] for key, e in edits.items() if e["metadata"] is not None},
        removed=frozenset(key for key, e in edits.items() if e["removed"]),
        removed_at={key: e["time"] for key, e in edits.items() if e["removed"]},
        restored_at={key: e["time"] for key, e in edits.items() if not e["removed"]},
        trigrams=frozenset(),
        covers=frozenset(edits),
    )


def meaning(overlay):
    rows = [
        sorted((r.id, int(v[0])) for r, v in zip(c.replies(), c.vectors, strict=True))
        for c in (overlay.answers, overlay.replies)
    ]
    applied = [overlay.apply(StoredReply(key, "built", {"from": "source"})) for key in "abcde"]
    return rows, applied, overlay.removals_after(dict.fromkeys("abc", 5))


@given(st.lists(st.dictionaries(ids, changes), max_size=4))
def test_stored_layers_mean_what_each_replys_last_edit_does(layers):
    latest = {key: edit for edits in layers for key, edit in edits.items()}
    stored = Overlay.from_shards(layer(edits).to_blob() for edits in layers)
    assert meaning(stored) == meaning(layer(latest))


def test_only_a_later_restore_ends_a_removal():
    def after(**edit):
        plain = {"rows": [], "text": "reworded", "metadata": None}
        return layer({"a": plain | edit}).removals_after({"a": 5, "b": 0})

    assert after(removed=False, time=6) == {"b": 0}
    assert after(removed=False, time=4) == {"a": 5, "b": 0}
    assert after(removed=True, time=3) == {"a": 5, "b": 0}
    assert after(removed=True, time=7) == {"a": 7, "b": 0}


def test_each_catalogue_entry_is_in_the_shard_that_its_id_names():
    entries = [Entry(str(n), "é\n" * 250, {"n": n}, "faq.csv", n, ("why?",)) for n in range(3000)]
    shards = [read_shard(shard) for shard in write_shards(entries)]
    assert len(shards) > 2
    assert sorted((entry for shard in shards for entry in shard), key=lambda e: e.line) == entries
    assert all(shard_of(e.id, len(shards)) == n for n, shard in enumerate(shards) for e in shard)


@given(st.dictionaries(ids, st.builds(Usage, *[st.integers(1, 9000)] * 3)))
def test_any_counts_go_whole_in_batches_that_the_server_takes(counts):
    while counts:
        batch = UsageBatch(edge="an-edges-name", batch=1, counts=first_batch(counts)).counts
        left = {key: np.subtract(usage, batch.get(key, 0)) for key, usage in counts.items()}
        assert batch
        assert min(map(min, left.values())) >= 0
        counts = {key: Usage(*usage.tolist()) for key, usage in left.items() if usage.any()}
