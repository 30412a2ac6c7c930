"""Properties of the formats, caches and search, against plain reference implementations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, label_ranking_average_precision_score

from rejoinder.release.cluster import Cluster, StoredReply
from rejoinder.release.rules import NO_RULES, Age, Expected, Rules, ValueSource
from rejoinder.retrieval.scan import Likeness, Scan
from rejoinder.text.normalising import normalise, reply_id
from rejoinder.text.spans import letters_of, tokens_of, words_of
from rejoinder.text.splitting import closing_question
from rejoinder.vectors import Query, quantise
from rejoinder_build.evaluation.ranking_metrics import ranking_metrics
from rejoinder_build.indexing.reply_store import duplicate_groups

BETWEEN_REPLIES = Likeness(cosine=0.92, shared_words=0.7)

seeds = st.integers(0, 2**32 - 1)
conditions = st.lists(st.tuples(st.text(), st.tuples(st.text())), max_size=2).map(tuple)
rules = st.just(NO_RULES) | st.builds(
    Rules,
    sources=st.dictionaries(st.text(), st.lists(st.builds(ValueSource), max_size=2), max_size=2),
    records=st.tuples(st.builds(Expected, age=st.sampled_from(Age), fields=conditions)),
    never_after=st.just(("declines",)),
)
records = st.one_of(
    st.builds(
        StoredReply, st.text(), st.text(), st.dictionaries(st.text(), st.text(), max_size=2), rules
    ),
    st.text().map(lambda text: StoredReply(reply_id(text), text, {})),
)


def unit_vectors(seed, count, width=16):
    vectors = np.random.default_rng(seed).normal(size=(count, width)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def numbered(rows, vectors):
    rows = sorted(rows, key=str)
    return Cluster.of([StoredReply(str(row), f"reply{row}", {}) for row in rows], vectors[rows])


@given(st.lists(records, max_size=8), seeds)
def test_a_cluster_survives_its_blob(some, seed):
    vectors = quantise(unit_vectors(seed, len(some)))
    cluster = Cluster.from_blob(Cluster.of(some, vectors).to_blob())
    assert list(cluster.replies()) == some
    assert np.array_equal(cluster.vectors, vectors)


@given(seeds)
def test_int8_cosines_are_close_to_exact_ones(seed):
    query, *_ = vectors = unit_vectors(seed, 50, width=192)
    assert Query(query).cosines(quantise(vectors)) == pytest.approx(vectors @ query, abs=0.015)


@given(
    seeds,
    st.lists(st.lists(st.integers(0, 59), unique=True), max_size=4),
    st.sets(st.integers(0, 59)),
)
def test_search_equals_sorting_however_replies_are_spread(seed, spread, removed):
    vectors = quantise(unit_vectors(seed, 30))[np.arange(60) % 30]  # so that there are ties
    query = Query(unit_vectors(seed + 1, 1)[0])
    cosines = query.cosines(vectors)
    present = {row for rows in spread for row in rows} - removed
    expected = sorted(present, key=lambda row: (-cosines[row], str(row)))

    search = Scan([numbered(rows, vectors) for rows in spread], [query])
    found = search.best(len(vectors), lambda r: None if int(r.id) in removed else r)
    assert [int(match.reply.id) for match in found] == expected


def test_a_scan_reaches_the_last_of_thousands_of_rows_unless_told_to_give_up():
    vectors = quantise(unit_vectors(0, 1500))
    cluster, query = numbered(range(1500), vectors), Query(unit_vectors(1, 1)[0])
    worst = str(query.cosines(vectors).argmin())

    def found(patience):
        scan = Scan([cluster], [query])
        matches = scan.best(1, lambda r: r if r.id == worst else None, patience=patience)
        return [match.reply.id for match in matches]

    assert (found(np.inf), found(1000)) == ([worst], [])


@pytest.mark.parametrize("estimate", [False, True])
@pytest.mark.parametrize("with_groups", [False, True])
@pytest.mark.parametrize(
    ("removed", "expected"),
    [(None, ["Thank you!", "Goodbye"]), ("Thank you!", ["Many thanks", "Goodbye", "You, thank"])],
)
def test_search_skips_respellings_and_paraphrases(estimate, with_groups, removed, expected):
    texts = ["Thank you!", "thank  you.", "Many thanks", "Goodbye", "You, thank"]
    vectors = np.array([[120, 40], [100, 78], [119, 44], [0, 127], [-127, 0]], np.int8)
    groups = duplicate_groups(vectors, BETWEEN_REPLIES.cosine) if with_groups else None
    cluster = Cluster.of([StoredReply(text, text, {}) for text in texts], vectors, groups)
    search = Scan([Cluster.from_blob(cluster.to_blob())], [Query(np.array([1, 0]))], estimate)
    found = search.best(5, lambda r: None if r.id == removed else r, likeness=BETWEEN_REPLIES)
    assert [match.reply.text for match in found] == expected


@given(seeds)
def test_a_kind_is_its_first_row_and_the_rows_like_it(seed):
    vectors = quantise(unit_vectors(seed, 300, width=3))
    groups = duplicate_groups(vectors, BETWEEN_REPLIES.cosine)
    leaders = vectors[np.unique(groups, return_index=True)[1]].astype(int)
    alike = vectors @ leaders.T >= BETWEEN_REPLIES.cosine * 127**2
    assert np.array_equal(alike.argmax(1), groups)


@given(st.text(st.characters() | st.characters(categories=["Cs"])))
def test_any_text_normalises_to_encodable_text(text):
    assert normalise(f"\u3000{text}\n").encode() == normalise(text).encode()
    assert closing_question(normalise(text)) in normalise(text)


@given(seeds)
def test_ranking_metrics_agree_with_scikit_learn(seed):
    chance = np.random.default_rng(seed)
    scores, labels = chance.random((6, 10)), chance.random((6, 10)) < 0.2
    labels[0, 0], labels[1] = True, False
    ours = ranking_metrics(zip(scores.tolist(), labels.tolist(), strict=True))
    scores, labels = scores[labels.any(1)], labels[labels.any(1)]
    best_right = scores == (scores * labels).max(1, keepdims=True)
    assert ours["groups"] == len(labels)
    assert ours["map"] == pytest.approx(average_precision_score(labels, scores, average="samples"))
    assert ours["mrr"] == pytest.approx(label_ranking_average_precision_score(best_right, scores))
    top_two = np.take_along_axis(labels, (-scores).argsort(1)[:, :2], 1)
    assert ours["r10_at_2"] == pytest.approx((top_two.sum(1) / labels.sum(1)).mean())
    assert ours["p_at_1"] == pytest.approx(top_two[:, 0].mean())


def test_a_tie_is_a_miss():
    figures = ranking_metrics([([0.5] * 10, [True] + [False] * 9)])
    assert figures["r10_at_5"] == figures["r2_at_1"] == figures["p_at_1"] == 0
    assert figures["mrr"] == 0.1


@given(st.text(st.sampled_from("aZ09 .,:_-'\n"), max_size=20) | st.text(), st.integers(1, 120))
def test_the_quick_ways_to_a_texts_words_agree_with_the_slow_one(text, repeats):
    for each in (text, text * repeats):
        assert words_of(each) == tuple(token.word for token in tokens_of(each))
        assert letters_of(each) == letters_of(f"\u201c{each}\u201d")
