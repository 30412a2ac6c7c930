"""How often a suggestion does what the agent's reply did, where agents word every reply freely.

The corpus labels each agent's turn with its dialogue acts, which only this judge reads. It learns
from the train split to find the acts of any text. A suggestion is right if it has the acts of the
true turn, states the looked-up values that the true turn gave, and invents no value.

first, top3       the first suggestion is right; one of three is. No suggestion is a miss
valued_top3       top3 for the turns that state a looked-up value
sure_first        first for the most confident third of the calls
invented          one of the three has a number or a name that the conversation does not
false_success     one of the three reports a success that the agent did not
named_look_up     of the messages that a tool followed, those whose `look_up` is that tool
needless_look_up  of the messages that a reply followed, those that get a `look_up`
"""

import json
import math
import re
from collections import Counter
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks.common import Bench, confidence_figures, conversations_in, turns_of
from rejoinder.local import LocalRelease
from rejoinder.retrieval.call import Request
from rejoinder.text.spans import Phrases

ANYTHING_ELSE = "REQ_MORE"
SUCCESS = "NOTIFY_SUCCESS"


def words(text):
    return tuple(re.findall(r"\w+", re.sub(r"(?<=\d),(?=\d)", "", text.lower())))


def has(text, phrase):
    return f" {' '.join(phrase)} " in f" {' '.join(text)} "


def acts_of(turn):
    """An answer and a question keep their subject, and a yes or no its side."""
    found = set()
    for act, slot, values in turn["acts"]:
        side = values[0] if act == "INFORM" and values[0] in ("True", "False") else ""
        found.add(f"{act} {slot} {side}" if act in ("INFORM", "REQUEST") else act)
    return found


def results_in(messages):
    return [json.loads(each["content"])["results"] for each in messages if each["role"] == "tool"]


def looked_up(messages):
    return {words(v) for found in results_in(messages) for hit in found for v in hit.values()}


class LabelledCall(NamedTuple):
    request: Request
    acts: set
    answers: set  # looked-up values, all of which a right suggestion has
    offers: set  # and of which it has one
    known: tuple  # the words of the conversation, of the true turn, and the results' counts

    @classmethod
    def of(cls, history, turn):
        def stated(kind):
            given = {words(v) for act, _, values in turn["acts"] if act == kind for v in values}
            found = given & looked_up(history)
            return {v for v in found if len(" ".join(v)) > 3 and has(words(turn["content"]), v)}

        said = [each["content"] for each in (*history, turn)]
        known = words(" ".join([*said, *(str(len(found)) for found in results_in(history))]))
        request = Request(turns_of(history))
        return cls(request, acts_of(turn), stated("INFORM"), stated("OFFER"), known)


class ActJudge:
    def __init__(self, training):
        turns = [turn for messages in training for turn in messages if "acts" in turn]
        features = TfidfVectorizer(
            preprocessor=lambda text: re.sub(r"\d+", "0", text.lower()),
            token_pattern=r"\w+|[?$:]",
            ngram_range=(1, 2),
            min_df=2,
            sublinear_tf=True,
        )
        labels = MultiLabelBinarizer()
        model = make_pipeline(features, OneVsRestClassifier(LinearSVC(C=2, random_state=0)))
        model.fit([turn["content"] for turn in turns], labels.fit_transform(map(acts_of, turns)))
        self._read = lambda texts: map(set, labels.inverse_transform(model.predict(texts)))
        self._names = Phrases({name: name for name in names_in(training)})

    def marks(self, calls, offered):
        """For each suggestion of each call: is it right, does it invent, does it claim success?"""
        texts = sorted({text for own in offered for text, _ in own})
        acts = dict(zip(texts, self._read(texts), strict=True))
        return [
            [self._mark(call, words(text), acts[text]) for text, _ in own]
            for call, own in zip(calls, offered, strict=True)
        ]

    def _mark(self, call, said, acts):
        numbers = set(re.findall(r"\d+", " ".join(call.known)))
        numbers |= {n.lstrip("0") for n in numbers}
        numbers |= {str(int(n) - 12) for n in numbers if n and 12 < int(n) < 24}
        invents = not numbers.issuperset(re.findall(r"\d+", " ".join(said))) or not all(
            has(call.known, span.value) for span in self._names.find(said)
        )
        has_values = all(map(partial(has, said), call.answers)) and (
            not call.offers or any(map(partial(has, said), call.offers))
        )
        is_right = has_values and not invents and does_the_same(acts, call.acts)
        return is_right, invents, SUCCESS in acts - call.acts


def does_the_same(said, true):
    """It may ask for fewer details, but for no others. "Anything else?" may come or go."""
    if max(len(said), len(true)) > 1:
        said = said - {ANYTHING_ELSE}
        true = true - {ANYTHING_ELSE}
    asked = {act for act in said if act.startswith("REQUEST ")}
    wanted = {act for act in true if act.startswith("REQUEST ")}
    return said - asked == true - wanted and asked <= wanted and bool(asked) == bool(wanted)


def names_in(training):
    """Values that agents hardly ever wrote before a look-up or the customer had given them."""
    values = looked_up(message for messages in training for message in messages)
    phrases = Phrases({v: v for v in values if len(" ".join(v)) > 4 and "".join(v).isalpha()})
    written = Counter()
    given = Counter()
    cases = Counter()
    for messages in training:
        agent = " ".join(each["content"] for each in messages if each["role"] == "assistant")
        others = words(" ".join(m["content"] for m in messages if m["role"] != "assistant"))
        own = {span.value for span in phrases.find(words(agent))}
        written.update(own)
        given.update(value for value in own if has(others, value))
        cases.update(re.findall(r"\w+", agent))
    is_word = cache(lambda word: cases[word] > cases[word.capitalize()])
    return {
        value
        for value in values
        if len(" ".join(value)) > 4 and "".join(value).isalpha()
        if given[value] >= 0.95 * written[value] and (value[1:] or not is_word(value[0]))
    }


def figures(calls, offered, marks):
    first = np.array([bool(own) and own[0][0] for own in marks])
    top3, invented, claimed = (
        np.array([any(mark[column] for mark in own) for own in marks]) for column in range(3)
    )
    confidences = np.array([own[0][1] if own else math.nan for own in offered])
    states_a_value = [bool(call.answers or call.offers) for call in calls]
    return {
        "calls": len(calls),
        "first": first.mean(),
        "top3": top3.mean(),
        "valued_top3": top3[states_a_value].mean(),
        "invented": invented.mean(),
        "false_success": claimed.mean(),
        **confidence_figures(first, confidences),
    }


def look_up_figures(release, conversations):
    named = []
    needless = []
    for turns in map(turns_of, conversations):
        for place, turn in enumerate(turns[1:], 1):
            if turns[place - 1].role != "user" or turn.role == "user":
                continue
            look_up = release.respond(Request(turns[:place])).look_up
            if turn.role == "tool":
                named.append(look_up is not None and look_up.name == turn.tool)
            else:
                needless.append(look_up is not None)
    return {"named_look_up": np.mean(named), "needless_look_up": np.mean(needless)}


def measure(bench):
    release = LocalRelease(bench.release("bookings"))
    conversations = conversations_in(bench.validation("bookings"))
    calls = []
    for messages in conversations:
        for place, turn in enumerate(messages):
            if turn["role"] == "assistant":
                calls.append(LabelledCall.of(messages[:place], turn))
    offered = []
    for call in calls:
        suggestions = release.respond(call.request).suggestions
        offered.append([(each.reply.text, each.confidence) for each in suggestions])
    marks = ActJudge(conversations_in(bench.train("bookings"))).marks(calls, offered)
    look_ups = look_up_figures(release, conversations)
    bench.report("bookings", **figures(calls, offered, marks), **look_ups)


if __name__ == "__main__":
    measure(Bench(__doc__))
