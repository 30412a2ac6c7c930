"""How a manifest names the parts of a release: by SHA-256."""

import hashlib
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from rejoinder import zstd
from rejoinder.lazy import cached_property

T = TypeVar("T")

MAX_BLOB_BYTES = 64 * 2**20
SHA256_PATTERN = "^[0-9a-f]{64}$"

Sha256 = Annotated[str, Field(pattern=SHA256_PATTERN)]


# Devices can read the `blobs` namespace. The `private` one takes the admin token.
Namespace = Literal["blobs", "private"]


class Key(NamedTuple):
    namespace: Namespace
    sha256: Sha256

    def __str__(self) -> str:
        return f"{self.namespace}/{self.sha256}"


def sha256_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Frozen(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        serialize_by_alias=True,
        ignored_types=(cached_property,),
    )


class Blob(Frozen):
    sha256: Sha256
    size: int = Field(ge=0, le=MAX_BLOB_BYTES)

    @classmethod
    def of(cls, data: bytes) -> Self:
        return cls(sha256=sha256_of(data), size=len(data))

    def matches(self, data: bytes) -> bool:
        return len(data) == self.size and sha256_of(data) == self.sha256


def optional(default: T) -> Any:
    """A field that is written only when it is set."""
    return Field(default, exclude_if=lambda value: value is default)


def stored_as(stored_name: str, name: str) -> Any:
    """A field whose stored name has to stay, since a release's id is a hash of its manifest."""
    return Field(validation_alias=AliasChoices(stored_name, name), serialization_alias=stored_name)


# "compiled" is a default encoder's weights, for the kernels. The others are ONNX graphs of the
# papers' methods.
NetworkKind = Literal["compiled", "paper", "poly", "router", "reranker"]


class Network(Frozen):
    """A network, and the tokenizer whose ids it reads."""

    model: Blob
    tokenizer: Blob
    kind: NetworkKind | None = optional(None)  # older/graphs.py opens a network that has none
    is_tokenizer_compressed: bool = optional(False)

    def read_tokenizer(self, read: Callable[[Blob], bytes]) -> bytes:
        stored = read(self.tokenizer)
        return zstd.decompress(stored) if self.is_tokenizer_compressed else stored
