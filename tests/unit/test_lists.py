"""The logs choose which item of a list speaks for it, and a page's length is no total."""

import random

import pytest

from logs import log, offers, prepared

DELIVERED = "Your parcel has been delivered."
IN_TRANSIT = "Your parcel is still in transit."
SHORT = "One of your items is out of stock."
COMPLETE = "Everything in your order is ready."


def tracked(*states):
    return {
        "events": [{"state": state, "depot": n} for n, state in enumerate(("created", *states))]
    }


def ordered(*states):
    return {"lines": [{"sku": 100 + n, "stock": state} for n, state in enumerate(states)]}


@pytest.fixture(scope="module")
def desk():
    logs = []
    for n in range(24):
        moves = ["moving"] * (1 + n % 3)
        stock = ["ready"] * 4
        logs += [
            log(f"Where is it, {n}?", tracked(*moves, "delivered"), f"A: {DELIVERED}"),
            log(f"Where is that, {n}?", tracked(*moves), f"A: {IN_TRANSIT}"),
            log(f"Is it ready, {n}?", ordered(*stock), f"A: {COMPLETE}"),
        ]
        stock[n % 4] = "short"
        logs.append(log(f"Is that ready, {n}?", ordered(*stock), f"A: {SHORT}"))
    return offers(logs)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (tracked("moving", "moving"), {IN_TRANSIT}),
        (tracked(*["moving"] * 300, "delivered"), {DELIVERED}),
        (tracked("moving", "lost"), set()),
        (ordered("ready", "ready"), {COMPLETE}),
        (ordered("ready", "short", "ready"), {SHORT}),
    ],
)
def test_a_list_is_read_by_the_item_that_the_replies_went_by(desk, result, expected):
    assert desk("Is it moving or delivered?", result) == expected


def hits(count, **more):
    return {"hits": [{"id": 9000 + n} for n in range(count)], **more}


def searches(**totals):
    logs = []
    for count in [*range(3, 12)] * 2:
        more = dict.fromkeys(totals, count)
        logs.append(log(f"Search {len(logs)}", hits(count, **more), f"A: I found {count} flats."))
    return offers(logs)


def test_a_length_is_stated_only_where_nothing_suggests_further_pages():
    desk = searches()
    assert desk("Search", hits(10)) == {"I found 10 flats."}
    assert not desk("Search", hits(10, total=57))
    assert not desk("Search", hits(10, has_more=True))


def test_a_total_is_preferred_to_a_length_that_has_always_equalled_it():
    assert searches(total=True)("Search", hits(10, total=57)) == {"I found 57 flats."}


def test_a_list_of_search_hits_is_still_read_from_its_first():
    rng, logs = random.Random(0), []
    for n in range(60):
        # The last hit tells the town, as the first does, but names are no statuses.
        town = n % 4
        names = [f"Inn {rng.randrange(40)}{town}", f"Lodge {town}"]
        found = {"hits": [{"name": name} for name in names]}
        logs.append(log(f"Find {n}", found, f"A: {names[0]} is in town {town}."))
    assert not prepared(logs).replies.schema.list_views
