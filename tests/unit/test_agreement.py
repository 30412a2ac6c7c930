import pytest

from rejoinder.text.agreement import in_agreement

WORDS = {"bed", "box", "party", "cost"}


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ("It has {n} beds.", "1", "It has {n} bed."),
        ("It has {n} beds.", "2", "It has {n} beds."),
        ("We have {n} boxes and {n} parties.", "1", "We have {n} box and {n} party."),
        ("A table for {n} people.", "1", "A table for {n} person."),
        ("Option {n} costs more.", "1", "Option {n} costs more."),
        ("The table for {n} has a view.", "1", "The table for {n} has a view."),
        ("It is a {n} place.", "Italian", "It is an {n} place."),
        ("It is an {n} place.", "Thai", "It is a {n} place."),
        ("It is an {n} ride.", "Uber", "It is an {n} ride."),
    ],
)
def test_words_agree_with_the_value_beside_them(template, value, expected):
    assert in_agreement(template, {"n": value}, WORDS) == expected
