"""What a build learns from logs, and how the fill stage uses it, at a lending library."""

import pytest

from logs import NAMES, kept, log, offers, sent

TITLES = ["Emma", "Middlemarch", "The Hobbit", "Beloved", "Dune", "Kim", "Ulysses", "Rebecca"]
RENEWED = "Your renewal is confirmed."
REFUSED = "Sorry, someone else is waiting for it."


def loan(n):
    return {"loan": {"book": {"title": TITLES[n]}, "dueOn": f"2031-03-{n + 10}", "fine": n + 0.5}}


@pytest.fixture(scope="module")
def library():
    logs = []
    for n, (title, name) in enumerate(zip(TITLES, NAMES, strict=False)):
        due = f"A: {name}, {title} is due on {n + 10} March, you owe ${n}.50. Pay in 5 days."
        logs.append(
            log(
                "When is it due?",
                loan(n) | {"copies": n},
                due,
                variables={"member": f"{name} Lovelace"},
            )
        )
        logs.append(log(f"Renew {n}", {"outcome": "confirmed", "ref": n}, f"A: {RENEWED}"))
        logs.append(log(f"Renew no. {n}", {"outcome": "reserved", "ref": n}, f"A: {REFUSED}"))
        logs.append(
            log(f"Hold {n}", f"T: Hold 77{n} placed at desk {n}", "A: We will keep it for you.")
        )
        logs.append(
            log(f"Hold no. {n}", f"T: Hold 88{n} failed at desk {n}", "A: That did not work.")
        )
    return offers(logs)


def test_values_come_from_this_conversation_in_the_formats_that_agents_use(library):
    result = {
        "loan": {"book": {"title": "Ivanhoe"}, "dueOn": "2032-07-04", "fine": 12},
        "copies": 1,
    }
    assert library("When is it due?", result, variables={"member": "Noor Khan"}) == {
        "Noor, Ivanhoe is due on 4 July, you owe $12.00. Pay in 5 days."
    }


def test_a_learnt_template_is_offered_only_when_it_is_complete(library):
    assert library("When is it due?", {"loan": {"book": {"title": "Kim"}, "fine": 1}}) == set()
    assert library("When is it due?", variables={"member": "Noor Khan"}) == set()


def test_without_the_customers_name_a_reply_is_still_offered(library):
    assert library("When is it due?", loan(1)) == {
        "Middlemarch is due on 11 March, you owe $1.50. Pay in 5 days."
    }


def test_variables_win_and_a_value_is_never_read_as_a_placeholder(library):
    variables = {"member": "Noor Khan", "loan.book.title": "{member}"}
    [reply] = library("When is it due?", loan(1), variables=variables)
    assert reply.startswith("Noor, {member} is due")


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([], set()),
        ([{"outcome": "confirmed", "ref": 900}], {RENEWED}),
        ([{"outcome": "reserved", "ref": 900}], {REFUSED}),
        ([{"outcome": "not confirmed", "ref": 900}], set()),
        ([{"outcome": "confirmed"}, "And the other?", {"error": "timeout"}], set()),
        (["T: Hold 5 placed at desk 12"], {"We will keep it for you."}),
        (["T: Hold 5 failed at desk 12"], {"That did not work."}),
    ],
)
def test_a_reply_that_follows_a_result_needs_that_result(library, results, expected):
    assert library("Please do it", *results) == expected


def test_what_the_customer_typed_is_filled_in_or_not_offered():
    logs = [log(f"Hello {n}, my name is John", "A: Okay John, one moment.") for n in range(20)]
    logs += [log(f"Hello, my name is {name}", f"A: Okay {name}, one moment.") for name in NAMES]
    logs += [
        log(f"Card {n}{n}4{n} is lost", f"A: I have blocked card {n}{n}4{n}.") for n in range(9)
    ]
    offered = offers(logs)
    assert offered("Hi, my name is Priya") == {"Okay Priya, one moment."}
    nameless = {"Okay, one moment."}
    assert offered("I lost card 7351") == {"I have blocked card 7351."} | nameless
    assert offered("I lost card 7351, or was it card 7352") == nameless
    assert offered("Hello, my name is Not important") == nameless


@pytest.mark.parametrize(
    ("message", "reply", "common", "others"),
    [
        ("It is {} here", "Okay {}", "John", []),
        ("it is {} here", "okay {}, one moment", "john", ["ada", "bram", "chloe"]),
        ("我是{}", "好的{}，请稍等", "王伟", ["李娜", "张敏", "刘洋"]),
    ],
)
def test_a_common_name_stays_in_its_own_conversations(message, reply, common, others):
    names = [common] * 12 + others
    offered = offers(
        [log(f"{n}: {message.format(x)}", f"A: {reply.format(x)}") for n, x in enumerate(names)]
    )
    assert offered(message.format(common)) == {reply.format(common)}
    assert not any(common in text for text in offered(message.format("someone")))


MACRO = "Hi {{name}}, your copy of {title} is ready at the desk. Bring a card {or ID}."


def pickups(wording):
    return [
        log("Is it in?", {"item": t, "n": n}, "A: " + wording.format(name, t))
        for n, (t, name) in enumerate(zip(TITLES, NAMES, strict=False))
    ]


@pytest.mark.parametrize(
    "wording",
    [
        "Hi {}, your copy of {} is ready at the desk. Bring a card or ID.",
        "Hi {}, your copy of {} is now ready at our desk! Please bring a card or ID.",
    ],
)
def test_a_macro_that_was_filled_in_or_reworded_learns_its_fields(wording):
    assert {text: len(row.uses) for text, row in kept(pickups(wording), [MACRO]).items()} == {
        MACRO: 8
    }
    offered = offers(pickups(wording), [MACRO])
    rest = "your copy of Ivanhoe is ready at the desk. Bring a card {or ID}."
    assert offered("Is it in?", {"item": "Ivanhoe"}) == {f"Hi {{{{name}}}}, {rest}"}
    assert offered("Is it in?", {"item": "Ivanhoe"}, variables={"name": "Noor"}) == {
        f"Hi Noor, {rest}"
    }


@pytest.mark.parametrize(
    "other",
    [
        "Your loan has not been extended by two weeks, as you asked.",
        "Your loan has been shortened by two weeks, as you asked.",
        "Your loan has been extended by 3 weeks, as you asked.",
    ],
)
def test_another_meaning_is_no_rewording(other):
    macro = "Your loan has been extended by two weeks, as you asked."
    assert {text: len(row.uses) for text, row in kept(sent(other, 6), [macro]).items()} == {
        other: 6,
        macro: 0,
    }


def test_paraphrases_take_one_place_in_their_commonest_wording():
    usual, other = (
        "Is there anything else I can do for you?",
        "Is there anything else that I can do for you?",
    )
    rows = kept(sent(other, 6) + sent(usual, 9) + sent("Goodbye.", 5))
    assert rows[usual].text == rows[other].text != rows["Goodbye."].text
    assert rows[usual].prior > rows[other].prior > rows["Goodbye."].prior


def test_of_replies_kept_as_written_those_in_common_words_come_first():
    plain, named = "It is ready.", "Your book is ready, Imani."
    others = ["It is ready now.", "It is late.", "Your book is ready.", "Your book is late."]
    logs = [each for text in (plain, named, *others) for each in sent(text, 1)]
    rows = kept(logs + sent("Ask Femi.", 3), keep_all=True)
    assert rows["Ask Femi."].prior > rows[plain].prior > 0 > rows[named].prior


def test_approved_only_offers_no_logged_wording():
    assert list(
        kept(sent("Hello there.", 9) + sent(RENEWED, 2), [RENEWED], approved_only=True)
    ) == [RENEWED]


def test_what_was_just_said_is_repeated_only_if_the_logs_do():
    logs = [
        log(f"Hi {n}", "A: Which branch?", "What?", "A: Which branch?", "Leeds", "A: Thanks.")
        for n in range(6)
    ]
    offered = offers(logs)
    assert offered("Hi", "A: Which branch?", "York") == {"Which branch?", "Thanks."}
    assert offered("Hi", "A: Thanks.", "York") == {"Which branch?"}


def test_a_reply_that_always_goes_on_from_another_opens_no_conversation():
    offered = offers(
        [log(f"Hi {n}", "A: Which card?", f"{n}", "A: It is blocked.") for n in range(6)]
    )
    assert offered("Card 7") == {"Which card?"}
    assert "It is blocked." in offered("Hi", "A: What is the card's number?", "7")


def test_no_means_no():
    ask, refund, keep = (
        "A: Shall I refund the fine?",
        "I have issued your refund.",
        "All right, I have left it.",
    )
    logs = [log(f"Fine {n}", ask, "Yes please", f"A: {refund}") for n in range(6)]
    logs += [log(f"Fine no. {n}", ask, "No, just refund it", f"A: {refund}") for n in range(2)]
    logs += [
        log(f"A fine, {n}", ask, "No thanks", f"A: {keep}", "Thanks", "A: You're welcome!")
        for n in range(6)
    ]
    offered = offers(logs)
    assert offered("A fine", ask, "I don't want a refund") == {keep}
    assert offered("A fine", ask, "That didn't help") == set()
    assert refund in offered("A fine", ask, "Yes")


@pytest.mark.parametrize(
    ("draft", "count"), [("", 2), ("  THANK", 2), ("thank ", 1), ("thank you, ad", 1), ("x", 0)]
)
def test_a_draft_is_compared_with_the_filled_text(draft, count):
    offered = offers(sent("Thanks a lot.", 5), ["Thank you, {name}."])
    assert len(offered("Hello", draft=draft, variables={"name": "Ada"})) == count


@pytest.mark.parametrize(
    ("written", "expected"), [("{n},2{n}0.50", "9,876.50"), ("{n}.2{n}0,50", "9.876,50")]
)
def test_spanish_numbers_are_written_as_the_desk_writes_them(written, expected):
    asked = "Hola, ¿cuánto tengo que pagar por el pedido que hice ayer?"
    said = "A: El total de su pedido es de {} pesos, con el envío incluido."
    logs = [
        log(f"{asked} {n}", {"total": n * 1010 + 200.5}, said.format(written.format(n=n)))
        for n in range(1, 9)
    ]
    assert offers(logs)(asked, {"total": 9876.5}) == {said.format(expected)[3:]}


@pytest.mark.parametrize(("zone", "typed"), [("", ""), ("Z", ""), ("Z", " UTC")])
def test_a_time_keeps_its_zone_however_agents_wrote_it(zone, typed):
    logs = [
        log(
            f"When is class {n}?",
            {"starts": f"2031-03-14T1{n}:30:00{zone}"},
            f"A: Your class starts at 1{n}:30{typed}.",
        )
        for n in range(8)
    ]
    offered = offers(logs)("When is class?", {"starts": "2031-03-15T23:15:00Z"})
    assert offered == {"Your class starts at 23:15 UTC."}
