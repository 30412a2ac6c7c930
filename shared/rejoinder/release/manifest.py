"""A release's manifest: the small JSON document that names its blobs by SHA-256."""

import json
from typing import Final, Self

from pydantic import Field, ValidationError, model_validator

from rejoinder.errors import ReleaseError
from rejoinder.older.manifests import UpgradedOnLoad
from rejoinder.release.blobs import (
    Blob,
    Frozen,
    Key,
    Network,
    Sha256,
    optional,
    sha256_of,
    stored_as,
)
from rejoinder.release.scorer import Calibration, Scorer
from rejoinder.text.topics import Topic

FORMAT_VERSION: Final = 6

_BUILD_ID_DIGITS = 12
_EDITS_ID_DIGITS = 8


class FaqIndex(Frozen):
    """Approved answers, which are matched against the last message alone. Edges hold them all."""

    encoder: Network
    rows: Blob
    scale: Calibration  # of the cosines of held-out questions
    # The FAQ threshold: from this cosine up, a message is more like a question than like the logs.
    threshold: float = stored_as("takeover", "threshold")
    # Added to the cosines of live additions, which the encoder was not trained to favour.
    addition_bias: float = stored_as("newcomer_bonus", "addition_bias")


class Routing(Frozen):
    """Takes the identifier's place in a release built with `--clusters`."""

    network: Network
    searched: int = Field(ge=1)
    # As many clusters again are searched when the best reply's cosine is below this.
    widen_below: float


class Reranking(Frozen):
    network: Network
    # Its log-odds times this are added to the cosines, to order the best replies.
    weight: float


class ConversationIndex(Frozen):
    """Replies that are matched against the whole conversation: a pinned core, and clusters."""

    encoder: Network
    core: Blob
    clusters: list[Blob] = Field(default=[])
    identifier: Blob | None = None
    # How much likelier to hold the best reply a new cluster must be, to be worth a fetch.
    fetch_margin: float = 0.0
    routing: Routing | None = None
    reranking: Reranking | None = None
    tool_schema: Blob | None = optional(None)
    sentences: Blob | None = optional(None)  # learnt from logs, and predicted one at a time
    # Replies with this cosine, or that share this much of their words, are paraphrases.
    paraphrases: tuple[float, float] = optional((0.92, 0.7))

    @model_validator(mode="after")
    def _clusters_can_be_found(self) -> Self:
        finders = [finder for finder in (self.identifier, self.routing) if finder]
        if len(finders) != (1 if self.clusters else 0):
            raise ValueError("clusters must come with either an identifier or a routing")
        return self

    def networks(self) -> list[Network]:
        extras = [part.network for part in (self.routing, self.reranking) if part]
        return [self.encoder, *extras]


class Manifest(UpgradedOnLoad):
    format_version: int = Field(ge=1, le=FORMAT_VERSION)
    base_model: str
    replies: int = Field(ge=0)
    # The share of held-out questions that fit their answer so poorly as to count as off topic.
    threshold: float = Field(ge=0, le=1)
    scorer: Scorer
    messages: Blob = stored_as("gate", "messages")
    answers: FaqIndex
    conversations: ConversationIndex | None
    # Shards of the admin-only catalogue. They are private documents, never served as blobs.
    catalogue: list[Sha256] = Field(min_length=1)
    sample: Sha256 | None = optional(None)  # private too: calls on which to try a change
    corrections: Blob | None = optional(None)
    macros: Blob | None = optional(None)
    allowed_topics: list[Topic] | None = optional(None)  # built-in topics that are not silenced
    # The chance of a dangerous topic from which a message is silenced, if it is not the usual one.
    least_danger: float | None = optional(None)
    # The server sets these two.
    overlay: list[Blob] = Field(default=[])
    published_at: float | None = None

    @classmethod
    def parse(cls, data: bytes) -> Self:
        try:
            version = json.loads(data)["format_version"]
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise ReleaseError("not a Rejoinder manifest: it has no format_version") from error
        if version not in range(1, FORMAT_VERSION + 1):
            raise ReleaseError(
                f"unknown release format version {version!r}; "
                f"this Rejoinder reads 1 to {FORMAT_VERSION}"
            )
        try:
            return cls.model_validate_json(data)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(str(step) for step in first["loc"]) or "manifest.json"
            raise ReleaseError(f"invalid manifest: {place}: {first['msg']}") from error

    def build_id(self) -> str:
        """Names what was built, whatever has been edited since."""
        # Defaults are left out, so that adding an optional field renames no release.
        built = self.model_dump_json(exclude={"overlay", "published_at"}, exclude_defaults=True)
        return sha256_of(built.encode())[:_BUILD_ID_DIGITS]

    def release_id(self) -> str:
        """Names what was built together with the edits over it."""
        if not self.overlay:
            return self.build_id()
        layers = "".join(layer.sha256 for layer in self.overlay)
        edits_id = sha256_of(layers.encode())[:_EDITS_ID_DIGITS]
        return f"{self.build_id()}+{edits_id}"

    def clusters(self) -> list[Blob]:
        return self.conversations.clusters if self.conversations else []

    def blobs(self) -> list[Blob]:
        """Each blob that a device may need, once."""
        blobs = [self.messages, self.answers.rows, *self.overlay, self.corrections, self.macros]
        networks = [self.answers.encoder]
        if index := self.conversations:
            blobs += [index.core, index.identifier, index.tool_schema, index.sentences]
            blobs += index.clusters
            networks += index.networks()
        for network in networks:
            blobs += [network.model, network.tokenizer]
        return [blob for blob in dict.fromkeys(blobs) if blob]

    def contents(self) -> list[Key]:
        """Everything that a store must hold for this release."""
        keys = [Key("blobs", blob.sha256) for blob in self.blobs()]
        keys += [Key("private", shard) for shard in self.catalogue]
        if self.sample:
            keys.append(Key("private", self.sample))
        return keys
