"""What the readers' tests share. They run in a scratch folder, so messages have short paths."""

from itertools import chain
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from rejoinder.errors import InputError
from rejoinder_build.readers import Columns, read_corpus

FAQ = 'question,answer\nIs there a café?,"Yes, it’s £5.\nSay ""hi""."\nCode?,007\n'
FAQ_ANSWERS = {'Yes, it’s £5.\nSay "hi".': ["Is there a café?"], "007": ["Code?"]}
CHAT = "conversation,speaker,text\n"
GREETING = [("user", "Hi"), ("assistant", "Hello")]
OPENAI = {"messages": [{"role": role, "content": text} for role, text in GREETING]}
SHAREGPT = {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]}

quick = settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, content):
    path = Path(name)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(name, content, **columns):
    return read_corpus([save(name, content)], Columns(**columns))


def answers(corpus):
    return {answer.text: answer.examples for answer in corpus.answers}


def turns(corpus):
    conversations = []
    for chat in corpus.conversations:
        conversations.append([(turn.role, turn.text) for turn in chat.turns])
    return conversations


def replies(corpus):
    said = chain.from_iterable(turns(corpus))
    return [text for role, text in said if role == "assistant"]


def dropped(corpus):
    return dict(+corpus.files[0].dropped)


def refusal(name, content, **columns):
    with pytest.raises(InputError) as caught:
        read(name, content, **columns)
    return str(caught.value)
