"""A release's manifest: the small JSON document that names its blobs by SHA-256."""

import json
from typing import Any, Final, Literal, Self

from pydantic import Field, ValidationError, model_validator

from rejoinder.errors import ReleaseError
from rejoinder.release.blobs import Blob, Frozen, Key, Network, Sha256, added, sha256_of, stored_as
from rejoinder.release.scorer import Calibration, Scorer
from rejoinder.text.topics import Topic

FORMAT_VERSION: Final = 6


class FaqIndex(Frozen):
    """Approved answers, which are matched against the last message alone. Always pinned."""

    encoder: Network
    rows: Blob
    scale: Calibration  # of cosines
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
    scale: Calibration | None = added(None)  # only in older formats
    clusters: list[Blob] = Field(default=[])
    identifier: Blob | None = None
    # How much likelier to hold the best reply a new cluster must be, to be worth a fetch.
    fetch_margin: float = 0.0
    routing: Routing | None = None
    reranking: Reranking | None = None
    tool_schema: Blob | None = added(None)
    sentences: Blob | None = added(None)  # learnt from logs, and predicted one at a time
    softmax: dict[str, float] | None = added(None)  # only in format 2
    # Replies with this cosine, or that share this much of their words, are paraphrases.
    paraphrases: tuple[float, float] = added((0.92, 0.7))

    @model_validator(mode="after")
    def _clusters_can_be_found(self) -> Self:
        if bool(self.identifier) + bool(self.routing) != bool(self.clusters):
            raise ValueError("clusters must come with either an identifier or a routing")
        return self


class Manifest(Frozen):
    format_version: Literal[1, 2, 3, 4, 5, 6]
    base_model: str
    replies: int = Field(ge=0)
    # The share of held-out questions that fit their answer so poorly as to count as off topic.
    threshold: float = Field(ge=0, le=1)
    thresholds: dict[str, Any] | None = added(None)  # these two are only in format 2
    ranking: dict[str, Any] | None = added(None)
    scorer: Scorer | None = added(None)
    messages: Blob = stored_as("gate", "messages")
    answers: FaqIndex
    conversations: ConversationIndex | None
    # Shards of the admin-only catalogue. They are private documents, never served as blobs.
    catalogue: list[Sha256] = Field(min_length=1)
    sample: Sha256 | None = added(None)  # private too: calls on which to try a change
    corrections: Blob | None = added(None)
    macros: Blob | None = added(None)
    allowed_topics: list[Topic] | None = added(None)  # built-in ones that are not silenced
    least_danger: float | None = added(None)  # the chance that silences, if not the usual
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
            place = ".".join(map(str, first["loc"]))
            raise ReleaseError(f"invalid manifest: {place}: {first['msg']}") from error

    def build_id(self) -> str:
        """Names what was built, whatever has been edited since."""
        # Without defaults, so that a field that is added later renames no release.
        built = self.model_dump_json(exclude={"overlay", "published_at"}, exclude_defaults=True)
        return sha256_of(built.encode())[:12]

    def release_id(self) -> str:
        edits = sha256_of("".join(shard.sha256 for shard in self.overlay).encode())[:8]
        return f"{self.build_id()}+{edits}" if self.overlay else self.build_id()

    def clusters(self) -> list[Blob]:
        return self.conversations.clusters if self.conversations else []

    def blobs(self) -> list[Blob]:
        blobs, networks = [self.messages, self.answers.rows, *self.overlay], [self.answers.encoder]
        blobs += filter(None, [self.corrections, self.macros])
        if side := self.conversations:
            blobs += filter(None, [side.core, side.identifier, side.tool_schema, side.sentences])
            blobs += side.clusters
            networks += [side.encoder, *(p.network for p in (side.routing, side.reranking) if p)]
        blobs += [blob for network in networks for blob in (network.model, network.tokenizer)]
        return list(dict.fromkeys(blobs))

    def contents(self) -> list[Key]:
        """Everything that a store must hold for this release."""
        public = [Key("blobs", blob.sha256) for blob in self.blobs()]
        return public + [
            Key("private", shard) for shard in filter(None, [*self.catalogue, self.sample])
        ]
