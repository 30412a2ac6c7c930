"""Suggestions sentence by sentence, at a made-up desk whose agents write long turns."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from building import build
from harness import rejoinder
from logs import NAMES, turns
from rejoinder.local import LocalRelease
from rejoinder.release.overlay import Overlay
from rejoinder.retrieval.call import Request
from rejoinder_build.evaluation.gaps import find_gaps
from rejoinder_build.readers import read_corpus

pytestmark = pytest.mark.slow  # the desk trains its own encoders

WELCOME = "Thank you for contacting Luna."
LINK = "You can read more at https://luna.example/h/4Xk29."
ASK_MAIL = "Which email address is on your Luna account?"
LOOKING = "Give me a moment while I look into it."
MACRO = "Returns are free for thirty days. Print the label from your orders page."
SORRY = [
    "I am sorry about the trouble.",
    "That must be annoying.",
    "Let us get this sorted out.",
    "Oh dear, that is not good at all.",
    "Thanks for telling us about it.",
]
CLOSINGS = ["Thanks for choosing Luna!", "Your Luna team is here for you.", "Enjoy Luna today."]
PROBLEMS = ["My parcel is late", "My order has not arrived", "Where is my delivery?"]
MACROS = """title,short_code,keywords,body
Gift cards,gc,"voucher, present","We sell them from ten pounds, {name}."
Opening hours,hrs,"open, closed, weekend",Our shop is open from nine to five.
"""


def chat(number):
    rng = random.Random(number)
    hello = f"{WELCOME} My name is {NAMES[number % 10]}."
    mail = f"person{number}@example.com"
    aside = " ".join(rng.sample(["red", "old", "van", "map", "dog", "ink", "sky", "hat"], 4))
    said = [f"A: {hello}"]
    if number % 4 == 0:
        said += [f"Can I return item {number}?", f"A: {MACRO}"]
    elif number % 4 == 1:
        said += [
            f"{rng.choice(PROBLEMS)}, I am {mail}",
            f"A: {SORRY[number % 5]} {LOOKING} A {aside}.",
        ]
    else:
        said += [rng.choice(PROBLEMS), f"A: {SORRY[number % 5]} {ASK_MAIL} A {aside}.", mail]
        said += [f"A: {LOOKING} The {aside}. {LINK}"]
    said += ["Thanks", f"A: {rng.choice(CLOSINGS)}"]
    return [{"role": turn.role, "content": turn.text} for turn in turns(*said)]


def write_chats(path, chats):
    path.write_text("\n".join(json.dumps({"messages": messages}) for messages in chats))
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    logs = write_chats(folder / "logs.jsonl", map(chat, range(160)))
    (folder / "macros.csv").write_text(MACROS)
    build(folder / "release", logs, folder / "macros.csv")
    return folder


@pytest.fixture(scope="module")
def desk(folder):
    return LocalRelease(folder / "release")


def ask(desk, *said, **fields):
    return desk.respond(Request(turns(f"A: {WELCOME}", *said), **fields))


def texts(desk, *said, **fields):
    return [each.reply.text for each in ask(desk, *said, **fields).suggestions]


def test_the_next_sentence_follows_those_that_are_finished(desk):
    for draft, gap in ((SORRY[0], " "), (f"{SORRY[1]} ", ""), (f"{SORRY[2]}\n\n", "")):
        assert texts(desk, PROBLEMS[0], draft=draft)[0] == draft + gap + ASK_MAIL


def test_sentences_come_together_only_where_they_are_likely_together(desk):
    first = ask(desk, PROBLEMS[0]).suggestions[0]
    assert first.reply.text in [f"{sorry} {ASK_MAIL}" for sorry in SORRY]
    assert len(set(first.ids)) == 2
    # What follows this one is in the agent's own words.
    assert texts(desk, PROBLEMS[0], f"A: {ASK_MAIL}", "a@example.org")[0] == LOOKING


def test_it_does_not_ask_for_what_the_customer_has_given(desk):
    draft = f"{SORRY[0]} "
    assert texts(desk, f"{PROBLEMS[0]}, I am a@example.org", draft=draft)[0] == draft + LOOKING


def test_nothing_is_suggested_once_the_turn_is_over(desk):
    assert texts(desk, "Can I return item 7?", f"A: {MACRO}", "Thanks", draft=CLOSINGS[0]) == []


def test_a_pasted_macro_stays_whole_and_is_completed_from_any_of_its_sentences(desk):
    first = ask(desk, "Can I return item 7?").suggestions[0]
    assert (first.reply.text, len(first.ids)) == (MACRO, 1)
    start = MACRO.partition("Print")[0]
    own_start = "Returns are free for a month. "
    assert texts(desk, "Can I return item 7?", draft=own_start)[0] == MACRO.replace(
        start, own_start
    )
    assert texts(desk, "Can I return item 7?", draft=start)[0] == MACRO
    assert texts(desk, PROBLEMS[0], draft="Print the")[0] == MACRO.removeprefix(start)


@settings(max_examples=150)
@given(st.sampled_from([WELCOME, LINK, ASK_MAIL, LOOKING, MACRO, *SORRY, *CLOSINGS]), st.data())
def test_any_typed_start_finds_its_sentence_whatever_the_conversation(desk, sentence, data):
    before = data.draw(st.sampled_from(["", "Hmm, odd. ", "Hello,\n"]))
    typed = sentence[: data.draw(st.integers(9, len(sentence) - 2))]
    found = texts(desk, "What is the weather like on Mars?", draft=before + typed)
    assert all(text.startswith(before + typed) for text in found)
    assert any(text.startswith(before + sentence) for text in found)


@given(st.text("aT hI,.!\n/é{}。ß", max_size=30))
def test_every_suggestion_goes_on_from_the_draft_as_it_was_typed(desk, draft):
    found = [] if draft.startswith("/") else texts(desk, PROBLEMS[0], draft=draft)
    assert all(text.startswith(draft) and text[len(draft) :].strip() for text in found)


def test_a_sentence_that_was_begun_otherwise_is_ended(desk):
    for draft in ("Just give me a ", "Right, "):
        [ending, *_] = texts(desk, PROBLEMS[0], f"A: {ASK_MAIL}", "a@example.org", draft=draft)
        assert ending.endswith("give me a moment while I look into it.")
    # One word in common is no reason to join two sentences.
    assert texts(desk, PROBLEMS[0], draft="Have you ") == []


def test_the_brand_and_the_links_are_wording_and_the_agents_name_is_a_variable(desk):
    assert texts(desk, "Hi", draft="Thank you for contacting ")[0].startswith(WELCOME)
    assert texts(desk, "Hi", draft="You can read")[0].startswith(LINK)
    for variable in ("agent_name", "agent"):
        named = texts(desk, "Hi", draft="My name", variables={variable: "Noor"})
        assert named[0] == "My name is Noor."
    assert texts(desk, "Hi", draft="My name") == []


def test_a_pasted_code_is_an_answer(desk):
    assert ask(desk, PROBLEMS[0], f"A: {ASK_MAIL}", "QX7Z-99K2").reason != "illegible"
    assert desk.respond(Request(turns("qxzzkw"))).reason == "illegible"


def test_live_edits_reach_every_sentence_of_a_suggestion(desk, folder):
    asking = ask(desk, PROBLEMS[0]).suggestions[0].ids[1]
    edited, nothing = LocalRelease(folder / "release"), Overlay.from_shards([])
    reworded = Overlay(**{**vars(nothing), "wordings": {asking: "Your address, please?"}})
    edited.index = desk.index.edited(desk.index.manifest, reworded)
    assert texts(edited, PROBLEMS[0])[0].endswith(". Your address, please?")
    assert texts(edited, "Hi", draft="Your addr") == ["Your address, please?"]
    edited.index = desk.index.without(frozenset([asking]))
    for draft in ("", "Which email", f"{SORRY[0]} "):
        assert not any(ASK_MAIL in text for text in texts(edited, PROBLEMS[0], draft=draft))


@pytest.mark.parametrize(
    ("draft", "titles"),
    [
        ("/", ["Gift cards", "Opening hours"]),
        ("/hrs", ["Opening hours"]),
        ("/GIFT ca", ["Gift cards"]),
        ("/vouch", ["Gift cards"]),
        ("/from", ["Gift cards", "Opening hours"]),
        ("/ard", []),
    ],
)
def test_a_slash_searches_the_macros(desk, draft, titles):
    assert [each.title for each in ask(desk, "Hi", draft=draft).suggestions] == titles


def test_a_macro_that_is_found_is_filled_in_and_a_removed_one_is_not_found(desk, folder):
    [found] = ask(desk, "Hi", draft="/gc", variables={"name": "Ada"}).suggestions
    assert found.reply.text == "We sell them from ten pounds, Ada."
    edited = LocalRelease(folder / "release")
    edited.index = desk.index.without(frozenset([found.reply.id]))
    assert texts(edited, "Hi", draft="/gc") == []


def test_a_titled_macro_comes_before_the_usual_sentences_and_takes_no_other_call(desk):
    assert texts(desk, "Are you open at the weekend?")[0] == "Our shop is open from nine to five."
    for problem in PROBLEMS:
        assert not any(
            "nine to five" in text or "ten pounds" in text for text in texts(desk, problem)
        )


def test_eval_reports_the_typing_saved(folder):
    known = write_chats(folder / "known.jsonl", map(chat, range(500, 508)))
    other = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Zebras vary."}]
    saved = [
        json.loads(rejoinder("eval", folder / "release", file, "--json").stdout)["typing_saved"]
        for file in (known, write_chats(folder / "other.jsonl", [other]))
    ]
    assert 0.6 < saved[0] < 1
    assert saved[1] == 0


def test_gaps_finds_where_agents_wrote_something_else(desk, folder):
    strike = "Couriers are on strike in your region until further notice."
    chats = [
        [{"role": "user", "content": problem}, {"role": "assistant", "content": strike}]
        for problem in PROBLEMS
    ]
    corpus = read_corpus([write_chats(folder / "week.jsonl", [*chats, chat(500), chat(501)])])
    counts, [gap] = find_gaps(desk, corpus)
    assert counts["written_otherwise"] == counts["gaps"] == 3
    assert gap.answers() == [(strike, 3)]
