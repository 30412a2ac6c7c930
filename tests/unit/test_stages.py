"""The encode, search, decide and fill stages, on an index whose encoder is a bag of words."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logs import turns
from rejoinder.models.encoders import ConversationEncoder, Step
from rejoinder.release.blobs import Blob, Network
from rejoinder.release.cluster import Cluster, StoredReply
from rejoinder.release.manifest import ConversationIndex, FaqIndex, Manifest
from rejoinder.release.message_model import MessageModel
from rejoinder.release.overlay import Overlay
from rejoinder.release.rules import Expected, Rules, Schema
from rejoinder.release.scorer import Calibration, Features, Scorer, chances_of
from rejoinder.retrieval.call import Candidate, Request
from rejoinder.retrieval.candidates import off_topic
from rejoinder.retrieval.decide import decide
from rejoinder.retrieval.encode import encode
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.ground import Grounds
from rejoinder.retrieval.index import Conversations, Index
from rejoinder.retrieval.narrowing import begun_rows
from rejoinder.retrieval.pipeline import advance, respond
from rejoinder.retrieval.plugins import IdentifierRouter, NoReranker, Route
from rejoinder.retrieval.rank import rank
from rejoinder.retrieval.read import read
from rejoinder.retrieval.scan import Likeness
from rejoinder.retrieval.tracker import Tracker
from rejoinder.text.fingerprints import Fingerprints
from rejoinder.text.normalising import normalise, words
from rejoinder.text.spelling import Spelling, trigrams_of
from rejoinder.vectors import Query, stack

WORDS = ["other", "parcel", "refund", "invoice", "weather", "eta", "shipped"]
BLOB = Blob.of(b"")
SCORER = Scorer.typical(0.4, 0.6, has_logs=True)


class Bag:
    """Reads only the last turn, and notes each turn that it is given."""

    start = np.zeros(1, np.float32)

    def __init__(self):
        self.read = []

    def tokens(self, text):
        self.read.append(text)
        return [WORDS.index(word) for word in words(text) if word in WORDS] or [0]

    def reply(self, ids):
        counts = np.bincount(ids, minlength=len(WORDS)).astype(np.float32)
        return counts / np.linalg.norm(counts)

    def advance(self, state, ids):
        return state

    def step(self, state, ids):
        vector = self.reply(ids)
        return Step(state, vector, Query(vector), vector, len(ids))


def cluster_of(*rows, priors=None):
    bag = Bag()
    records = [StoredReply(row, row, {}) if isinstance(row, str) else row for row in rows]
    vectors = stack([bag.reply(bag.tokens(normalise(record.text))) for record in records])
    return Cluster.of(records, vectors, priors=priors)


def index_of(*rows, priors=None, **changes):
    bag, network = Bag(), Network(model=BLOB, tokenizer=BLOB)
    stored = ConversationIndex(encoder=network, core=BLOB)
    scale = Calibration(quantiles=[0.3, 1])
    faq = FaqIndex(encoder=network, rows=BLOB, scale=scale, threshold=0.6, addition_bias=0)
    manifest = Manifest(
        format_version=3, base_model="", replies=len(rows), threshold=0.06, scorer=SCORER,
        messages=BLOB, answers=faq, conversations=stored, catalogue=[BLOB.sha256],
    )  # fmt: skip
    encoder = ConversationEncoder(bag, bag.tokens)
    parts = Tracker(encoder, None, 0), cluster_of(*rows, priors=priors), IdentifierRouter()
    reading = Schema(status_keys=frozenset(["status"])), Likeness(0.92, 0.7)
    store = replace(
        Conversations(stored, encoder, *parts, NoReranker(), False, *reading), **changes
    )
    spelling = Spelling(trigrams_of([*WORDS, "my", "and", "where", "is"]), {}, Fingerprints.of())
    overlay = Overlay.from_shards([])
    return Index(manifest, SCORER, MessageModel(spelling), cluster_of(), overlay, None, store)


def offered(index, *said, **fields):
    return [
        each.reply.text
        for each in advance(respond(index, Request(turns(*said), **fields))).suggestions
    ]


def encoded(index, *said):
    message = read(index, turns(*said))
    return encode(index, index.conversations, message, Grounds(index.schema, message.turns, {}))


LOOK_UP = ("My parcel", {"status": "shipped", "eta": "Friday"}, "A: It comes on Friday.", "Friday?")


def test_the_encoder_reads_statuses_and_the_names_of_values():
    index = index_of("parcel")
    encoded(index, *LOOK_UP)
    read_so = ["my parcel", "§ status shipped eta", "it comes on eta.", "eta?"]
    assert index.conversations.encoder.network.read == read_so


def test_a_later_call_reads_only_its_new_turns_and_reads_them_alike():
    index = index_of("parcel")
    encoded(index, *LOOK_UP[:2])
    index.conversations.encoder.network.read.clear()
    encoded(index, *LOOK_UP)
    assert index.conversations.encoder.network.read == ["it comes on eta.", "eta?"]


def test_rank_reads_a_conversation_as_respond_does_so_that_they_can_share_a_memo():
    index = index_of("parcel", "eta")
    assert rank(index, turns(*LOOK_UP), ["parcel", "eta"]) == pytest.approx([0, 1], abs=0.01)
    assert offered(index, *LOOK_UP, min_confidence=0)[0] == "eta"


def test_an_encoder_that_was_trained_without_tool_results_is_not_given_them():
    index = index_of("parcel", "shipped", schema=Schema(reads_results=False))
    assert offered(index, *LOOK_UP[:2]) == ["parcel"]


def test_messages_in_a_row_are_read_as_one():
    assert offered(index_of("parcel", "other"), "Where is my parcel", "please") == ["parcel"]


def test_two_requests_in_one_message_each_get_a_place():
    index = index_of(
        "parcel", "parcel parcel refund", "parcel parcel weather", "parcel parcel eta", "invoice"
    )
    assert "invoice" in offered(index, "Where is my parcel parcel parcel? Where is my invoice?")


@pytest.mark.parametrize("estimates", [False, True])
def test_a_prior_favours_the_reply_that_is_sent_more(estimates):
    rows = "parcel refund", "parcel invoice"
    for priors, best in (([0.05, 0], rows[0]), ([0, 0.05], rows[1])):
        assert offered(index_of(*rows, priors=priors, estimates=estimates), "parcel")[0] == best


def test_a_search_asks_for_its_clusters_and_does_no_fetching_itself():
    class Router:
        def route(self, context):
            return (yield Route([7], np.ones(8)))

    call = respond(index_of("refund", router=Router()), Request(turns("parcel")))
    assert advance(call).clusters == [7]
    assert advance(call, [cluster_of("parcel")]).suggestions[0].reply.text == "parcel"


def test_filter_and_exclude_apply_before_paraphrases_are_dropped():
    rows = [
        StoredReply("moss", "Parcel!", {"brand": "moss"}),
        StoredReply("both", "Parcel?", {"brand": ["fern", "ivy"]}),
        StoredReply("any", "Your parcel", {}),
    ]
    index = index_of(*rows, priors=[0.02, 0.01, 0])
    assert offered(index, "parcel") == ["Parcel!"]
    assert offered(index, "parcel", filter={"brand": "ivy"}) == ["Parcel?"]
    assert offered(index, "parcel", filter={"brand": ["oak", "elm"]}) == ["Your parcel"]
    assert offered(index, "parcel", exclude={"moss"}) == ["Parcel?"]


def test_a_draft_finds_its_reply_behind_thousands_of_better_ones():
    index = index_of(*(f"parcel {n}" for n in range(3000)), "Zounds, a parcel refund")
    assert offered(index, "parcel", draft="zoun") == ["zounds, a parcel refund"]


@given(st.lists(st.text("aB İß’'{}é", max_size=50), min_size=1, max_size=4), st.integers(0, 50))
def test_narrowing_keeps_every_row_that_starts_with_the_draft(texts, length):
    draft = normalise(texts[0])[:length]
    kept = begun_rows(cluster_of(*texts), [draft], ())
    assert all(
        keep for keep, text in zip(kept, texts, strict=True) if normalise(text).startswith(draft)
    )


def test_a_removed_replys_messages_do_not_go_to_another():
    index = index_of("parcel", "parcel refund invoice")
    assert offered(index, "parcel", exclude={"parcel"}) == ["parcel refund invoice"]
    assert offered(index.without(frozenset(["parcel"])), "parcel") == []


def decided(answers, replies):
    """From the cosines of approved answers and of logged replies: their names, and confidences."""
    features = {}
    for kind, cosines, floor in (
        ("answer", answers, SCORER.answer_floor),
        ("logged", replies, SCORER.logged_floor),
    ):
        for number, cosine in enumerate(cosines):
            own = {kind: 1, f"{kind}_fit": cosine - floor, f"{kind}_lag": cosines[0] - cosine}
            features[f"{kind}{number}"] = Features(**own, off_topic=off_topic(cosine - floor))
    candidates = [Candidate(StoredReply(name, name, {}), 0, own) for name, own in features.items()]
    return {each.reply.id: each.confidence for each in decide(SCORER, candidates, SCORER.threshold)}


@pytest.mark.parametrize(
    ("answers", "replies", "order"),
    [
        ([0.62], [0.95], ["logged0", "answer0"]),
        ([0.7], [0.6], ["answer0", "logged0"]),
        ([0.55], [0.95], ["logged0"]),
        ([0.55], [0.3], []),
        ([0.4], [0.9, 0.85, 0.5], ["logged0", "logged1"]),
    ],
)
def test_answers_and_logged_replies_share_one_order(answers, replies, order):
    confidences = decided(answers, replies)
    assert list(confidences) == order
    assert list(confidences.values()) == sorted(confidences.values(), reverse=True)


@given(st.lists(st.floats(-30, 30), min_size=1, max_size=3))
def test_the_rivals_and_none_share_one_probability(logits):
    logits.sort(reverse=True)
    assert sum(chances_of(logits)) + 1 / (1 + np.exp(logits).sum()) == pytest.approx(1)


def test_a_draft_lets_a_poor_reply_through_but_does_not_make_it_look_sure():
    index = index_of("Sorry about the weather, weather, weather and parcel")
    assert offered(index, "parcel") == []
    [found] = advance(respond(index, Request(turns("parcel"), draft="Sorry about"))).suggestions
    assert found.confidence < 0.5


def test_a_reply_that_is_found_by_a_question_still_needs_its_result():
    index, rules = (
        index_of("parcel"),
        Rules(records=(Expected(fields=(("status", ("shipped",)),)),)),
    )
    for said, is_offered in ((LOOK_UP[:1], False), (LOOK_UP[:2], True)):
        fill = Filler(index, Request(turns(*said)), read(index, turns(*said)))
        assert bool(fill(StoredReply("id", "It has left.", {}, rules))) == is_offered


def test_confidence_falls_with_a_close_rival_whatever_top_k_is():
    alone, contested = (decided([], [0.9, rival])["logged0"] for rival in (0.5, 0.89))
    assert alone > 0.95 > 0.6 > contested
    index = index_of("parcel", "parcel refund", "parcel invoice", "parcel weather", "parcel eta")
    firsts = (advance(respond(index, Request(turns("parcel"), top_k))) for top_k in (1, 5))
    assert len({outcome.suggestions[0].confidence for outcome in firsts}) == 1
