"""A release's manifest: the small JSON document that names its blobs by SHA-256."""

import hashlib
import json
from bisect import bisect_right
from typing import Annotated, Final, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from rejoinder.errors import ReleaseError

FORMAT_VERSION: Final = 1
MAX_BLOB_BYTES = 64 * 2**20
SHA256_PATTERN = "^[0-9a-f]{64}$"

Sha256 = Annotated[str, Field(pattern=SHA256_PATTERN)]


# Devices can read the `blobs` shelf. The `private` one takes the admin token.
Shelf = Literal["blobs", "private"]


class Key(NamedTuple):
    shelf: Shelf
    sha256: Sha256

    def __str__(self) -> str:
        return f"{self.shelf}/{self.sha256}"


def sha256_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Blob(Frozen):
    sha256: Sha256
    size: int = Field(ge=0, le=MAX_BLOB_BYTES)

    @classmethod
    def of(cls, data: bytes) -> Self:
        return cls(sha256=sha256_of(data), size=len(data))

    def matches(self, data: bytes) -> bool:
        return len(data) == self.size and sha256_of(data) == self.sha256


class Scale(Frozen):
    """Evenly spaced quantiles of the best reply's cosine over held-out messages."""

    quantiles: list[Annotated[float, Field(ge=-2, le=2)]] = Field(min_length=2)

    @model_validator(mode="after")
    def _ascending(self) -> Self:
        if self.quantiles != sorted(self.quantiles):
            raise ValueError("quantiles must ascend")
        return self

    def confidence(self, cosine: float) -> float:
        """The share of held-out messages whose best reply fitted no better than this."""
        above = bisect_right(self.quantiles, cosine)
        if above in (0, len(self.quantiles)):
            return float(above > 0)
        low, high = self.quantiles[above - 1 : above + 1]
        return (above - 1 + (cosine - low) / (high - low)) / (len(self.quantiles) - 1)

    def cosine(self, confidence: float) -> float:
        """The inverse of `confidence`, to the nearest quantile."""
        return self.quantiles[round(confidence * (len(self.quantiles) - 1))]


class Network(Frozen):
    """An ONNX graph, and the tokenizer whose ids it reads."""

    model: Blob
    tokenizer: Blob


class Answers(Frozen):
    """Approved answers, which are matched against the last message alone. Always pinned."""

    encoder: Network
    rows: Blob
    scale: Scale
    # From this cosine up, a message goes to the answers and not to the conversation replies.
    takeover: float
    # Added to the cosines of live additions, which the encoder was not trained to favour.
    newcomer_bonus: float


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


class Conversations(Frozen):
    """Replies that are matched against the whole conversation: a pinned core, and clusters."""

    encoder: Network
    core: Blob
    scale: Scale
    clusters: list[Blob] = []
    identifier: Blob | None = None
    # How much likelier to hold the best reply a new cluster must be, to be worth a fetch.
    fetch_margin: float = 0.0
    routing: Routing | None = None
    reranking: Reranking | None = None

    @model_validator(mode="after")
    def _clusters_can_be_found(self) -> Self:
        if bool(self.identifier) + bool(self.routing) != bool(self.clusters):
            raise ValueError("clusters must come with either an identifier or a routing")
        return self


class Manifest(Frozen):
    format_version: Literal[1]
    base_model: str
    replies: int = Field(ge=0)
    threshold: float = Field(ge=0, le=1)
    gate: Blob
    answers: Answers
    conversations: Conversations | None
    # Shards of the admin-only catalogue. They are private documents, never served as blobs.
    catalogue: list[Sha256] = Field(min_length=1)
    # The server sets these two.
    overlay: list[Blob] = []
    published_at: float | None = None

    @classmethod
    def parse(cls, data: bytes) -> Self:
        try:
            version = json.loads(data)["format_version"]
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise ReleaseError("not a Rejoinder manifest: it has no format_version") from error
        if version != FORMAT_VERSION:
            raise ReleaseError(
                f"unknown release format version {version!r}; this Rejoinder reads {FORMAT_VERSION}"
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
        blobs, networks = [self.gate, self.answers.rows, *self.overlay], [self.answers.encoder]
        if side := self.conversations:
            blobs += filter(None, [side.core, side.identifier, *side.clusters])
            networks += [side.encoder, *(p.network for p in (side.routing, side.reranking) if p)]
        blobs += [blob for network in networks for blob in (network.model, network.tokenizer)]
        return list(dict.fromkeys(blobs))

    def contents(self) -> list[Key]:
        """Everything that a store must hold for this release."""
        public = [Key("blobs", blob.sha256) for blob in self.blobs()]
        return public + [Key("private", shard) for shard in self.catalogue]
