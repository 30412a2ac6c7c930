"""The bodies of the server's admin API, with their limits."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue
from pydantic_core import to_json

from rejoinder.api import MAX_CHARACTERS
from rejoinder.release.manifest import Manifest

MAX_EXAMPLES = 200
MAX_PAGE = 50_000
MAX_METADATA_BYTES = 4096
MAX_METADATA_DEPTH = 8


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _depth(value: JsonValue) -> int:
    inner = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(_depth, inner), default=0) if isinstance(inner, list) else 0


def _small(metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if _depth(metadata) > MAX_METADATA_DEPTH:
        raise ValueError(f"must nest at most {MAX_METADATA_DEPTH} deep")
    if len(to_json(metadata)) > MAX_METADATA_BYTES:
        raise ValueError(f"must be at most {MAX_METADATA_BYTES} bytes as JSON")
    return metadata


ReplyText = Annotated[str, Field(max_length=MAX_CHARACTERS), AfterValidator(_not_blank)]
Metadata = Annotated[dict[str, JsonValue], AfterValidator(_small)]


class NewReply(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"text": "We are shut on 1 May.", "examples": ["Open on May Day?"]}]
        },
    )

    text: ReplyText
    examples: list[ReplyText] = Field(default=[], max_length=MAX_EXAMPLES)
    metadata: Metadata = Field(default={}, description="Devices can read this.")


class ReplyChange(BaseModel):
    """Fields that are left out stay as they are."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"text": "Hello!"}]})

    text: ReplyText | None = None
    removed: bool | None = Field(default=None, description="False restores a removed reply.")


class StoredReply(BaseModel):
    id: str
    text: str
    metadata: dict[str, JsonValue] = {}
    examples: list[str] = Field(default=[], description="Those that were given in a live addition.")
    file: str | None = Field(default=None, description="Null for a reply that was added live.")
    line: int | None = None
    source_text: str | None = Field(default=None, description="The text before it was reworded.")
    removed: bool = False

    def is_addition(self) -> bool:
        """Whether it needs vectors that the build did not make."""
        return self.file is None or bool(self.examples)


class ReplyPage(BaseModel):
    total: int
    replies: list[StoredReply]


class Published(BaseModel):
    release: str
    orphaned: list[StoredReply] = Field(description="Edits whose reply has gone from the source.")


class Backup(BaseModel):
    manifest: Manifest
    edits: dict[str, StoredReply]
