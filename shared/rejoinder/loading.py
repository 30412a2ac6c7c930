"""Loads a release into an `Index`. This is where the papers' methods are plugged in."""

import threading
from collections.abc import Callable
from functools import partial

from rejoinder.allocator import return_freed_memory
from rejoinder.errors import ReleaseError
from rejoinder.models.compiled_encoder import CompiledEncoder
from rejoinder.models.encoders import ConversationEncoder, QuestionEncoder, TurnNetwork
from rejoinder.models.identifier import Identifier
from rejoinder.models.next_sentence import HistorySummary
from rejoinder.models.weights import Weights
from rejoinder.older.graphs import GraphQuestionEncoder, open_conversation_graph
from rejoinder.papers.encoders import PaperEncoder, PolyEncoder
from rejoinder.papers.reranker import HybridReranker
from rejoinder.papers.router import RouterNetwork, WideningRouter
from rejoinder.release.blobs import Blob, Network, NetworkKind
from rejoinder.release.cluster import Cluster
from rejoinder.release.corrections import read_corrections
from rejoinder.release.macros import read_macros
from rejoinder.release.manifest import ConversationIndex, Manifest
from rejoinder.release.message_model import MessageModel
from rejoinder.release.overlay import Overlay
from rejoinder.release.packing import unpack
from rejoinder.release.rules import read_schema
from rejoinder.release.sentence_model import SentenceModel
from rejoinder.retrieval.index import Conversations, Index
from rejoinder.retrieval.plugins import IdentifierRouter, NoReranker, Reranker, Router
from rejoinder.retrieval.scan import Likeness
from rejoinder.retrieval.sentences import Sentences
from rejoinder.retrieval.tracker import Tracker
from rejoinder.text.tokens import Tokens

ReadBlob = Callable[[Blob], bytes]

_ENCODERS: dict[NetworkKind | None, Callable[[bytes], TurnNetwork]] = {
    "compiled": lambda model: CompiledEncoder(Weights(unpack(model))),
    "paper": PaperEncoder,
    "poly": PolyEncoder,
    None: open_conversation_graph,
}


def open_encoder(kind: NetworkKind | None, model: bytes, tokens: Tokens) -> ConversationEncoder:
    return ConversationEncoder(_turn_network(kind, model), tokens)


def _turn_network(kind: NetworkKind | None, model: bytes) -> TurnNetwork:
    if kind not in _ENCODERS:
        raise ReleaseError(f"a {kind} network cannot be a conversation encoder")
    return _ENCODERS[kind](model)


class Models:
    """A release's encoders, each loaded only when it is needed."""

    def __init__(self, manifest: Manifest, read: ReadBlob) -> None:
        self._manifest = manifest
        self._read = read
        self._tokenizers: dict[Blob, Tokens] = {}  # networks mostly share one
        self._lock = threading.Lock()  # so that no encoder is loaded twice
        self._question: QuestionEncoder | None = None
        self._conversation: ConversationEncoder | None = None

    @property
    def question(self) -> QuestionEncoder:
        with self._lock:
            if self._question is None:
                self._question = self._open_question_encoder(self._manifest.answers.encoder)
            return self._question

    @property
    def conversation(self) -> ConversationEncoder | None:
        """None for a release that was built without conversations."""
        with self._lock:
            if self._conversation is None and self._manifest.conversations:
                stored = self._manifest.conversations.encoder
                network = _turn_network(stored.kind, self._read(stored.model))
                self._conversation = ConversationEncoder(network, self._tokens(stored))
            return self._conversation

    def load(self, network: Network) -> tuple[bytes, Tokens]:
        return self._read(network.model), self._tokens(network)

    def _open_question_encoder(self, stored: Network) -> QuestionEncoder:
        model, tokens = self.load(stored)
        if stored.kind is None:
            return QuestionEncoder(model, tokens, GraphQuestionEncoder)
        return QuestionEncoder(model, tokens)

    def _tokens(self, network: Network) -> Tokens:
        if network.tokenizer not in self._tokenizers:
            self._tokenizers[network.tokenizer] = Tokens(network.read_tokenizer(self._read))
        return self._tokenizers[network.tokenizer]


def load_index(
    manifest: Manifest, read: ReadBlob, exhaustive: bool = False, models: Models | None = None
) -> Index:
    """An exhaustive index holds the whole store as its core, and so never fetches.

    Unpacking a part takes three times its size for a moment, so the largest parts load first.
    """
    read_large = partial(_read_after_freeing, read)
    models = models or Models(manifest, read_large)
    conversations = None
    if manifest.conversations:
        conversations = _load_conversations(manifest.conversations, models, read, exhaustive)
    answers = Cluster.from_blob(read(manifest.answers.rows))
    if answers:
        _ = models.question  # loads it
    messages = MessageModel.from_blob(read_large(manifest.messages))
    overlay = Overlay.from_shards(map(read, manifest.overlay))
    return_freed_memory()
    corrections = read_corrections(read(manifest.corrections)) if manifest.corrections else ()
    macros = read_macros(read(manifest.macros)) if manifest.macros else ()
    return Index(
        manifest=manifest,
        scorer=manifest.scorer,
        messages=messages,
        answers=answers,
        overlay=overlay,
        question_encoder=lambda: models.question,
        conversations=conversations,
        built_corrections=corrections,
        built_macros=macros,
    )


def _read_after_freeing(read: ReadBlob, blob: Blob) -> bytes:
    return_freed_memory()
    return read(blob)


def _load_conversations(
    stored: ConversationIndex, models: Models, read: ReadBlob, exhaustive: bool
) -> Conversations:
    core = Cluster.from_blob(read(stored.core))
    identifier = None
    router: Router = IdentifierRouter()
    if exhaustive and stored.clusters:
        blobs = [stored.core, *stored.clusters]
        core = Cluster.union(Cluster.from_blob(read(blob)) for blob in blobs)
    elif stored.identifier:
        identifier = Identifier.from_blob(read(stored.identifier))
    elif stored.routing:
        model, tokens = models.load(stored.routing.network)
        router = WideningRouter(RouterNetwork(model, tokens), stored.routing)

    reranker: Reranker = NoReranker()
    if stored.reranking:
        model, tokens = models.load(stored.reranking.network)
        reranker = HybridReranker(model, tokens, stored.reranking.weight)

    encoder = models.conversation
    assert encoder
    sentences = None
    history = None
    if stored.sentences:
        sentences = Sentences(SentenceModel.from_blob(read(stored.sentences)))
        history = HistorySummary()
    paraphrase_cosine, paraphrase_words = stored.paraphrases
    return Conversations(
        manifest=stored,
        encoder=encoder,
        tracker=Tracker(encoder, identifier, stored.fetch_margin, history),
        core=core,
        router=router,
        reranker=reranker,
        estimates=identifier is not None,
        schema=read_schema(read(stored.tool_schema) if stored.tool_schema else None),
        paraphrases=Likeness(paraphrase_cosine, paraphrase_words),
        sentences=sentences,
    )
