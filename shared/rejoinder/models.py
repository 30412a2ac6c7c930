"""A release's encoders, each loaded when it is first needed."""

from collections.abc import Callable
from functools import cached_property

from rejoinder.encoders import ConversationEncoder, QuestionEncoder
from rejoinder.manifest import Blob, Manifest
from rejoinder.tokens import Tokens

ReadBlob = Callable[[Blob], bytes]


class Models:
    """Most conversation stores never use the question encoder, and a device is short of memory."""

    def __init__(self, manifest: Manifest, read: ReadBlob) -> None:
        self._manifest = manifest
        self._read = read

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens(self._read(self._manifest.tokenizer))

    @cached_property
    def question(self) -> QuestionEncoder:
        return QuestionEncoder(self._read(self._manifest.answers.encoder), self.tokens)

    @cached_property
    def conversation(self) -> ConversationEncoder | None:
        side = self._manifest.conversations
        return ConversationEncoder(self._read(side.encoder), self.tokens) if side else None
