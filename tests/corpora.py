"""Synthetic conversations, recombined from the examples: enough replies to need clusters."""

import json
import random
from itertools import chain

from harness import ROOT

EXAMPLES = ROOT / "examples"


def read_jsonl(path):
    return [json.loads(line)["messages"] for line in path.read_text().splitlines()]


def write_jsonl(path, conversations):
    path.write_text("".join(json.dumps({"messages": each}) + "\n" for each in conversations))
    return path


def write_small_faq(path):
    """The example shop's first twenty answers, with one question each."""
    header, *rows = (EXAMPLES / "faq.csv").read_text().splitlines()
    firsts = {row.partition(",")[0]: row for row in reversed(rows)}
    path.write_text("\n".join([header, *list(firsts.values())[-20:]]))
    return path


def recombined(count, seed):
    """Example conversations, each given a subject of its own that runs through its turns."""
    chance = random.Random(seed)
    originals = read_jsonl(EXAMPLES / "conversations.jsonl")
    said = " ".join(message["content"] for message in chain.from_iterable(originals))
    vocabulary = sorted({word for word in said.lower().split() if word.isalpha() and len(word) > 4})

    def vary(messages):
        subject = chance.sample(vocabulary, 5)
        return [
            {**message, "content": " ".join([message["content"], *chance.sample(subject, 4)])}
            for message in messages
        ]

    return [vary(chance.choice(originals)) for _ in range(count)]


def calls(conversations):
    """The `messages` of every call that replaying these would make."""
    found = []
    for messages in conversations:
        for end in range(1, len(messages), 2):
            found.append(messages[:end])
    return found
