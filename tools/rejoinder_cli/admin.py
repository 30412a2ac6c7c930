"""A client for the server's admin API."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from rejoinder.admin_api import (
    MAX_PAGE,
    Backup,
    Changes,
    Comparison,
    Effect,
    History,
    Published,
    ReplyInfo,
    ReplyPage,
    StoredCorrection,
)
from rejoinder.client import checked, http_options, reaching
from rejoinder.errors import InputError, ReleaseError
from rejoinder.release.blobs import Key, sha256_of
from rejoinder.release.folder import ReleaseFolder, new_release
from rejoinder.release.usage import COUNTS, Counts, read_usage
from rejoinder.sync_api import MAX_BATCH_REPLIES
from rejoinder_cli.common import secret

# The server reads each blob that it is asked about, so it is asked about a few at a time.
_KEYS_AT_ONCE = 200
_TIMEOUT_SECONDS = 600


class Admin:
    def __init__(self, url: str, token: str | None) -> None:
        if not token:
            raise InputError("set REJOINDER_ADMIN_TOKEN to the token that the server was given")
        self._http = httpx.Client(**http_options(url, token, _TIMEOUT_SECONDS))

    def close(self) -> None:
        self._http.close()

    def has_release(self) -> bool:
        """A damaged store counts as having one, so that `publish --if-empty` leaves it alone."""
        state = from_json(self._send("GET", "/readyz"))
        return state["release"] is not None or state["status"] != "ready"

    def publish(
        self, release: Path, check: Callable[[Comparison], None] | None = None
    ) -> tuple[Published, int]:
        """Returns the outcome, and how many blobs the server lacked. `check` may raise to stop."""
        folder = ReleaseFolder(release)
        manifest = folder.manifest()
        usage = read_usage(release) if folder.usage.exists() else {}
        uploaded = self._upload(folder, manifest.contents() + folder.edit_segments())
        if check:
            answer = self._send("POST", "/release/preview", json=manifest.model_dump())
            check(Comparison.model_validate_json(answer))
        params = {}
        if folder.edits.exists():
            edits = folder.edits.read_bytes()
            params["edits"] = sha256_of(edits)
            self._send("PUT", f"/private/{params['edits']}", content=edits)
        self._restore_usage(usage)
        answer = self._send("PUT", "/release", params=params, json=manifest.model_dump())
        return Published.model_validate_json(answer), uploaded

    def pull(self, out: Path) -> Backup:
        with new_release(out) as folder:
            sheet = ReleaseFolder(out).held_back
            if sheet.exists():  # it may hold the owner's marks
                shutil.copy2(sheet, folder.held_back)
            backup = Backup.model_validate_json(self._send("GET", "/backup"))
            if backup.log is None:
                raise ReleaseError("the server is too old to give a whole backup: upgrade it first")
            edit_segments = [Key("private", sha256) for sha256 in backup.log]
            for key in backup.manifest.contents() + edit_segments:
                saved = folder.put(key.namespace, self._send("GET", f"/{key}"))
                if saved.sha256 != key.sha256:
                    raise ReleaseError(f"{key} arrived damaged")
            folder.edits.write_bytes(to_json(backup.log, indent=1))
            usage = COUNTS.validate_json(self._send("GET", "/usage"))
            folder.usage.write_bytes(to_json(usage))
            folder.seal(backup.manifest)
        return backup

    def rollback(self) -> Published:
        return Published.model_validate_json(self._send("POST", "/release/rollback"))

    def history(self) -> History:
        return History.model_validate_json(self._send("GET", "/releases"))

    def diff(self, limit: int) -> Comparison:
        answer = self._send("GET", "/releases/diff", params={"limit": limit})
        return Comparison.model_validate_json(answer)

    def page(self, **query: Any) -> ReplyPage:
        return ReplyPage.model_validate_json(self._send("GET", "/replies", params=query))

    def all_replies(self) -> Iterator[ReplyInfo]:
        offset = 0
        while replies := self.page(offset=offset, limit=MAX_PAGE).replies:
            yield from replies
            offset += len(replies)

    def get(self, reply_id: str) -> ReplyInfo:
        path = f"/replies/{quote(reply_id, safe='')}"
        return ReplyInfo.model_validate_json(self._send("GET", path))

    def add(self, text: str, examples: list[str], metadata: dict[str, str]) -> ReplyInfo:
        body = {"text": text, "examples": examples, "metadata": metadata}
        return ReplyInfo.model_validate_json(self._send("POST", "/replies", json=body))

    def apply(self, changes: Changes) -> list[ReplyInfo]:
        """Makes them as one change, which can be undone."""
        answer = self._send("PATCH", "/replies", json=changes.model_dump())
        return ReplyPage.model_validate_json(answer).replies

    def effect(self, **body: object) -> Effect:
        """What changes would do, without making them. The server checks them as real ones."""
        return Effect.model_validate_json(self._send("POST", "/try/effect", json=body))

    def corrections(self, reply_id: str) -> list[StoredCorrection]:
        answer = self._send("GET", "/corrections", params={"reply": reply_id})
        return TypeAdapter(list[StoredCorrection]).validate_json(answer)

    def change(self, ids: list[str], **changes: object) -> list[ReplyInfo]:
        """All of the replies change, or none does."""
        body = {"change": [{"id": reply_id, **changes} for reply_id in ids]}
        return ReplyPage.model_validate_json(self._send("PATCH", "/replies", json=body)).replies

    def _restore_usage(self, usage: Counts) -> None:
        rows = iter(usage.items())
        while counts := dict(islice(rows, MAX_BATCH_REPLIES)):
            self._send("PUT", "/usage", json={"counts": counts})

    def _upload(self, folder: ReleaseFolder, keys: list[Key]) -> int:
        """Sends those that the server lacks or has damaged, and returns how many they were."""
        uploaded = 0
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            answer = self._send("POST", "/missing", json=keys[start : start + _KEYS_AT_ONCE])
            for key in set(TypeAdapter(list[Key]).validate_json(answer)):
                self._send("PUT", f"/{key}", content=folder.get(key))
                uploaded += 1
        return uploaded

    def _send(self, method: str, path: str, **options: Any) -> bytes:
        with reaching(self._http.base_url):
            return checked(self._http.request(method, path, **options))


def admin_of(server: str) -> closing[Admin]:
    return closing(Admin(server, secret("ADMIN_TOKEN")))
