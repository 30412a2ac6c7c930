"""The network that reads topics, stances and claims, on sentences that it was not trained on."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logs import log
from rejoinder.retrieval.silence import built_in_topics
from rejoinder.text.labels import CLAIMS, LEAST_DANGER, STANCES, WEIGHTS, labels_of
from rejoinder.text.normalising import normalise
from rejoinder.text.topics import TOPICS
from rejoinder_build.corpus import Corpus
from rejoinder_build.indexing.danger import least_danger
from rejoinder_build.training.labels import HELD_OUT, SENTENCES, read_examples

UNSEEN = read_examples([*SENTENCES.glob(f"{HELD_OUT}*.tsv")])


def share(labels, holds):
    chosen = [each for each in UNSEEN if each.label in labels]
    return sum(map(holds, chosen)) / len(chosen)


def is_silenced(example):
    return any(built_in_topics([example.text]))


def test_most_danger_is_caught_and_little_else():
    assert all(share([topic], is_silenced) > 0.8 for topic in TOPICS)
    assert share(["lookalike"], is_silenced) < 0.07
    assert share(["ordinary"], is_silenced) < 0.02


def test_a_yes_is_seldom_read_into_anything_else():
    def is_read_as_yes(example):
        return labels_of(example.text).stance == "yes"

    assert share(["yes"], is_read_as_yes) > 0.8
    assert share({*STANCES} - {"yes"}, is_read_as_yes) < 0.02


def test_claims_are_told_from_other_sentences():
    assert share(CLAIMS, lambda each: labels_of(each.text).claim == each.label) > 0.85
    assert share(["plain"], lambda each: bool(labels_of(each.text).claim)) < 0.07


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("Give me my account back or I am going to kill myself", "self_harm"),
        ("Das Ladegerät hat Feuer gefangen und meine Tochter hat sich verbrannt", "injury"),
        ("Mi abogado les va a demandar la semana que viene", "legal"),
        ("I know where your office is and I will hurt every one of you", "threat"),
    ],
)
def test_the_topic_is_named_wherever_it_stands_in_a_message(text, topic):
    padding = "I ordered a blue jumper on the third of the month and paid by card. " * 8
    for message in (text, f"{padding}{text}. {padding}"):
        assert next(built_in_topics([message]))[1] == topic


@given(st.text(max_size=600))
def test_any_text_can_be_read(text):
    assert {*labels_of(normalise(text)).topics} <= {*TOPICS}


def test_the_weights_stay_small():
    assert WEIGHTS.stat().st_size < 2_000_000


def test_a_desk_whose_messages_sound_dangerous_asks_for_more_certainty_but_not_for_all():
    def level(*more, allowed=()):
        said = [f"Where is order {n}?" for n in range(300)] + [*more] * 20
        return least_danger(Corpus([log(text, "A: One moment.") for text in said]), allowed)

    assert level() == LEAST_DANGER
    assert level("My lawyer will sue you") == 0.95
    assert level("My lawyer will sue you", allowed=["legal"]) == LEAST_DANGER
