"""The calls that clusters are stocked for, and the stocking."""

import random
from itertools import chain, islice
from statistics import fmean

import pytest
import torch
import torch.nn.functional as F

from rejoinder.models.identifier import SEARCHED, hold
from rejoinder_build.corpus import Conversation, FileLine, LoggedTurn
from rejoinder_build.indexing.clustering import FETCH_BUDGET, cluster
from rejoinder_build.indexing.demand import Demand
from rejoinder_build.indexing.identifier import looking_ahead
from rejoinder_build.indexing.traffic import CallVectors, scripts_of, up_to, variations


def conversation(roles, has_roles=True):
    names = {"u": "user", "a": "assistant", "t": "tool"}
    turns = [LoggedTurn(names[role], str(n), FileLine("log", n)) for n, role in enumerate(roles)]
    return Conversation(turns, has_roles)


def test_a_script_has_the_new_turns_of_each_call():
    assert scripts_of([conversation("uutaaua"), conversation("u")]) == [
        [["0", "1", "2"], ["3", "4", "5"]]
    ]


def test_without_roles_both_speakers_make_calls():
    assert scripts_of([conversation("uauau", has_roles=False)]) == [
        [["0"], ["1", "2"]],
        [["0", "1"], ["2", "3"]],
    ]


@pytest.mark.parametrize("language", ["en", "und"])
def test_variations_bring_new_topics_and_keep_to_them(language):
    random.seed(0)
    scripts = [[[f"the topic{n}"], ["ok", f"the topic{n}"]] for n in range(300)]
    varied = list(islice(variations(scripts, (language,)), 400))
    topics = [[call[-1].removeprefix("the").strip() for call in script] for script in varied]
    # Only a splice changes the topic part of the way through.
    assert 0.03 < fmean(len(set(each)) > 1 for each in topics) < 0.25
    assert {call[-1].split(" ")[0] for call in chain(*varied)} == {"the", ""}
    if language == "en":
        assert 0.1 < fmean(each[0].isalpha() for each in topics) < 0.4


def test_there_are_no_variations_on_nothing():
    assert up_to(10, variations([], ("en",))) == []


def test_looking_ahead_stops_at_the_end_of_a_conversation():
    covered = torch.tensor([[0.0], [0.0], [1.0], [0.0], [1.0]])
    targets = looking_ahead(covered, CallVectors(covered, [3, 1, 1]))[:, 0].tolist()
    assert 0 < targets[0] < targets[1] < targets[2] == targets[4]
    assert targets[3] == 0


@pytest.mark.slow
def test_new_conversations_find_their_best_replies_within_the_budget():
    torch.manual_seed(0)
    topics = torch.randn(40, 24)

    def about(numbers):
        return F.normalize(topics[numbers] + 0.6 * torch.randn(len(numbers), 24))

    def calls(count):
        """A conversation has six calls, and a third of them change the topic after three."""
        halves = torch.randint(40, (count, 1)).repeat(1, 2)
        halves[::3, 1] = torch.randint_like(halves[::3, 1], 40)
        return CallVectors(about(halves.repeat_interleave(3)), [6] * count)

    replies, logged, new = about(torch.arange(6000) % 40), calls(3000), calls(2000)
    demand = Demand.by(logged.contexts, replies, torch.zeros(6000))
    result = cluster(replies, demand, 900, logged, seed=0)
    assert len(torch.cat([result.core, *result.clusters]).unique()) == 6000
    assert max(map(len, result.clusters)) < 1000

    fetches, found = [], []
    for contexts in new.contexts.split(6):
        held, fetched = (), set()
        for context in contexts:
            held = hold(held, result.identifier.probabilities(context.numpy()), result.margin)
            rows = torch.cat([result.core, *(result.clusters[n] for n in held[:SEARCHED])])
            found.append((replies @ context).argmax() in rows)
            fetched.update(held)
        fetches.append(len(fetched))
    assert fmean(fetches) == pytest.approx(FETCH_BUDGET, abs=0.08)
    assert fmean(found) > 0.97
