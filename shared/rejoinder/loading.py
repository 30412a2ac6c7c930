"""From a manifest to an `Index`. This is where the papers' methods are plugged in."""

import threading
from collections.abc import Callable
from functools import partial

from rejoinder.allocator import return_freed_memory
from rejoinder.errors import ReleaseError
from rejoinder.models.compiled_encoder import CompiledEncoder
from rejoinder.models.encoders import ConversationEncoder, QuestionEncoder, TurnNetwork
from rejoinder.models.graphs import weights_of
from rejoinder.models.identifier import Identifier
from rejoinder.models.next_sentence import HistorySummary
from rejoinder.models.weights import Weights
from rejoinder.papers.encoders import PaperEncoder, PolyEncoder
from rejoinder.papers.reranker import HybridReranker
from rejoinder.papers.router import RouterNetwork, WideningRouter
from rejoinder.release.blobs import Blob, Network, NetworkKind
from rejoinder.release.cluster import Cluster
from rejoinder.release.corrections import read_corrections
from rejoinder.release.format_2 import read_schema
from rejoinder.release.macros import read_macros
from rejoinder.release.manifest import ConversationIndex, Manifest
from rejoinder.release.message_model import MessageModel
from rejoinder.release.older_manifests import encoder_kind, paraphrases_of, scorer_of
from rejoinder.release.overlay import Overlay
from rejoinder.release.packing import unpack
from rejoinder.release.rules import Schema
from rejoinder.release.sentence_model import SentenceModel
from rejoinder.retrieval.index import Conversations, Index
from rejoinder.retrieval.plugins import IdentifierRouter, NoReranker, Reranker, Router
from rejoinder.retrieval.scan import Likeness
from rejoinder.retrieval.sentences import Sentences
from rejoinder.retrieval.tracker import Tracker
from rejoinder.text.tokens import Tokens

ReadBlob = Callable[[Blob], bytes]

_ENCODERS: dict[NetworkKind, Callable[[bytes], TurnNetwork]] = {
    "compiled": lambda model: CompiledEncoder(Weights(unpack(model))),
    "gru": lambda model: CompiledEncoder(weights_of(model)),
    "paper": PaperEncoder,
    "poly": PolyEncoder,
}


def open_encoder(kind: NetworkKind, model: bytes, tokens: Tokens) -> ConversationEncoder:
    return ConversationEncoder(_turn_network(kind, model), tokens)


def _turn_network(kind: NetworkKind, model: bytes) -> TurnNetwork:
    if kind not in _ENCODERS:
        raise ReleaseError(f"a {kind} network cannot be a conversation encoder")
    return _ENCODERS[kind](model)


class Models:
    """A release's encoders, each loaded only when it is needed."""

    def __init__(self, manifest: Manifest, read: ReadBlob) -> None:
        self._manifest, self._read = manifest, read
        self._tokenizers: dict[Blob, Tokens] = {}  # networks mostly share one
        self._lock = threading.Lock()  # so that no encoder is loaded twice
        self._question: QuestionEncoder | None = None
        self._conversation: ConversationEncoder | None = None

    @property
    def question(self) -> QuestionEncoder:
        with self._lock:
            if self._question is None:
                stored = self._manifest.answers.encoder
                self._question = QuestionEncoder(*self.load(stored), stored.kind or "gru")
            return self._question

    @property
    def conversation(self) -> ConversationEncoder | None:
        with self._lock:
            if self._conversation is None and (side := self._manifest.conversations):
                kind = encoder_kind(side.encoder, self._read)
                network = _turn_network(kind, self._read(side.encoder.model))
                tokens = self._tokens(side.encoder)
                self._conversation = ConversationEncoder(network, tokens)
            return self._conversation

    def load(self, network: Network) -> tuple[bytes, Tokens]:
        return self._read(network.model), self._tokens(network)

    def _tokens(self, network: Network) -> Tokens:
        if network.tokenizer not in self._tokenizers:
            self._tokenizers[network.tokenizer] = Tokens(network.read_tokenizer(self._read))
        return self._tokenizers[network.tokenizer]


def load_index(
    manifest: Manifest, read: ReadBlob, exhaustive: bool = False, models: Models | None = None
) -> Index:
    """An exhaustive index pins the whole store as its core, and so never fetches."""
    read_next = partial(_read_with_room, read)
    models, stored = models or Models(manifest, read_next), manifest.conversations
    conversations = _conversations(manifest, stored, models, read, exhaustive) if stored else None
    if answers := Cluster.from_blob(read(manifest.answers.rows)):
        _ = models.question
    messages, scorer = MessageModel.from_blob(read_next(manifest.messages)), scorer_of(manifest)
    overlay = Overlay.from_shards(map(read, manifest.overlay))
    return_freed_memory()
    corrections = read_corrections(read(manifest.corrections)) if manifest.corrections else ()
    macros = read_macros(read(manifest.macros)) if manifest.macros else ()
    parts = manifest, scorer, messages, answers, overlay
    return Index(*parts, lambda: models.question, conversations, corrections, macros)


def _read_with_room(read: ReadBlob, blob: Blob) -> bytes:
    """Unpacking a part takes three times its size for a moment, so the largest go first."""
    return_freed_memory()
    return read(blob)


def _conversations(
    manifest: Manifest, stored: ConversationIndex, models: Models, read: ReadBlob, exhaustive: bool
) -> Conversations:
    core, identifier = Cluster.from_blob(read(stored.core)), None
    router: Router = IdentifierRouter()
    if exhaustive and stored.clusters:
        core = Cluster.union(map(Cluster.from_blob, map(read, [stored.core, *stored.clusters])))
    elif stored.identifier:
        identifier = Identifier.from_blob(read(stored.identifier))
    elif routing := stored.routing:
        router = WideningRouter(RouterNetwork(*models.load(routing.network)), routing)
    reranker: Reranker = NoReranker()
    if reranking := stored.reranking:
        reranker = HybridReranker(*models.load(reranking.network), reranking.weight)
    encoder = models.conversation
    assert encoder
    sentences = (
        Sentences(SentenceModel.from_blob(read(blob))) if (blob := stored.sentences) else None
    )
    tracker = Tracker(
        encoder, identifier, stored.fetch_margin, HistorySummary() if sentences else None
    )
    # Format 1 has no schema, and its encoder never saw a tool result.
    schema = read_schema(read(blob)) if (blob := stored.tool_schema) else Schema(False)
    paraphrases = Likeness(*paraphrases_of(manifest, stored))
    return Conversations(
        stored,
        encoder,
        tracker,
        core,
        router,
        reranker,
        bool(identifier),
        schema,
        paraphrases,
        sentences,
    )
