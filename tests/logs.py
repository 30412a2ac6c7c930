"""Small made-up logs, and what a build selects from them before any training."""

import json
from functools import cache
from types import SimpleNamespace

from rejoinder.release.cluster import StoredReply
from rejoinder.release.message_model import MessageModel
from rejoinder.release.overlay import Overlay
from rejoinder.release.rules import read_schema
from rejoinder.retrieval.call import Request
from rejoinder.retrieval.fill import Filler
from rejoinder.retrieval.read import CustomerMessage, Passage
from rejoinder.retrieval.vetoes import Vetoes
from rejoinder.text.fingerprints import Fingerprints
from rejoinder.text.messages import Turn as Sent
from rejoinder.text.normalising import normalise
from rejoinder.text.spelling import Spelling
from rejoinder_build.corpus import Answer, Conversation, Corpus, FileLine, LoggedTurn
from rejoinder_build.pipeline import BuildConfig, prepare
from rejoinder_build.training.base_model import ENGLISH, BaseModel

SOURCE = FileLine("log.jsonl", 1)
NAMES = ["Ada", "Bram", "Chloe", "Devika", "Elif", "Femi", "Greta", "Hugo", "Imani", "Jonas"]


def turns(*said):
    """A text is the user's, or after "A: " the agent's. A dict, or "T: ", is a tool's result."""
    return [_turn(each) for each in said]


def _turn(said):
    if isinstance(said, Sent):
        return said
    if isinstance(said, dict):
        return Sent("tool", json.dumps(said))
    for prefix, role in (("A: ", "assistant"), ("T: ", "tool")):
        if said.startswith(prefix):
            return Sent(role, said.removeprefix(prefix))
    return Sent("user", said)


def log(*said, **known):
    return Conversation(
        [LoggedTurn(*turn[:2], SOURCE, *turn[2:]) for turn in turns(*said)], **known
    )


def sent(reply, times, **known):
    return [log(f"Question {n} about my order", f"A: {reply}", **known) for n in range(times)]


@cache
def _base_model():
    return BaseModel(ENGLISH, [], ("en",))


def _embed(texts):
    base = _base_model()
    return base.embed([base.tokenize(text) for text in texts]).numpy()


def prepared(conversations, answers=(), **options):
    approved = [each if isinstance(each, Answer) else Answer(each, SOURCE) for each in answers]
    return prepare(BuildConfig(Corpus(conversations, approved), **options), _embed)


def offers(conversations, answers=(), **options):
    """A function from a conversation to every reply that may be offered in it, by way of blobs.

    Of a reply's versions it has the first, as a search would.
    """
    replies = prepared(conversations, answers, **options).replies
    schema = read_schema(replies.schema.to_blob())
    store = SimpleNamespace(schema=schema)
    spelling = Spelling(frozenset(), {"want": 9, "don": 9, "t": 9, "i": 5}, Fingerprints.of())
    index = SimpleNamespace(
        conversations=store,
        schema=schema,
        answer_ids=frozenset(),
        overlay=Overlay.from_shards([]),
        messages=MessageModel(spelling),
    )
    rows = [(row.text, StoredReply.from_line(row.reply().to_line())) for row in replies.rows]

    def offered(*said, **fields):
        last = {turn.role: turn.text for turn in turns(*said)}
        message = CustomerMessage(
            turns(*said), Passage(normalise(last["user"])), replies_to=last.get("assistant", "")
        )
        fill, vetoes = (
            Filler(index, Request(turns(*said), **fields), message),
            Vetoes(index, message),
        )
        go_on = fill.if_begun if fill.draft.begun else fill
        found = {meaning: filled for meaning, row in rows[::-1] if (filled := go_on(row))}
        return {reply.text for reply in found.values() if not vetoes.bars_logged(reply)}

    return offered


def kept(conversations, answers=(), **options):
    """The texts of the conversation index, each with its row."""
    return {row.entry.text: row for row in prepared(conversations, answers, **options).replies.rows}
