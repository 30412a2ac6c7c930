"""How the admin API describes replies and their usage."""

from enum import StrEnum
from typing import Self

from pydantic import BaseModel, Field, JsonValue
from pydantic_core import to_json

from rejoinder.release.blobs import sha256_of
from rejoinder.release.usage import Usage
from rejoinder.sync_api import SomeCounts

MAX_PAGE = 50_000
_VERSION_DIGITS = 12


class ReplyUsage(BaseModel):
    shown: int = 0
    sent: int = 0
    edited: int = Field(default=0, description="How often it was changed before it was sent.")

    @classmethod
    def of(cls, usage: Usage) -> Self:
        return cls(**usage._asdict())


class ReplyInfo(BaseModel):
    id: str
    text: str
    metadata: dict[str, JsonValue] = Field(default_factory=dict)
    examples: list[str] = Field(default_factory=list, description="Those that were added live.")
    file: str | None = Field(default=None, description="Null for a reply that was added live.")
    line: int | None = None
    source_text: str | None = Field(default=None, description="The text before it was reworded.")
    source_examples: list[str] = Field(default_factory=list, description="Those of the build.")
    corrections: int = Field(default=0, description="How many calls were corrected to it.")
    removed: bool = False
    edited: bool = Field(default=False, description="It has any live edit but a removal.")
    orphaned: bool = Field(default=False, description="It has gone from the source.")
    hides_source: bool = Field(default=False, description="The source changed under its edit.")
    version: str = Field(default="", description="Changes when the reply does.")
    usage: ReplyUsage = Field(default_factory=ReplyUsage)

    def versioned(self) -> Self:
        content = to_json([self.text, self.metadata, self.examples, self.removed])
        self.version = sha256_of(content)[:_VERSION_DIGITS]
        return self


class Order(StrEnum):
    SOURCE = "source"
    SHOWN = "shown"
    SENT = "sent"
    EDITED = "edited"
    NEVER_SENT = "never_sent"


class ReplyPage(BaseModel):
    total: int
    replies: list[ReplyInfo]


class SavedUsage(BaseModel):
    counts: SomeCounts
