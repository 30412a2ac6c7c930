"""Conversations as JSON, and in the other formats that hold whole dialogues."""

import json
import re

import pytest

from reading import CHAT, GREETING, OPENAI, SHAREGPT, dropped, read, refusal, scratch_folder, turns
from rejoinder.errors import InputError
from rejoinder_cli.replay import scripts_of

__all__ = ["scratch_folder"]  # a fixture that every test uses


class TestConversations:
    @pytest.mark.parametrize(
        ("name", "content"),
        [
            ("a.jsonl", f"{json.dumps(OPENAI)}\n\n{json.dumps(SHAREGPT)}\n"),
            ("a.json", json.dumps([OPENAI, SHAREGPT], indent=2)),
            ("lines.json", f"{json.dumps(OPENAI)}\n{json.dumps(SHAREGPT)}\n"),
            ("list.jsonl", json.dumps([OPENAI, SHAREGPT])),
            ("lines.txt", f"{json.dumps(OPENAI)}\n{json.dumps(SHAREGPT)}\n"),
            (
                "a.csv",
                CHAT + "1,Customer,Hi\n2,user,Hi\n2,system,Joined\n2,Bot,Hello\n1,agent,Hello",
            ),
            ("a.txt", "Hi __eou__ Hello __eou__\n" * 2),
            ("a.yml", "categories: [x]\nconversations:\n- - Hi\n  - Hello\n- [Hi, Hello]\n"),
            ("train.txt", "1\tHi\tHello\n0\tHi\tNo\n" * 2),
            (
                "train.csv",
                "Context,Utterance,Label\n" + "Hi __eou__ __eot__,Hello __eou__,1.0\n" * 2,
            ),
        ],
        ids=lambda value: value if len(value) < 12 else "",
    )
    def test_every_format(self, name, content):
        assert turns(read(name, content)) == [GREETING, GREETING]

    def test_openai_messages_of_every_kind(self):
        parts = [
            {"type": "text", "text": "a"},
            {"type": "image_url"},
            {"type": "text", "text": "b"},
        ]
        messages = [
            {"role": "developer", "content": "Be kind"},
            {"role": "user", "content": parts},
            {"role": "assistant", "content": None},
            {"role": "assistant", "tool_calls": []},
            {"role": "tool", "content": {"rows": 1}},
            {"role": "assistant", "content": 42},
            {"role": "assistant", "content": "half \ud83d"},
        ]
        assert turns(read("a.jsonl", json.dumps({"messages": messages}))) == [
            [
                ("user", "a\nb"),
                ("tool", '{"rows":1}'),
                ("assistant", "42"),
                ("assistant", "half \ufffd"),
            ]
        ]

    def test_items_of_a_json_list_know_their_lines(self):
        corpus = read("a.json", f"\n[\n{json.dumps(OPENAI)},\n\n{json.dumps(OPENAI)}\n]")
        assert [chat.turns[0].source.line for chat in corpus.conversations] == [3, 5]

    def test_yaml_scalars_stay_text(self):
        (chat,) = read("a.yml", "conversations:\n- - no\n  - 007\n  - null\n").conversations
        assert [(t.text, t.source.line) for t in chat.turns] == [("no", 2), ("007", 3), ("null", 4)]
        assert not chat.has_roles

    @pytest.mark.parametrize(
        ("user", "agent", "named"),
        [("Bob", "Anna", ("anna",)), ("an_na", "Anna", ("Anna",)), ("Bob", "agent", ())],
    )
    def test_speakers_with_names(self, user, agent, named):
        content = f"{CHAT}1,{user},Hi\n1,{agent},Hello\n"
        assert turns(read("a.csv", content, assistant=named)) == [GREETING]

    @pytest.mark.parametrize("others", [["Bob"], ["customer"], ["customer", "bot"]])
    def test_the_assistant_is_never_guessed(self, others):
        content = CHAT + "".join(f"1,{speaker},Hi\n" for speaker in ["Anna", *others])
        with pytest.raises(InputError, match=r"a.csv, line 2: .*'Anna'.*--assistant"):
            read("a.csv", content)


def log(*messages, **record):
    return json.dumps({"messages": list(messages), **record}) + "\n"


HI, HELLO = OPENAI["messages"]


@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "assistant", "tool_calls": [{}]}, {"role": "tool", "content": {"due": 3}}],
        [{"role": "assistant", "function_call": {}}, {"role": "function", "content": '{"due":3}'}],
        [
            {"from": "function_call", "value": "find()"},
            {"from": "observation", "value": {"due": 3}},
        ],
        [{"type": "function_call"}, {"type": "function_call_output", "output": '{"due":3}'}],
        [
            {"role": "assistant", "content": [{"type": "tool_use", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "content": '{"due":3}'}]},
        ],
    ],
)
def test_a_tool_result_is_a_turn_and_its_call_is_not(messages):
    assert turns(read("a.jsonl", log(HI, *messages, HELLO))) == [
        [("user", "Hi"), ("tool", '{"due":3}'), ("assistant", "Hello")]
    ]


@pytest.mark.parametrize(
    "unsent",
    [
        {"content": "Go away", "weight": 0},
        {"content": "Go away", "weight": "0"},
        {"content": "Go away", "private": True},
        {"content": "Go away", "public": False},
        {
            "content": [
                {"type": "reasoning", "text": "Stall"},
                {"type": "thinking", "thinking": "Stall"},
            ]
        },
        {"content": "<think>Stall</think>"},
        {"refusal": "No"},
        {"content": None, "refusal": "No"},
        {"audio": {"id": "a"}},
    ],
)
def test_only_what_was_sent_is_a_reply(unsent):
    corpus = read("a.jsonl", log(HI, {"role": "assistant", **unsent}, HELLO | {"weight": 1}))
    assert turns(corpus) == [GREETING]
    assert sum(dropped(corpus).values()) == 1


def test_variables_are_text_as_written():
    content = log(HI, variables={"name": "Ada", "due": 0, "paid": True, "note": None})
    (chat,) = read("a.jsonl", content.replace(": 0", ": 19.90")).conversations
    assert chat.variables == {"name": "Ada", "due": "19.90", "paid": "true"}


@pytest.mark.parametrize(
    "variables",
    [
        "Ada",
        ["Ada"],
        {"a": {"b": "x" * 2001}},
        {"a": dict.fromkeys(range(201), 1)},
        {"a": "x" * 2001},
        {"a" * 201: 1},
        dict.fromkeys(range(201), 1),
    ],
)
def test_bad_variables_are_refused(variables):
    assert re.match(
        'a.jsonl, line 1: .*"variables"', refusal("a.jsonl", log(HI, variables=variables))
    )


@pytest.mark.parametrize(
    ("record", "customer"),
    [
        ({"customer_id": 7}, "7"),
        ({"metadata": {"userId": "u7"}}, "u7"),
        ({"customer": {"id": "c7", "name": "Ada"}}, "c7"),
        ({"user": "guest"}, None),
        ({"id": 7}, None),
    ],
)
def test_the_customer(record, customer):
    assert read("a.jsonl", log(HI, **record)).conversations[0].customer == customer


def test_only_named_metadata_is_kept():
    content = log(HI, brand="moss", email="a@b.c", metadata={"tier": 2, "card": "4111"})
    (chat,) = read("a.jsonl", content, metadata=("brand", "tier")).conversations
    assert chat.metadata == {"brand": "moss", "tier": "2"}


@pytest.mark.parametrize("labels", ["\t1\t2 1\t0 0", " 2 1", "\tinform question"])
def test_labels_after_a_dialogue(labels):
    assert turns(read("a.txt", f"Hi __eou__ Hello __eou__{labels}\n")) == [GREETING]


@pytest.mark.parametrize("call", [{}, {"name": "find", "arguments": '{"id":1}', "is_error": True}])
def test_a_load_test_replays_tool_results(call):
    result = {"role": "tool", "content": "found", **call}
    assert scripts_of(read("a.jsonl", log(HI, result, HELLO))) == [[[HI, result]]]
