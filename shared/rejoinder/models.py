"""A release's networks, each loaded when it is first needed."""

from collections.abc import Callable
from functools import cache, cached_property

from rejoinder.encoders import ConversationEncoder, QuestionEncoder
from rejoinder.manifest import Blob, Manifest, Network
from rejoinder.reranker import Reranker
from rejoinder.router import Router
from rejoinder.tokens import Tokens

ReadBlob = Callable[[Blob], bytes]


class Models:
    """Most conversation stores never use the question encoder, and a device is short of memory."""

    def __init__(self, manifest: Manifest, read: ReadBlob) -> None:
        self._answers, self._side = manifest.answers, manifest.conversations
        self._read = read
        # Networks mostly share one tokenizer.
        self._tokens = cache(lambda blob: Tokens(read(blob)))

    @cached_property
    def question(self) -> QuestionEncoder:
        return QuestionEncoder(*self._load(self._answers.encoder))

    @cached_property
    def conversation(self) -> ConversationEncoder | None:
        return ConversationEncoder(*self._load(self._side.encoder)) if self._side else None

    @cached_property
    def router(self) -> Router | None:
        routing = self._side and self._side.routing
        return Router(*self._load(routing.network)) if routing else None

    @cached_property
    def reranker(self) -> Reranker | None:
        reranking = self._side and self._side.reranking
        return Reranker(*self._load(reranking.network)) if reranking else None

    def _load(self, network: Network) -> tuple[bytes, Tokens]:
        return self._read(network.model), self._tokens(network.tokenizer)
