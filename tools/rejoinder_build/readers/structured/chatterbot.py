"""ChatterBot's corpora: lists of messages, under `conversations:`."""

from collections.abc import Iterator

from rejoinder_build.corpus import Conversation
from rejoinder_build.readers.structured.yaml_nodes import Node
from rejoinder_build.readers.text.dialogues import alternating

_EXPECTED = (
    "ChatterBot's list under `conversations:`, canned responses, or Rasa's `nlu:` or `responses:`"
)


def read_chatterbot(document: Node) -> Iterator[Conversation]:
    for conversation in document.fields().get("conversations", document).items(_EXPECTED):
        messages = conversation.items("a list of messages")
        yield alternating((message.text(), message.source) for message in messages)
