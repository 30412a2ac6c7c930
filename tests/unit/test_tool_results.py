"""Tool results and placeholders, as text."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.retrieval.transcript import Transcript
from rejoinder.text.placeholders import fill_in, names_in
from rejoinder.text.tool_results import MAX_FIELDS, MAX_VALUE, fields_of

values = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.text(st.characters() | st.characters(categories=["Cs"])),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


@pytest.mark.parametrize(
    ("result", "fields"),
    [
        ('{"a": {"b c": [1.50, true]}, "d": null}', {"a.b_c.0": "1.50", "a.b_c.1": "true"}),
        ('[{"id": 7}]', {"result.0.id": "7"}),
        ("No such order", {"result": "No such order"}),
        ('{"cut": "sho', {"result": '{"cut": "sho'}),
        (
            "status: lost\neta=3 May",
            {"result": "status: lost\neta=3 May", "status": "lost", "eta": "3 May"},
        ),
        ("", {}),
    ],
)
def test_a_result_is_read_as_fields(result, fields):
    assert fields_of(result) == fields


@pytest.mark.parametrize(
    "result", ["[" * 50_000, json.dumps(list(range(10_000))), "a: " * 300_000], ids=len
)
def test_a_huge_or_deep_result_stays_within_the_limits(result):
    fields = fields_of(result)
    assert 0 < len(fields) <= MAX_FIELDS
    assert max(map(len, fields.values())) <= MAX_VALUE


@given(values)
def test_any_field_can_be_a_placeholder_and_be_sent(value):
    for key, text in fields_of(json.dumps(value)).items():
        assert names_in(f"{{{key}}}") == [key]
        assert text.encode()


def test_a_shorter_list_does_not_inherit_an_earlier_ones_tail():
    transcript = Transcript({})
    transcript.add("tool", '{"stops": ["Leeds", "York"], "line": 4}')
    transcript.add("tool", '{"stops": ["Bath"]}')
    assert {key: field.value for key, field in transcript.known.items()} == {
        "line": "4",
        "stops.0": "Bath",
    }


def test_only_names_in_braces_are_placeholders():
    text = '{a} {{ a }} {{user.first_name}} {b} {} {0} { a } {"a": 1} {a b}'
    filled, missing = fill_in(text, {"a": "{b}", "user.first_name": r"\1"}.get)
    assert filled == r'{b} {b} \1 {b} {} {0} { a } {"a": 1} {a b}'
    assert missing == ["b"]
