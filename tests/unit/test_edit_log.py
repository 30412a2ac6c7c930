"""The edit log's segments, against a plain dict, and Redis URLs."""

import random
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from redis.asyncio.connection import parse_url

from rejoinder.errors import InputError
from rejoinder.release.catalogue import Entry
from rejoinder_server.edit_log import Layout, Log, Segment
from rejoinder_server.edits import Edit, Retired
from rejoinder_server.stores.redis_link import Location

plain_edits = st.builds(
    Edit,
    st.integers(0, 30).map(str),
    st.none() | st.text(max_size=5),
    st.none() | st.dictionaries(st.text(max_size=2), st.none() | st.integers(0, 9), max_size=1),
    st.lists(st.text(max_size=3), max_size=2).map(tuple),
    st.booleans(),
    st.integers(0, 2**42),
    st.none() | st.just(Entry("id", "text", {"a": [1]}, "faq.csv", 2, logged=True)),
    st.none() | st.just(Retired("build", Edit("id", "text"), "other")),
)


@given(st.lists(st.lists(plain_edits, max_size=4), max_size=25), st.sampled_from([0, 0.5]))
def test_a_stored_log_holds_each_replys_last_edit(batches, stale_share):
    log, expected = Log(), {}
    for batch in batches:
        changes = {edit.id: edit for edit in batch}
        log = log.appended(changes, Layout(1000, stale_share))
        expected |= changes
    stored = Log([Segment.from_blob(segment.to_blob(), "") for segment in log.segments])
    assert stored.edits.keys() == expected.keys()
    assert all(stored.edits[key] == edit for key, edit in expected.items())
    held = sum(len(segment.edits) for segment in log.segments)
    assert held * (1 - stale_share) <= len(expected)


def test_the_cost_of_an_edit_does_not_grow_with_their_number():
    log, written, chance = Log(), [], random.Random(0)
    for number in range(4000):
        edit = Edit(str(number if number % 2 else chance.randint(0, number)), f"text {number}")
        before, log = set(log.segments), log.appended({edit.id: edit}, Layout(2**15, 0.5))
        written.append(sum(len(s.edits) for s in log.segments if s not in before))
        assert len(log.segments) < 35
    assert mean(written[2000:]) < 1.3 * mean(written[:2000]) < 8


@pytest.mark.parametrize("password", ["a/b", "a/b?c#d", "1/2", "p@ss:w,rd", "a b[c]"])
def test_a_password_may_have_any_character(password):
    location = Location.parse(f"rediss://me:{password}@one:7000,[::1]:7001/2?ssl_cert_reqs=none")
    found = [parse_url(location.url(node)) for node in location.nodes]
    assert [(f["host"], f["port"]) for f in found] == [("one", 7000), ("::1", 7001)]
    assert {(f["username"], f["password"], f["db"]) for f in found} == {("me", password, 2)}


def test_urls_that_worked_before_mean_the_same():
    for url in ("redis://:a%2Fb@host", "redis://host:1/3?password=a@b", "redis://my_redis/"):
        location = Location.parse(url)
        assert parse_url(location.url(location.nodes[0])) == parse_url(url)


@pytest.mark.parametrize("url", ["redis://:se/cret@host:port", "redis://:se/cret@host:99999"])
def test_a_bad_url_is_refused_without_repeating_it(url):
    with pytest.raises(InputError) as refusal:
        Location.parse(url)
    assert "cret" not in str(refusal.value)
    assert refusal.value.__context__ is None
