"""What the logs may and may not put on a device."""

import pytest

from logs import NAMES, kept, log, prepared, sent
from rejoinder_build.replies.privacy import MIN_CUSTOMERS
from rejoinder_build.vocabulary import detect_language, frequent_words

PRIVATE = "I am so sorry to hear about your divorce"


@pytest.mark.parametrize(
    "reply",
    [
        PRIVATE,
        "it ships to elm street",
        "很遗憾听到您离婚的消息。",
        "Lamento lo de su divorcio.",
        "Kulungile",
    ],
)
def test_wording_is_offered_once_enough_conversations_have_it(reply):
    assert not kept(sent(reply, MIN_CUSTOMERS - 1))
    assert list(kept(sent(reply, MIN_CUSTOMERS))) == [reply]


def test_a_common_reply_does_not_carry_a_private_ending():
    usual = "Your refund is on its way, and should reach your account within five working days."
    assert list(kept(sent(usual, 9) + sent(f"{usual} Get well soon.", 1))) == [usual]


def test_spellings_count_together_and_the_commonest_is_offered():
    spellings = [
        "It's on its way.",
        "It's on its way.",
        "it's on its way",
        "IT'S ON ITS WAY!",
        "It’s on its way",
    ]
    logs = [log(f"Question {n}", f"A: {reply}") for n, reply in enumerate(spellings)]
    assert list(kept(logs)) == ["It's on its way."]


@pytest.mark.parametrize(
    "reply",
    [
        "Write to help@example.com.",
        "write to help @ example . com",
        "write to help at example dot com",
        "ｈｅｌｐ＠ｅｘａｍｐｌｅ．ｃｏｍ",
        "Call +1 (415) 555-0100.",
        "call five five five, oh one oh oh",
        "电话是１３８００１３８０００",
        "电话是幺三八零零一三八零零零",
        "We charged 4111 1111 1111 1111.",
        "We charged **** 1111.",
    ],
)
def test_contact_and_card_details_are_held_back_however_common(reply):
    replies = prepared(sent(reply, 20)).replies
    assert not replies.rows
    assert replies.held_back[0].reason.startswith("has a")


@pytest.mark.parametrize("reply", ["We open 9.00-17.30.", "The sale ends on 2030-01-31."])
def test_hours_and_dates_are_not_phone_numbers(reply):
    assert list(kept(sent(reply, MIN_CUSTOMERS))) == [reply]


def test_copies_and_snapshots_of_a_conversation_count_once():
    openers = ["where is it", "Where is it?", "WHERE IS IT", " where  is it", "where is it ?"]
    assert not kept([log(opener, f"A: {PRIVATE}") for opener in openers * 2])
    said = ["where is it", f"A: {PRIVATE}", *["are you sure", "A: Yes."] * 5]
    assert not kept([log(*said[:end]) for end in range(2, len(said) + 1)])


def test_customers_are_counted_where_the_file_names_them():
    assert not kept(sent(PRIVATE, 20, customer="one"))
    assert kept([log("Hello", f"A: {PRIVATE}", customer=name) for name in NAMES])


def test_the_rule_counts_within_each_brand():
    def branded(reply, **times):
        return [
            log(f"Question {n} for {brand}", f"A: {reply}", metadata={"brand": brand})
            for brand, count in times.items()
            for n in range(count)
        ]

    rows = kept(
        branded("Welcome back!", moss=5, fern=6)
        + branded("Stay green.", moss=7, fern=1)
        + branded(PRIVATE, moss=3, fern=3)
    )
    assert {text: row.entry.metadata for text, row in rows.items()} == {
        "Welcome back!": {"brand": ["fern", "moss"]},
        "Stay green.": {"brand": "moss"},
    }


def test_rare_words_messages_and_results_stay_off_the_device():
    secret = log("my metformin is late", {"status": "zbigniew"}, "A: It is on its way.")
    common = [
        log("Where is it?", {"status": "shipped", "n": n}, "A: It is on its way.") for n in range(6)
    ]
    logs, replies, schema, dataset, _ = prepared([secret, *common, *sent("Hello!", 5)])
    on_device = repr([schema, dataset.texts, [row.reply() for row in replies.rows]])
    assert "metformin" not in on_device
    assert "zbigniew" not in on_device
    assert logs.is_public("where")
    assert not logs.is_public("metformin")
    assert list(logs.public_messages(logs.uses)) == []  # each question was asked once


def test_a_macro_is_not_bound_to_a_field_that_is_one_customers_own():
    macro = "Your parcel should be with you on {day}, some time before noon."
    logs = [
        log(f"Question {n}", {"zbigniew": day}, f"A: {macro.format(day=day)}", customer="one")
        for n, day in enumerate(["Monday", "Friday", "Sunday"])
    ]
    row = kept(logs, [macro])[macro]
    assert (len(row.uses), row.rules.bindings) == (3, {})


def test_keep_all_keeps_every_reply_as_written():
    logs = [log(f"I am {name}", {"name": name}, f"A: Call 555 0100, {name}.") for name in NAMES]
    assert list(kept(logs, keep_all=True)) == [f"Call 555 0100, {name}." for name in NAMES]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Hello, I have a problem with my order and would like to know where it is."),
        ("zh", "你好，我的订单还没有到，请问是怎么回事？"),
        ("es", "Hola, tengo un problema con mi pedido y quiero saber dónde está."),
        ("de", "Hallo, ich habe ein Problem mit meiner Bestellung und weiß nicht, wo sie ist."),
        ("fr", "Bonjour, il y a un problème avec ma commande et je ne sais pas où elle est."),
        ("und", "Ngiyabonga kakhulu ngosizo lwakho, ngicela ungitshele ukuthi likuphi iphasela."),
    ],
)
def test_detects_the_language(language, text):
    assert detect_language([text]) == language


def test_frequent_words_come_in_order_and_in_the_number_asked_for():
    assert frequent_words("en", 2) == ["the", "to"]
    assert len(frequent_words("en", 40_000)) == 40_000
    assert frequent_words("und", 10) == []
