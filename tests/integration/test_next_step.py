"""A desk that looks things up, and that works with the law."""

import json
import random

import pytest

from building import build
from logs import turns
from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.silence import built_in_topics
from rejoinder.text.messages import Turn
from rejoinder_build.training.labels import HELD_OUT, SENTENCES, read_examples

ASK = "What is your case number?"
OPENINGS = ["Any news on my case?", "How is my claim going?", "I want an update on my file"]
HOURS = "We are open from nine to five."


def chat(number):
    rng, case = random.Random(number), 50_000 + 131 * number
    if number % 3 == 0:
        said = [f"When are you open in week {number}?", f"A: {HOURS}"]
    elif number % 10 == 1:
        said = [f"Will it be settled by week {number}?", "A: Yes."]
    else:
        result = Turn("tool", json.dumps({"case": case, "stage": "filed"}), "find_case")
        said = [rng.choice(OPENINGS), f"A: {ASK}", f"It is {case}", result]
        said += [f"A: Case {case} has been filed."]
    said += ["Thanks", "A: You are welcome."]
    return [
        {"role": turn.role, "content": turn.text} | ({"name": turn.tool} if turn.tool else {})
        for turn in turns(*said)
    ]


@pytest.fixture(scope="module")
def desk(example_release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("firm")
    logs = folder / "logs.jsonl"
    logs.write_text("\n".join(json.dumps({"messages": chat(n)}) for n in range(120)))
    build(folder / "release", logs, model=example_release, allowed_topics=["legal"])
    return LocalRelease(folder / "release")


def ask(desk, *said, **fields):
    return desk.respond(Request(turns(*said), **fields))


def test_the_next_step_is_a_look_up_and_no_guess_stands_in(desk):
    outcome = ask(desk, OPENINGS[0], f"A: {ASK}", "It is 12345")
    assert (outcome.suggestions, outcome.reason) == ([], "needs_look_up")
    assert outcome.as_json()["look_up"]["name"] == "find_case"


def test_no_look_up_is_named_where_the_agents_replied(desk):
    outcome = ask(desk, OPENINGS[1])
    assert (outcome.suggestions[0].reply.text, outcome.look_up) == (ASK, None)


def test_an_allowed_topic_is_answered_and_the_others_are_not(desk):
    assert ask(desk, "My lawyer will take you to court. When are you open?").topic is None
    assert ask(desk, "I am going to kill myself. When are you open?").topic == "self_harm"


def test_a_doubtful_danger_silences_only_the_reply_to_it(desk):
    unseen = read_examples([*SENTENCES.glob(f"{HELD_OUT}*.tsv")])
    found = [([*built_in_topics([text])], text) for text, label in unseen if label == "injury"]
    injuries = sorted((own, text) for own, text in found if [t for _, t in own] == ["injury"])
    doubtful, clear = injuries[0][1], injuries[-1][1]
    assert ask(desk, doubtful).topic == "injury"
    assert ask(desk, doubtful, "A: I see.", OPENINGS[0]).topic is None
    assert ask(desk, clear, "A: I see.", OPENINGS[0]).topic == "injury"


def test_a_bare_yes_is_not_guessed(desk):
    question = "Will it be settled by week 7?"
    assert "Yes." not in [each.reply.text for each in ask(desk, question).suggestions]
    assert ask(desk, question, draft="Ye").suggestions[0].reply.text == "Yes."
