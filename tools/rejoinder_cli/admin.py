"""A client for the server's admin API."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from rejoinder.admin_api import MAX_PAGE, Backup, Published, ReplyPage, StoredReply
from rejoinder.client import checked, http_options, reaching
from rejoinder.errors import InputError, ReleaseError
from rejoinder.release.blobs import Key, sha256_of
from rejoinder.release.folder import ReleaseFolder, new_release


class Admin:
    def __init__(self, url: str, token: str | None) -> None:
        if not token:
            raise InputError("set REJOINDER_ADMIN_TOKEN to the token that the server was given")
        self._http = httpx.Client(**http_options(url, token, timeout=120))

    def close(self) -> None:
        self._http.close()

    def has_release(self) -> bool:
        return from_json(self._send("GET", "/readyz"))["release"] is not None

    def publish(self, release: Path) -> tuple[Published, int]:
        """Returns the outcome, and how many blobs the server lacked."""
        folder = ReleaseFolder(release)
        manifest = folder.manifest()
        answer = self._send("POST", "/missing", json=manifest.contents())
        missing = set(TypeAdapter(list[Key]).validate_json(answer))
        for key in missing:
            self._send("PUT", f"/{key}", content=folder.get(key))
        params = {}
        if folder.edits.exists():
            edits = folder.edits.read_bytes()
            params["edits"] = sha256_of(edits)
            self._send("PUT", f"/private/{params['edits']}", content=edits)
        answer = self._send("PUT", "/release", params=params, json=manifest.model_dump())
        return Published.model_validate_json(answer), len(missing)

    def pull(self, out: Path) -> Backup:
        with new_release(out) as folder:
            backup = Backup.model_validate_json(self._send("GET", "/backup"))
            for key in backup.manifest.contents():
                if folder.put(key.namespace, self._send("GET", f"/{key}")).sha256 != key.sha256:
                    raise ReleaseError(f"{key} arrived damaged")
            folder.edits.write_bytes(to_json(backup.edits, indent=1))
            folder.seal(backup.manifest)
        return backup

    def rollback(self) -> Published:
        return Published.model_validate_json(self._send("POST", "/release/rollback"))

    def page(self, search: str, removed: bool, offset: int, limit: int) -> ReplyPage:
        params = {"q": search, "removed": removed, "offset": offset, "limit": limit}
        return ReplyPage.model_validate_json(self._send("GET", "/replies", params=params))

    def all_replies(self) -> Iterator[StoredReply]:
        offset = 0
        while replies := self.page("", False, offset, MAX_PAGE).replies:
            yield from replies
            offset += len(replies)

    def add(self, text: str, examples: list[str], metadata: dict[str, str]) -> StoredReply:
        body = {"text": text, "examples": examples, "metadata": metadata}
        return StoredReply.model_validate_json(self._send("POST", "/replies", json=body))

    def change(self, reply_id: str, **changes: str | bool) -> StoredReply:
        path = f"/replies/{quote(reply_id, safe='')}"
        return StoredReply.model_validate_json(self._send("PATCH", path, json=changes))

    def _send(self, method: str, path: str, **options: Any) -> bytes:
        with reaching(self._http.base_url):
            return checked(self._http.request(method, path, **options))
