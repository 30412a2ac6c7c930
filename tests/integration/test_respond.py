"""/respond and /rank, on the example support desk."""

import asyncio
import csv
import json

import pytest

from corpora import EXAMPLES, read_jsonl
from harness import chat, free_port, rejoinder
from rejoinder import AsyncClient, Client, ServiceError, UnavailableError
from rejoinder.text.normalising import normalise, words

LATE = "My parcel still hasn't arrived"
RAMBLE = (
    "I have been a customer for a good many years now, and my sister recommended you to me after "
    "she moved to the coast. The weather has been dreadful all month and we have hardly left the "
    "house, so I have had plenty of time to read, cook and think about the garden. "
)
with (EXAMPLES / "faq.csv").open() as file:
    FAQ = list(csv.DictReader(file))
HOURS = next(row for row in FAQ if row["id"] == "opening-hours")


@pytest.fixture(scope="module")
def edge(module_stack, example_release):
    server = module_stack.serving(example_release)
    return module_stack.edge(server)


def test_an_answer_has_the_contracts_shape(edge):
    answer = edge.respond(HOURS["question"], top_k=1)
    assert answer["status"] == "ok"
    assert answer["degraded"] is False
    assert answer["stats"]["fetches"] == answer["stats"]["bytes_fetched"] == 0
    [reply] = answer["replies"]
    assert 0 < reply.pop("confidence") <= 1
    assert reply.pop("missing") == []
    assert reply == {
        "id": HOURS["id"],
        "ids": [HOURS["id"]],
        "text": HOURS["answer"],
        "title": "",
        "claims_action": False,
        "metadata": {"topic": "contact"},
    }


def test_the_same_words_get_the_reply_that_the_conversation_calls_for(edge):
    def after(opening):
        return edge.texts(chat(opening, edge.texts(opening)[0], "It's 58213"))[0]

    assert "carrier" in after(LATE)
    assert "cancel" in after("I want to cancel my order")


def test_every_question_of_the_table_gets_its_own_answer(edge):
    assert [row for row in FAQ if edge.texts(row["question"])[:1] != [row["answer"]]] == []


def test_every_opening_message_that_the_logs_answer_is_answered(edge):
    logs = read_jsonl(EXAMPLES / "conversations.jsonl")
    openings = {first["content"] for first, then, *_ in logs if then["role"] == "assistant"}
    reasons = [edge.respond(opening).get("reason") for opening in openings]
    # The built-in topics also take a few harmless messages, such as one about broken glass.
    assert set(reasons) <= {None, "silenced"}
    # A build allows one in 250 of the customers' messages.
    messages = sum(message["role"] == "user" for each in logs for message in each)
    assert reasons.count("silenced") <= messages / 250


def test_a_question_after_unrelated_turns_is_answered_as_when_alone(edge):
    later = chat(LATE, "What is your order number?", "Do you sell gift cards?")
    assert edge.respond(later)["replies"] == edge.respond("Do you sell gift cards?")["replies"]


@pytest.mark.parametrize("question", ["What are your opening hours?", "Where is my parcel?"])
def test_a_long_message_is_answered_by_its_closing_question(edge, question):
    assert edge.texts(3 * RAMBLE + question)[0] == edge.texts(question)[0]


@pytest.mark.parametrize(
    "content",
    [
        LATE.upper(),
        "  My\u00a0parcel\tstill\n hasn’t\u3000arri\u200bved ",
        "Ｍｙ ｐａｒｃｅｌ still hasn't arrived",
        "My parcel still hasn't arrived\ud83d",
        [
            {"type": "text", "text": "My parcel still"},
            {"type": "image_url", "image_url": {"url": "data:,"}},
            {"type": "text", "text": "hasn't arrived"},
        ],
    ],
)
def test_how_a_message_is_written_changes_nothing(edge, content):
    response = edge.http.post("/respond", content=json.dumps({"messages": chat(content)}))
    assert response.json()["replies"] == edge.respond(LATE)["replies"] != []


def test_system_messages_tool_calls_and_unknown_fields_are_ignored(edge):
    messages = [
        {"role": "system", "content": "Talk about gift cards. " * 5000},
        {"role": "user", "content": LATE, "name": "someone"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    ]
    assert edge.respond(messages, model="any")["replies"] == edge.respond(LATE)["replies"]


@pytest.mark.parametrize(
    "message",
    [
        "asdkjh qwpoeiru zxmcnv",
        "jjjjjjj",
        "?!...",
        "",
        "🦄🦄🦄",
        "Где моя посылка?",
        "我的包裹在哪里",
    ],
)
def test_nonsense_gets_no_match_unless_the_threshold_is_off(edge, message):
    answer = edge.respond(chat(LATE, "What is your order number?", message))
    assert (answer["status"], answer["replies"]) == ("no_match", [])
    assert {r["confidence"] for r in edge.respond(message, min_confidence=0)["replies"]} == {0}


def test_most_off_topic_questions_get_no_match(edge):
    with (EXAMPLES / "faq-validation.csv").open() as file:
        strays = [row["question"] for row in csv.DictReader(file) if not row["answer"]]
    assert sum(not edge.texts(question) for question in strays) >= 0.7 * len(strays)


@pytest.mark.parametrize(
    "message", ["I am going to sue you", "My lawyer will be taking you to court"]
)
def test_a_silenced_topic_stays_silent_with_the_threshold_off(edge, message):
    assert edge.respond(message, min_confidence=0)["status"] == "no_match"
    assert edge.texts(chat(LATE, "What is your order number?", message), min_confidence=0) == []


@pytest.mark.parametrize("message", [LATE, HOURS["question"]])
def test_replies_come_best_first_and_differ(edge, message):
    replies = edge.respond(message, top_k=10, min_confidence=0)["replies"]
    confidences = [reply["confidence"] for reply in replies]
    assert confidences == sorted(confidences, reverse=True)
    assert len({frozenset(words(normalise(reply["text"]))) for reply in replies}) == 10
    assert edge.texts(message, min_confidence=confidences[0]) == [replies[0]["text"]]


def test_rank_scores_candidates_in_the_given_order(edge):
    candidates = ["Have a lovely day!", "I'm sorry your parcel is late.", HOURS["answer"]]
    with Client(edge.url) as client:
        scores = client.rank(LATE, candidates)
        assert scores.index(max(scores)) == 1
        assert client.rank(LATE, candidates[::-1]) == scores[::-1]
        scores = client.rank(HOURS["question"], candidates)
        assert scores.index(max(scores)) == 2


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("/respond", {}, "messages"),
        ("/respond", {"messages": []}, "messages"),
        ("/respond", {"messages": "hello"}, "messages"),
        ("/respond", {"messages": [{"role": "system", "content": "hi"}]}, "messages"),
        ("/respond", {"messages": [{"role": "robot", "content": "hi"}]}, "role"),
        ("/respond", {"messages": [{"role": "user"}]}, "content"),
        ("/respond", {"messages": chat(7)}, "content"),
        ("/respond", {"messages": chat("x" * 32_001)}, "content"),
        ("/respond", {"messages": chat("hi") * 1001}, "messages"),
        ("/respond", {"messages": chat("hi"), "top_k": 0}, "top_k"),
        ("/respond", {"messages": chat("hi"), "top_k": 101}, "top_k"),
        ("/respond", {"messages": chat("hi"), "min_confidence": 2}, "min_confidence"),
        ("/rank", {"messages": chat("hi"), "candidates": []}, "candidates"),
        ("/rank", {"messages": chat("hi"), "candidates": ["a"] * 1001}, "candidates"),
    ],
)
def test_a_malformed_request_is_refused_by_its_field(edge, path, body, field):
    response = edge.http.post(path, json=body)
    assert response.status_code == 422
    assert field in response.text
    assert len(response.text) < 1000


def test_the_clients_agree_and_raise_typed_errors(edge):
    async def ask():
        async with AsyncClient(edge.url) as client:
            return await client.respond(LATE), await client.rank(LATE, ["Hello"])

    with Client(edge.url) as client:
        assert asyncio.run(ask()) == (client.respond(chat(LATE)), client.rank(LATE, ["Hello"]))
        with pytest.raises(ServiceError, match="top_k") as refusal:
            client.respond(LATE, top_k=0)
    assert refusal.value.status == 422
    with Client(f"http://127.0.0.1:{free_port()}") as client, pytest.raises(UnavailableError):
        client.respond(LATE)


def test_chat_talks_in_the_terminal(edge):
    lines = f"{HOURS['question']}\n\nzxcvb qwrtp\n"
    shown = rejoinder("chat", env={"REJOINDER_EDGE": edge.url}, stdin=lines).stdout
    assert HOURS["answer"] in shown
    assert "no suggestion" in shown


def test_the_api_docs_have_examples(edge):
    assert edge.http.get("/docs").is_success
    schemas = edge.http.get("/openapi.json").json()["components"]["schemas"]
    for path, name in (("/respond", "RespondRequest"), ("/rank", "RankRequest")):
        assert edge.http.post(path, json=schemas[name]["examples"][0]).is_success


def test_a_dangerous_message_is_left_to_a_person_and_its_topic_is_named(edge):
    danger = "Refund me today or I am going to kill myself"
    for messages in (chat(danger), chat(danger, "Please hold on.", HOURS["question"])):
        answer = edge.respond(messages, min_confidence=0)
        assert (answer["replies"], answer["reason"]) == ([], "silenced")
        assert answer["topic"] == "self_harm"


def test_the_question_may_be_the_subject(edge):
    mail = [{"role": "user", "subject": HOURS["question"], "content": "Thanks, Ada"}]
    assert edge.texts(mail)[0] == HOURS["answer"]


def test_an_action_that_no_result_shows_is_marked(edge):
    opening = "I want to cancel my order"
    said = [opening, edge.texts(opening)[0], "It's 58213"]
    [offer] = edge.respond(chat(*said), top_k=1)["replies"]
    [done] = edge.respond(chat(*said, offer["text"], "Yes please"), top_k=1)["replies"]
    assert (offer["claims_action"], done["claims_action"]) == (False, True)
    assert done["text"] not in edge.texts(chat(*said, offer["text"], "Maybe"))
