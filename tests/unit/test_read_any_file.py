"""What holds for every kind of file: a bad one is refused by name, with the right advice."""

import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reading import (
    CHAT,
    FAQ,
    OPENAI,
    SHAREGPT,
    answers,
    quick,
    read,
    refusal,
    save,
    scratch_folder,
    turns,
)
from rejoinder.errors import InputError
from rejoinder.text.normalising import reply_id
from rejoinder_build.readers import read_corpus, read_messages

__all__ = ["scratch_folder"]  # a fixture that every test uses


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "I want to sue, now\n\nHelp\n"),
        ("a.csv", "Text\nI want to sue, now\nHelp\n"),
        ("a.csv", 'topic;question\nlaw;I want to sue, now\nnone;\nother;"Help"\n'),
    ],
)
def test_example_messages(name, content):
    assert read_messages(save(name, content)) == ["I want to sue, now", "Help"]


BAD_FILES = [
    ("a.csv", 'q,a\nx,y\nx,"open\nx,z\n', "line 3: a quote is not closed"),
    ("a.csv", "q,a\nHi, you,Hello\n", "line 2: the header has 2 cells, but this row has 3"),
    ("a.csv", "q,a,note\nx,y,\nHi, you,Hello,\n", "line 3: the header has 3 cells"),
    ("a.csv", "q,a\nHi,Hello\nand welcome\n", "line 3: the header has 2 cells"),
    ("a.csv", "Problem;Fix\nx;y\n", "line 1: no answer column among 'Problem', 'Fix'; .*--answer"),
    ("a.csv", "Problem,answer\nx,y\n", "line 1: no question column.*--question-column"),
    ("a.csv", "q,reply,response\nx,y,z\n", "'reply' and 'response'.*--answer-column"),
    ("a.csv", "id,q,a\n1,x,y\n1,x,z\n", "line 3: the id '1' .* a.csv, line 2"),
    ("a.csv", f"id,q,a\n{reply_id('z')},x,y\n,x,z\n", "line 3: the id .* a.csv, line 2"),
    ("a.csv", "id,q,a\n..,x,y\n", "line 2: the id '..' cannot be part of a URL"),
    ("a.csv", f"id,q,a\n{'x' * 201},x,y\n", "line 2: .* up to 200"),
    ("a.csv", "speaker,text\nuser,Hi\n", "--conversation-column"),
    ("a.csv", CHAT + "1,,Hi\n", "line 2: the message's speaker cell is empty"),
    ("a.csv", "q,a\n", "no conversations or answers"),
    ("a.csv", "", "empty"),
    ("a.csv", "q,a\nx,y\n".encode("utf-16")[:-1], "line 2: not valid"),
    ("a.csv.gz", gzip.compress(FAQ.encode())[:-9], "cut short"),
    ("a.jsonl", json.dumps(OPENAI) + '\n{"messages": [', "line 2: not valid JSON"),
    ("a.jsonl", '{"text": "Hi"}', 'line 1: expected .*"messages"'),
    ("a.jsonl", '{"messages": [{"role": "user"}]}', 'line 1: a message needs "role" and "content"'),
    ("a.json", f"[{json.dumps(OPENAI)},\n{json.dumps(OPENAI)}", "line 2: .* list is closed"),
    ("a.json", "[" * 100_000 + "]" * 100_000, "nested too deeply"),
    ("a.yml", "- " * 5000 + "x", "nested too deeply"),
    ("a.yml", "conversations:\n- - Hi\n  - Note: this\n", "line 3: .* quotes"),
    ("a.yml", "conversations:\n- - 'Hi\n", "line 3: not valid YAML"),
    ("a.xlsx", FAQ, "not an xlsx workbook"),
    ("a.pdf", "%PDF", "unknown type.*WhatsApp"),
    ("a.parquet", FAQ, "not a Parquet file"),
    ("a.csv", "q,a\nPrice?,#N/A\n", "line 2: the 'a' cell has the spreadsheet error #N/A"),
    ("a.jsonl", '{"messages": [], "n": ' + "9" * 5000 + "}", "too many digits"),
    ("a.yml", "language: en\n", "line 1: expected ChatterBot's .* or Rasa's"),
]


@pytest.mark.parametrize(("name", "content", "cause"), BAD_FILES, ids=[c[2] for c in BAD_FILES])
def test_a_bad_file_is_named_with_its_cause(name, content, cause):
    with pytest.raises(InputError, match=f"^{name}.*{cause}"):
        read(name, content)


def test_a_missing_file():
    with pytest.raises(InputError, match=r"gone.csv: cannot read"):
        read_corpus([Path("gone.csv")])


@settings(quick, max_examples=500)
@given(
    sample=st.sampled_from(
        [
            ("a.csv", FAQ),
            ("a.csv", CHAT + "1,user,Hi\n1,agent,Hello\n"),
            ("a.json", json.dumps([OPENAI, SHAREGPT])),
            ("a.yml", 'conversations:\n- - "Hi"\n  - Hello\n'),
            ("a.txt", "1\tHi\tHello\n0\tHi\tNo\n"),
            ("a.txt", "Q: Open?\nA: Yes.\n\nQ: Shut?\nA: No,\nnever.\n"),
            ("a.txt", "1/2/25, 9:02 - user: Hi\n1/2/25, 9:03 - agent: Hello\n"),
            ("a.txt", "Are you open?\tYes.\nAre you shut?\tNo.\n"),
            ("a.md", "# Help\n## Open?\nYes.\n## Shut?\nNo.\n"),
            ("a.json", '{"intents": [{"patterns": ["Open?"], "responses": ["Yes."]}]}'),
            (
                "a.yml",
                "nlu:\n- intent: a\n  examples: [Hi]\nresponses:\n  utter_a:\n  - text: Yo\n",
            ),
            (
                "a.csv",
                "id,inbound,time,text,parent_id\n1,true,1/2/25 9:00,Hi,\n2,false,9:01,Yo,1\n",
            ),
        ]
    ),
    start=st.integers(0, 80),
    length=st.integers(0, 5),
    damage=st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b",", b"[", b"\\ud800"]),
)
def test_a_damaged_file_gives_clean_text_or_a_named_error(sample, start, length, damage):
    name, content = sample[0], sample[1].encode()
    try:
        corpus = read(name, content[:start] + damage + content[start + length :])
    except InputError as error:
        assert str(error).startswith(name)
    else:
        texts = [*answers(corpus), *(text for chat in turns(corpus) for _, text in chat)]
        assert all(text and not re.search("[\ud800-\udfff]", text) for text in texts)


def test_importing_the_readers_needs_only_the_base_install(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    code = "import sys, rejoinder_build.readers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"torch", "openpyxl", "yaml", "pyarrow", "xlfmt", "dateutil"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("When do you open?,At nine.\nCan I park?,Yes.\n", "no header"),
        ("What they asked us,What we told them\nOpen?,Yes.\n", "--answer-column, .* --question"),
        ("1,customer,Hi\n1,agent,Hello\n", "no header"),
        ("t1\tcustomer\tHi\nt1\tagent\tHello\n", "no header"),
        ("1\tcustomer\tHi\n1\tagent\tHello\n", "no header"),
        (
            "Vorgang,Person,Beitrag\n1,Kunde,Wo ist es?\n1,Berater,Es kommt heute.\n",
            "--conversation-column and --speaker-column and --text-column",
        ),
        (
            "case,party,body\n1,customer,Hi\n2,agent,Hello\n",
            "--conversation-column and --speaker-column$",
        ),
        ("ticket_id,author_id,reply\n1,7,Hello Ada\n", "--text-column$"),
        (
            "Thema,Anliegen,Auskunft\nZeit,Wann?,Um neun.\nZeit,Wo?,Hier.\n",
            "--answer-column, .* --question-column",
        ),
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_the_advice_fits_the_table(name, content, advice):
    message = refusal(name, content)
    assert re.search(advice, message)
    assert message.count("--") == advice.count("--")


def test_a_column_that_exists_is_not_said_to_be_missing():
    assert "has no use in the kind" in refusal("a.csv", "q,a,sent\nHi,Hello,today\n", time="sent")
