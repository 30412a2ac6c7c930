"""What the logs may and may not put on a device."""

import pytest

from logs import NAMES, kept, log, prepared, sent
from rejoinder.text.spans import words_of
from rejoinder_build.languages import detect_languages
from rejoinder_build.replies.privacy import MIN_CUSTOMERS, CommonRuns
from rejoinder_build.replies.sample import sample_of
from rejoinder_build.vocabulary import frequent_words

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
    logs, replies, dataset, _ = prepared([secret, *common, *sent("Hello!", 5)])
    on_device = repr([replies.schema, dataset.texts, [row.reply() for row in replies.rows]])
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
    assert (len(row.uses), row.rules.sources) == (3, {})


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
    assert detect_languages([text]) == (language,)


def test_frequent_words_come_in_order_and_in_the_number_asked_for():
    assert frequent_words(("en",), 2) == ["the", "to"]
    assert len(frequent_words(("en",), 40_000)) == 40_000
    assert frequent_words(("und",), 10) == []


EVERYDAY = [
    "I am sorry to hear that your order is late.",
    "I am glad to hear that your wife liked it.",
    "Your order has left our shop.",
    "We will tell you when it is back.",
    "Is your son still at school?",
    "You can pay at home or in the shop.",
    "The hospital is on our delivery route.",
]


@pytest.mark.parametrize(
    "fact",
    [
        "I am sorry to hear that your wife has left you.",
        "Your son is in the hospital.",
        "I am sorry to hear that you can not pay.",
        "We will tell your wife when it is back.",
    ],
)
def test_a_private_fact_in_common_words_reaches_no_device(fact):
    logs = [each for text in EVERYDAY for each in sent(text, 6)] + sent(fact, MIN_CUSTOMERS - 1)
    replies = prepared(logs).replies
    assert {row.entry.text for row in replies.rows} <= set(EVERYDAY)
    assert fact[:-1] not in repr([replies.schema, [(r.reply(), r.text) for r in replies.rows]])


def test_a_sentence_needs_each_run_of_three_words_and_not_the_whole():
    parts = "We will send the invoice by post.", "I can send the invoice by mail today."
    joined = "We will send the invoice by mail today."
    runs = CommonRuns([(n, {}, words_of(text)) for n in range(5) for text in parts], set())
    assert runs.has(words_of(joined))
    assert not runs.has(words_of("We will send the invoice."))  # nobody's sentence ended so


def test_a_run_is_longer_in_a_script_without_spaces():
    common = "您的订单已经发货", "您的妻子已经付款", "包裹已经离开"
    runs = CommonRuns([(n, {}, words_of(text)) for n in range(5) for text in common], set())
    assert all(runs.has(words_of(text)) for text in common)
    assert not runs.has(words_of("您的妻子已经离开"))


@pytest.mark.parametrize("reply", ["Your case is with Sarah now.", "Sarah will call you back."])
def test_a_name_from_another_system_is_a_value_however_common(reply):
    replies = prepared(sent(reply, 30) + sent("We take PayPal and Visa cards.", 9)).replies
    assert [row.entry.text for row in replies.rows] == ["We take PayPal and Visa cards."]
    assert "sarah" not in repr(replies.schema).lower()


def test_a_greeting_by_a_name_from_another_system_takes_a_variable():
    assert list(kept(sent("Hi John, it is on its way.", 9))) == ["Hi {name}, it is on its way."]


def test_the_servers_sample_has_only_what_five_customers_shared():
    def conversation(n):
        secret = [f"A: So your {('dog', 'divorce', 'debt')[n % 3]} is the trouble. Is that all?"]
        result = {"status": "late", "who": NAMES[n], f"key_{NAMES[n]}": 1, "mail": "a@example.com"}
        return log(f"I am {NAMES[n]}. Where is order 7070{n}?", result, *secret, "Yes", "A: Bye.")

    calls = sample_of([*map(conversation, range(10))], ())
    text = " ".join(turn.text for call in calls for turn in call.turns)
    assert all(kept in text for kept in ("Where is order 11111?", '"late"', "Is that all?"))
    assert not any(lost in text for lost in (*NAMES, "7070", "divorce", "example"))


def test_the_sample_has_a_rare_message_only_as_its_common_words_out_of_order():
    usual = [
        log(f"{start} my parcel", "A: Sorry.", f"I left {n}", "A: Bye.")
        for n in range(6)
        for start in ("Lost", "You lost")
    ]
    rare = log("I left my parcel, you lost Quentin's zither", "A: Sorry.")
    lasts = [call.turns[-1].text for call in sample_of([*usual, rare], ())]
    assert "… i left lost my parcel you." in lasts
    assert lasts.count("Lost my parcel") == 6


def test_the_sample_keeps_the_desks_own_name():
    logs = [log(f"My Nova game {n} crashed", "A: Sorry.") for n in range(9)]
    assert sample_of(logs, ())[0].turns[-1].text == "My Xxxx game 1 crashed"
    assert sample_of(logs, (), {"nova"})[0].turns[-1].text == "My Nova game 1 crashed"
