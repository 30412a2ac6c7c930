"""Tool results and placeholders, as text."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.text.addressing import without_name
from rejoinder.text.messages import Turn
from rejoinder.text.placeholders import fill_in, names_in
from rejoinder.text.records import EACH, MAX_FIELDS, MAX_RECORDS, MAX_VALUE, Result
from rejoinder.text.value_formats import Style, is_sign_of, written

values = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.text(st.characters() | st.characters(categories=["Cs"])),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


def record_of(result, place=0):
    return Result(Turn("tool", result if isinstance(result, str) else json.dumps(result))).record(
        place
    )


@pytest.mark.parametrize(
    ("result", "fields"),
    [
        (
            '{"a": {"b c": [1.50, true]}, "d": null}',
            {"a.b_c.*": "2", "a.b_c.0": "1.50", "a.b_c.1": "true", "d": ""},
        ),
        ('[{"id": 7}, {"id": 8}]', {"result.*": "2", "result.*.id": "7"}),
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
    assert record_of(result).fields == fields


def test_each_item_is_a_record_with_the_fields_around_its_list():
    result = {"hits": [{"id": 1, "eta": "May"}, {"id": 2}] + [{"id": 0}] * 5000, "state": "done"}
    assert record_of(result, 1).fields == {"hits.*": "5002", "state": "done", "hits.*.id": "2"}
    assert len(Result(Turn("tool", json.dumps(result)))) == MAX_RECORDS


def test_a_status_after_a_long_list_is_read():
    assert (
        record_of({"log": list(range(5000)), "status": "rejected"}).fields["status"] == "rejected"
    )


@pytest.mark.parametrize(
    "result", ["[" * 50_000, json.dumps(list(range(10_000))), "a: " * 300_000], ids=len
)
def test_a_huge_or_deep_result_stays_within_the_limits(result):
    fields = record_of(result).fields
    assert 0 < len(fields) <= MAX_FIELDS
    assert max(map(len, fields.values())) <= MAX_VALUE


@given(values)
def test_any_field_can_be_a_placeholder_and_be_sent(value):
    for key, text in record_of(json.dumps(value)).fields.items():
        name = key.replace(EACH, "count")
        assert names_in(f"{{{name}}}") == [name]
        text.encode()


@pytest.mark.parametrize(
    ("value", "form", "style", "text"),
    [
        ("4999", "from_cents", Style(currency="USD"), "49.99"),
        ("4999", "from_cents", Style(currency="JPY"), "4,999"),
        ("4999", "from_cents", Style(currency="KWD"), "4.999"),
        ("499000", "grouped_from_cents", Style(currency="HUF"), "4,990.00"),
        ("499000", "from_cents", Style(currency="IDR"), "4990.00"),
        ("499000", "from_cents", Style(currency="COP"), "4990.00"),
        ("4999", "from_cents", Style(currency="IQD"), "4.999"),
        ("1234.5", "grouped", Style("de"), "1.234,50"),
        ("1234.5", "grouped_with_point", Style("es"), "1,234.50"),
        ("2031-03-14T19:00:00", "clock", Style(), "7 pm"),
        ("2031-03-14T19:00:00.000Z", "clock", Style(), "7 pm UTC"),
        ("2031-03-14T19:00:00-05:00", "time", Style(), "19:00 UTC-5"),
        ("2031-03-14 19:00+0530", "time", Style(), "19:00 UTC+5:30"),
        ("2031-03-14 19:00 CET", "time", Style(), "19:00 CET"),
        ("2031-03-14 07:00 PM", "clock", Style(), None),
        ("2031-03-14T19:00:00Z", "bare_clock", Style(), None),
        ("0.125", "decimals", Style(), "0.125"),
        ("2031-03-22", "month_ordinal", Style(), "March 22nd"),
        ("2031-03-14T09:00:00Z", "local_day", Style("de"), "14. März"),
        ("19:00", "clock", Style(), "7 pm"),
        ("25:00", "clock", Style(), None),
        ("Dr Ada Lovelace", "first", Style(), "Ada"),
        ("Dr. Lovelace", "first", Style(), None),
        ("Prof. Ada Lovelace", "last", Style(), "Lovelace"),
    ],
)
def test_formats(value, form, style, text):
    assert written(value, form, style) == text


@pytest.mark.parametrize(
    ("sign", "its", "others"),
    [("$", "USD CAD SGD MXN COP", "EUR GBP HUF"), ("£", "GBP GIP", "USD"), ("₺", "TRY", "SGD")],
)
def test_a_sign_may_be_that_of_several_currencies(sign, its, others):
    codes = f"{its} {others}".split()
    assert [code for code in codes if is_sign_of(sign, Style(currency=code))] == its.split()


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("Good news, {name}: it has left.", "Good news: it has left."),
        ("Hi {name}, it has left.", "Hi, it has left."),
        ("{name}, it has left.", "It has left."),
        ("Dear Mr {name},\nit has left.", "It has left."),
        ("It has left. Thanks {name}!", "It has left. Thanks!"),
        ("It is booked under {name}.", None),
        ("{name} will call you.", None),
    ],
)
def test_a_name_that_only_addresses_can_be_left_out(text, rest):
    assert without_name(text, "{name}") == rest


def test_only_names_in_braces_are_placeholders():
    text = '{a} {{ a }} {{user.first_name}} {b} {} {0} { a } {"a": 1} {a b}'
    filled, missing = fill_in(text, {"a": "{b}", "user.first_name": r"\1"}.get)
    assert filled == r'{b} {b} \1 {b} {} {0} { a } {"a": 1} {a b}'
    assert missing == ["b"]
