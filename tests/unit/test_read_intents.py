"""Bots' training files: Rasa's, and intents.json."""

import json
import re

import pytest

from reading import answers, read, refusal, save, scratch_folder
from rejoinder_build.readers import read_corpus

__all__ = ["scratch_folder"]  # a fixture that every test uses


NLU = """
nlu:
- intent: hours
  examples: |
    - when does [Leeds](city) open
    - is [York]{"entity": "city"} open
- intent: faq/parking
  examples:
  - text: |
      can I park
- intent: bye
  examples: |
    - no
- intent: order
  examples: |
    - one lamp
- synonym: leeds
  examples: |
    - LS1
"""
DOMAIN = """
responses:
  utter_hours:
  - text: At nine, {name}.
  - text: Never, for you.
    condition: [{type: slot, name: banned, value: true}]
  utter_faq/parking:
  - text: Yes.
  - image: car.png
  utter_farewell:
  - text: Goodbye.
  utter_thanks:
  - text: Thanks.
"""
RULES = """
rules:
- rule: part
  steps: [{intent: bye}, {action: utter_farewell}, {intent: order}, {action: utter_thanks}]
"""


@pytest.mark.parametrize("step", [1, -1])
def test_a_rasa_project_in_any_order(step):
    paths = [save("nlu.yml", NLU), save("rules.yml", RULES), save("domain.yml", DOMAIN)]
    corpus = read_corpus(paths[::step])
    assert answers(corpus) == {
        "At nine, {name}.": ["when does Leeds open", "is York open"],
        "Yes.": ["can I park"],
        "Goodbye.": ["no"],
        "Thanks.": [],
    }
    assert corpus.files[::step][0].dropped["intents with no response"] == 1


def test_rasa_examples_need_their_domain():
    assert re.match("nlu.yml, line 3: .* domain file", refusal("nlu.yml", NLU))


@pytest.mark.parametrize("wrapped", [True, False])
def test_intents(wrapped):
    intents = [
        {"tag": "hi", "patterns": ["Hi", "Hey"], "responses": ["Hello", "Welcome"]},
        {"tag": "fallback", "patterns": [""], "responses": "Sorry?"},
        {"tag": "weather", "patterns": ["Rain?"], "responses": []},
    ]
    corpus = read("intents.json", json.dumps({"intents": intents} if wrapped else intents))
    assert answers(corpus) == {"Hello": ["Hi", "Hey"], "Welcome": ["Hi", "Hey"], "Sorry?": []}
    assert [question for question, _ in corpus.unanswered] == ["Rain?"]


def test_a_broken_intent_is_named():
    content = (
        '{"intents": [{"patterns": [], "responses": ["Hi"]}, {"patterns": [{}], "responses": []}]}'
    )
    assert 'intent 2 needs "patterns"' in refusal("intents.json", content)
