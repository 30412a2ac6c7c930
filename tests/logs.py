"""Small made-up logs, and what a build selects from them before any training."""

import json

from rejoinder.text.messages import Turn as Sent
from rejoinder_build.corpus import Answer, Conversation, Corpus, Source, Turn
from rejoinder_build.pipeline import BuildConfig, prepare

SOURCE = Source("log.jsonl", 1)
NAMES = ["Ada", "Bram", "Chloe", "Devika", "Elif", "Femi", "Greta", "Hugo", "Imani", "Jonas"]


def turns(*said):
    """A text is the user's, unless it starts with "A: ". A dict is a tool's result."""
    return [
        each
        if isinstance(each, Sent)
        else Sent("tool", json.dumps(each))
        if isinstance(each, dict)
        else Sent({"A: ": "assistant", "T: ": "tool"}[each[:3]], each[3:])
        if each.startswith(("A: ", "T: "))
        else Sent("user", each)
        for each in said
    ]


def log(*said, **known):
    return Conversation([Turn(*turn[:2], SOURCE, *turn[2:]) for turn in turns(*said)], **known)


def sent(reply, times, **known):
    return [log(f"Question {n} about my order", f"A: {reply}", **known) for n in range(times)]


def prepared(conversations, answers=(), **options):
    corpus = Corpus(conversations, [Answer(text, SOURCE) for text in answers])
    return prepare(BuildConfig(corpus, **options))


def kept(conversations, answers=(), **options):
    """The texts of the conversation index, each with its row."""
    return {row.entry.text: row for row in prepared(conversations, answers, **options).replies.rows}
