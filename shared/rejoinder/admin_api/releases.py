"""How the admin API describes releases, their differences and their backups."""

from typing import Self

from pydantic import BaseModel, Field

from rejoinder.admin_api.replies import ReplyInfo
from rejoinder.release.blobs import Sha256
from rejoinder.release.manifest import Manifest


class Published(BaseModel):
    release: str
    orphaned: list[ReplyInfo] = Field(description="Edits whose reply has gone from the source.")
    hiding: list[ReplyInfo] = Field(default=[], description="Edits that hide a changed source.")
    retired: int = Field(default=0, description="Edits that the source has taken in.")
    repairs: list[str] = Field(default=[], description="Damage that could not be wholly undone.")


class ReleaseInfo(BaseModel):
    release: str
    build: str
    published_at: float | None
    replies: int
    base_model: str
    format_version: int

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return cls(
            release=manifest.release_id(),
            build=manifest.build_id(),
            published_at=manifest.published_at,
            replies=manifest.replies,
            base_model=manifest.base_model,
            format_version=manifest.format_version,
        )


class History(BaseModel):
    live: ReleaseInfo
    previous: ReleaseInfo | None
    edits: int = Field(description="Replies that differ from their source.")


class Difference(BaseModel):
    id: str
    before: str | None
    after: str | None


class Differences(BaseModel):
    total: int = 0
    replies: list[Difference] = []


class Comparison(BaseModel):
    before: int = Field(description="How many replies are offered, live additions included.")
    after: int
    added: Differences = Differences()
    dropped: Differences = Differences()
    changed: Differences = Field(default=Differences(), description="In text or metadata.")


class Backup(BaseModel):
    manifest: Manifest
    log: list[Sha256] = Field(description="The edit log's private blobs.")
    edits: dict[str, ReplyInfo]
