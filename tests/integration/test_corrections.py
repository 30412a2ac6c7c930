"""Corrections, their effects and their undoing, through two servers on one Redis and an edge."""

import json
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from browsing import press, strict_page
from corpora import EXAMPLES
from harness import ADMIN_TOKEN, chat, on_devices, rejoinder
from rejoinder.api import RespondRequest
from rejoinder.local import LocalRelease
from rejoinder.release.corrections import Correction, Direction, Scope
from rejoinder.release.folder import ReleaseFolder
from rejoinder.release.rules import NO_RULES
from rejoinder.retrieval.call import Request

RETURN = "I can help with a return. Is the item unused and in its original packaging?"
CANCEL = "Thank you. That order hasn't shipped yet. Shall I cancel it now?"
GIFT = "Yes, enter its code at checkout."


def looked_up(order, status="shipped", carrier="DHL"):
    result = {"order": order, "status": status, "carrier": carrier, "eta": "Friday"}
    return [*chat(f"Where is order {order}?"), {"role": "tool", "content": json.dumps(result)}]


@pytest.fixture(scope="module")
def running(module_stack, example_release):
    store = module_stack.redis().url
    one, other = module_stack.server(store), module_stack.server(store)
    one.publish(example_release)
    return one, other, module_stack.edge(other)


@pytest.fixture
def server(running):
    yield running[0]
    for query in ({"edited": True}, {"removed": True}):
        edited = running[0].admin.get("/replies", params=query).json()["replies"]
        undone = [{"id": reply["id"], "reset": True, "removed": False} for reply in edited]
        running[0].admin.patch("/replies", json={"change": undone}).raise_for_status()


@pytest.fixture
def first(running):
    def text(messages, **options):
        running[2].follow(running[0])
        return next(iter(running[2].texts(messages, **options)), None)

    return text


def correct(server, messages, status=200, dry_run=False, **body):
    body["messages"] = chat(messages) if isinstance(messages, str) else messages
    response = server.admin.post("/corrections", json=body, params={"dry_run": dry_run})
    assert response.status_code == status, response.text
    return response.json()


def undo(server, place, status=200):
    change = server.admin.get("/changes").json()[place]
    assert server.admin.post(f"/changes/{change['id']}/undo").status_code == status


def test_a_yes_is_corrected_only_after_its_own_question(server, first):
    elsewhere = chat("Cancel my order", CANCEL, "Yes please")
    before = first(elsewhere)
    correct(server, chat("I want to return this", RETURN, "Yes please"), text="Post it to us.")
    assert first(chat("Can I send it back?", RETURN, "yes it is")) == "Post it to us."
    assert first(chat("Can I send it back?", RETURN, "yes"), draft="Post") == "Post it to us."
    assert first(chat("Can I send it back?", RETURN, "No, it isn't")) != "Post it to us."
    assert first(elsewhere) == before
    assert first("Yes please") != "Post it to us."


def test_a_new_question_is_corrected_in_other_words_and_its_neighbours_are_not(server, first):
    assert correct(server, "Can I pay with a gift card?", text=GIFT)["replaces"] is None
    assert first("could i use a gift card to pay") == GIFT
    assert GIFT not in map(first, ("Can I pay with a credit card?", "Can I buy a gift card?"))


def test_values_become_placeholders_and_the_result_must_be_a_like_one(server, first):
    text, variables = "Ada, DHL has order 48213.", {"name": "Ada"}
    done = correct(server, looked_up(48213), text=text, variables=variables)
    assert done["reply"]["text"] == "{name}, {carrier} has order {order}."
    assert first(looked_up(70021, carrier="UPS"), variables={"name": "Bo"}) == (
        "Bo, UPS has order 70021."
    )
    failed = [*chat("Where is order 70021?"), {"role": "tool", "content": '{"error": "timeout"}'}]
    for other in (looked_up(70021, "delayed"), looked_up(70021, carrier=None), failed):
        assert " has order " not in (first(other) or "")


def test_a_correction_that_is_sent_twice_is_undone_at_once(server, first):
    before = first(looked_up(48213))
    for _ in range(2):
        correct(server, looked_up(48213), text="DHL has order 48213, due on Friday.")
    undo(server, 0)
    assert first(looked_up(48213)) == before


def test_only_the_owner_can_read_a_corrections_question(server):
    question = "My neighbour Zbigniew borrowed the kettle"
    key = correct(server, question, text="Please ask for it back.")["reply"]["id"]
    [listed] = server.admin.get("/corrections", params={"reply": key}).json()
    assert listed["messages"] == chat(question)
    assert server.admin.get("/changes").json()[0]["replies"][0]["questions"] == [question]
    assert question in rejoinder("replies", "show", key, "--server", server.url).stdout
    assert server.client().get("/corrections", params={"reply": key}).status_code == 401


def test_a_dry_run_saves_nothing_and_lists_calls_from_the_logs(server):
    release = server.release()
    tried = correct(server, looked_up(48213), dry_run=True, text="DHL has it.")
    assert server.release() == release
    assert 0 < tried["total"] == len(tried["changed"]) < tried["replayed"] / 10
    assert {call["before"]["id"] for call in tried["changed"]} == {tried["replaces"]["id"]}
    assert all("shipped" in call["messages"][-1]["content"] for call in tried["changed"])

    removal = {"change": [{"id": tried["replaces"]["id"], "removed": True}]}
    effect = server.admin.post("/try/effect", json=removal).json()
    assert effect["total"] >= tried["total"]


@pytest.mark.parametrize(
    ("messages", "body", "status"),
    [
        ("Hi", {}, 422),
        ("Hi", {"text": "Hello", "reply": "jobs"}, 422),
        ("Hi", {"text": " "}, 422),
        (chat("Hi", "Hello"), {"text": "Hello"}, 422),
        (
            chat("a " * 15_000, "b", "c " * 15_000, "d", "e " * 15_000, "f", "g " * 15_000),
            {"text": "h"},
            422,
        ),
        ("Hi", {"reply": "no-such-reply"}, 404),
        ("I am going to sue you", {"text": "Go on."}, 409),
    ],
)
def test_a_bad_correction_is_refused(server, messages, body, status):
    release = server.release()
    correct(server, messages, status, **body)
    assert server.release() == release


def test_devices_get_none_of_the_conversation_and_cannot_read_the_sample(server, example_release):
    correct(server, "My neighbour Zbigniew borrowed the kettle", text="Please ask for it back.")
    assert "ask for it back" in on_devices(server)
    assert "bigniew" not in on_devices(server)
    sample, anyone = ReleaseFolder(example_release).manifest().sample, server.client()
    assert anyone.get(f"/blobs/{sample}").status_code == 404
    assert anyone.get(f"/private/{sample}").status_code == 401


def with_record(**fields):
    return [*chat("Can I send order 48213 back?"), {"role": "tool", "content": json.dumps(fields)}]


def test_a_records_private_value_reaches_devices_only_once_it_is_confirmed(server, first):
    call, text = with_record(order=48213, diagnosis="diabetes"), "A pharmacist will call you."
    [proposed] = correct(server, call, text=text)["conditions"]
    assert (proposed["value"], proposed["is_private"]) == ("diabetes", True)
    assert first(call) == text
    assert "diabetes" not in on_devices(server)

    correct(server, call, text=text, conditions={"diagnosis": True})
    assert first(call) == text
    assert first(with_record(order=48213, diagnosis="asthma")) != text


@pytest.mark.parametrize(
    ("said", "detail"),
    [
        ("Write to zofia.k@example.org please", "zofia.k@example.org"),
        ("The parcel is for Zofia Kowalczyk", "Kowalczyk"),
        ("Ring me on 07700900123", "07700900123"),
    ],
)
def test_a_reply_that_repeats_a_customers_details_is_refused(server, said, detail):
    text = f"I have noted {detail} on the order."
    assert detail in correct(server, said, 409, text=text)["detail"]
    assert detail.lower() not in on_devices(server)
    correct(server, said, text=text, placeholders={detail: False})


@pytest.mark.parametrize(
    ("corrected", "like", "other"),
    [
        ("Do you ship to Russia?", "do you ship to russia", "Do you ship to Canada?"),
        (
            "Can I return it after 20 days?",
            "can i return it after 20 days",
            "Can I return it after 200 days?",
        ),
        (
            with_record(order=1234, days=20),
            with_record(order=98765, days=20),
            with_record(order=1234, days=200),
        ),
        (
            with_record(order=1234, parcel={"status": "Delivered"}),
            with_record(order=98765, parcel={"status": "Delivered"}),
            with_record(order=1234, parcel={"status": "Lost"}),
        ),
    ],
    ids=["country", "typed number", "field's number", "nested status"],
)
def test_a_correction_keeps_to_its_country_number_and_status(server, first, corrected, like, other):
    correct(server, corrected, text="That can be arranged.")
    assert first(like) == "That can be arranged."
    assert first(other) != "That can be arranged."


@pytest.mark.parametrize(
    ("said", "detail"),
    [("Mail me at zofia92@example.org", "zofia92"), ("Ring me on 555 867 530", "'867'")],
)
def test_a_messages_login_or_phone_number_is_no_condition_on_devices(server, said, detail):
    correct(server, said, text="We will be in touch.")
    server.admin.post("/replies", json={"text": "Noted.", "examples": [said]}).raise_for_status()
    assert detail not in on_devices(server)


def test_an_added_example_keeps_to_its_country(server, first):
    server.admin.post(
        "/replies", json={"text": "Not there.", "examples": ["Do you ship to Russia?"]}
    )
    assert first("can you ship to russia?") == "Not there."
    assert first("Do you ship to Japan?") != "Not there."


def test_a_common_word_stays_text_until_it_is_confirmed(server, first):
    text = "Our depot is open from Monday to Friday."
    done = correct(server, looked_up(48213), dry_run=True, text=text)
    assert done["reply"]["text"] == text
    assert done["placeholders"] == [{"text": "Friday", "name": "eta", "is_used": False}]
    done = correct(server, looked_up(48213), dry_run=True, text=text, placeholders={"Friday": True})
    assert done["reply"]["text"].endswith("to {eta}.")
    # The logs' own reply has "on {eta}".
    assert (
        correct(server, looked_up(48213), text="Due on Friday.")["reply"]["text"] == "Due on {eta}."
    )


def test_a_preview_lists_the_near_calls_that_a_change_does_not_reach(server):
    tried = correct(server, "Can I pay with a gift card?", dry_run=True, text=GIFT)
    assert any("gift" in call[-1]["content"].lower() for call in tried["near"])
    assert not any(call["messages"] in tried["near"] for call in tried["changed"])


def test_the_command_line_shows_an_effect_and_can_stop_there(server):
    release, arguments = server.release(), ("--example", "Is there a warranty?", "--dry-run")
    shown = rejoinder("replies", "add", "No.", *arguments, "--server", server.url).stderr
    assert "sample calls get another first suggestion" in shown and "after: No." in shown
    assert server.release() == release


def test_many_corrections_are_searched_as_one_matrix(example_release):
    index = LocalRelease(example_release).index
    vectors = np.random.default_rng(0).normal(size=(2000, 576)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    scopes = (Scope("user", "", words=(Direction.of(vector / 0.8),)) for vector in vectors)
    many = [Correction(str(n), "Yes.", {}, NO_RULES, scope) for n, scope in enumerate(scopes)]
    search = replace(index, built_corrections=many).correction_search
    assert [each.id for each in search.near("user", lambda: vectors[7], None, None)] == ["7"]


def test_any_change_can_be_undone_on_either_server(running, server, first):
    def reword(**texts):
        change = [{"id": key, "text": text} for key, text in texts.items()]
        server.admin.patch("/replies", json={"change": change}).raise_for_status()

    def stored(key):
        return server.admin.get(f"/replies/{key}").json()

    jobs, care = stored("jobs")["text"], stored("care")["text"]
    reword(jobs="One.", care="Two.")
    server.admin.patch("/replies/jobs", json={"examples": ["Any internships?"]})
    reword(care="Three.")
    server.admin.delete("/replies/warranty")
    listed = running[1].admin.get("/changes").json()[:4]
    assert [each["state"] for each in listed] == [*["standing"] * 3, "overwritten"]
    assert [each["replies"][0]["did"] for each in listed[:3]] == [
        ["removed"],
        ["reworded"],
        ["examples"],
    ]
    undo(running[1], 3, 409)
    undo(running[1], 1)
    undo(running[1], 4)
    assert (stored("jobs")["text"], stored("care")["text"]) == (jobs, care)
    assert stored("jobs")["examples"] == ["Any internships?"]
    undo(server, 2)
    assert "two-year" in first("Is there a warranty?")
    undo(server, 0)
    assert stored("warranty")["removed"]


def test_the_console_of_one_server_undoes_a_correction_made_on_the_other(
    running, server, first, browser
):
    correct(server, "Can I pay with a gift card?", text=GIFT)
    with strict_page(browser, running[1].url) as page:
        page.goto(f"{running[1].url}/#token={ADMIN_TOKEN}")
        page.get_by_role("link", name="History").click()
        latest = page.get_by_role("list", name="Changes").get_by_role("listitem").first
        expect(latest).to_contain_text(GIFT, timeout=20_000)
        press(latest, "Undo")
        expect(page.locator("#toast")).to_contain_text("Undone", timeout=20_000)
    assert first("Can I pay with a gift card?") != GIFT


@pytest.mark.slow
def test_a_correction_outlives_a_backup_and_a_publish_and_is_built_in(
    server, first, example_release, stack, tmp_path
):
    correct(server, looked_up(48213), text="DHL has it.")
    correct(server, "Do you take interns?", reply="jobs")
    rejoinder("pull", tmp_path / "backup", "--server", server.url)
    sources = EXAMPLES / "conversations.jsonl", EXAMPLES / "faq.csv"
    options = "--model", example_release, "--usage", tmp_path / "backup"
    rejoinder("build", *sources, *options, "--out", tmp_path / "next")
    call = looked_up(70021, carrier="UPS")
    built = LocalRelease(tmp_path / "next").respond(Request.of(RespondRequest(messages=call)))
    assert built.suggestions[0].reply.text == "UPS has it."

    restored = stack.server()
    restored.publish(tmp_path / "backup")
    tried = restored.admin.post("/try/conversation", json={"messages": call}).json()
    assert tried["replies"][0]["text"] == "UPS has it."
    for release in (tmp_path / "next", example_release):
        server.publish(release)
        assert first(call) == "UPS has it."
        assert first("Do you take interns?").startswith("Open roles")
