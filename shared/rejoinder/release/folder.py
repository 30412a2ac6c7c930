"""A release on disk, as `build` and `pull` write it and `publish` and `eval` read it.

manifest.json
blobs/<sha256>      what devices may see
private/<sha256>    the catalogue and the edit log, for the admin API alone
edits.json          the hashes of the edit log's segments, in a pulled release
usage.json          usage counts, in a pulled release
held-back.csv       replies kept out as private, in a built one; never published
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from rejoinder import zstd
from rejoinder.errors import InputError, ReleaseError
from rejoinder.older.stores import segments_listed_in
from rejoinder.release.blobs import (
    MAX_BLOB_BYTES,
    Blob,
    Key,
    Namespace,
    Network,
    NetworkKind,
    sha256_of,
)
from rejoinder.release.manifest import Manifest

_RELEASE_FILES = {"manifest.json", "blobs", "private", "edits.json", "usage.json"}
_HARMLESS_FILES = {"held-back.csv", ".DS_Store"}


class ReleaseFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.edits = path / "edits.json"
        self.usage = path / "usage.json"
        self.held_back = path / "held-back.csv"

    def manifest(self) -> Manifest:
        try:
            return Manifest.parse((self.path / "manifest.json").read_bytes())
        except OSError as error:
            raise ReleaseError(f"{self.path} is not a release: it has no manifest.json") from error

    def edit_segments(self) -> list[Key]:
        """The segments of a backup's edit log. A built release has none."""
        if not self.edits.exists():
            return []
        try:
            hashes = segments_listed_in(self.edits.read_bytes())
        except ValidationError as error:
            raise ReleaseError(f"{self.edits} is damaged") from error
        return [Key("private", sha256) for sha256 in hashes]

    def get(self, key: Key) -> bytes:
        path = self.path / str(key)
        data = path.read_bytes() if path.is_file() else None
        if data is None or sha256_of(data) != key.sha256:
            raise ReleaseError(f"{path} is missing or damaged")
        return data

    def read(self, blob: Blob) -> bytes:
        return self.get(Key("blobs", blob.sha256))

    def read_network(self, network: Network) -> tuple[bytes, bytes]:
        return self.read(network.model), network.read_tokenizer(self.read)

    def put(self, namespace: Namespace, data: bytes) -> Blob:
        if len(data) > MAX_BLOB_BYTES:
            raise InputError(
                f"a part of the release would be over {MAX_BLOB_BYTES >> 20} MiB: "
                "use fewer approved answers, or a smaller base model"
            )
        blob = Blob.of(data)
        (self.path / namespace).mkdir(exist_ok=True)
        (self.path / namespace / blob.sha256).write_bytes(data)
        return blob

    def discard(self, blob: Blob) -> None:
        (self.path / "blobs" / blob.sha256).unlink()

    def put_network(self, kind: NetworkKind, model: bytes, tokenizer: bytes) -> Network:
        return Network(
            kind=kind,
            model=self.put("blobs", model),
            tokenizer=self.put("blobs", zstd.compress(tokenizer, zstd.BEST_LEVEL)),
            is_tokenizer_compressed=True,
        )

    def seal(self, manifest: Manifest) -> None:
        (self.path / "manifest.json").write_text(manifest.model_dump_json(indent=1))


@contextmanager
def new_release(out: Path) -> Iterator[ReleaseFolder]:
    """A folder that takes the name `out` only once it is whole. It replaces only a release."""
    out = out.resolve()
    _check_replaceable(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        yield ReleaseFolder(draft)
        _check_replaceable(out)
        if out.exists():
            out.rename(Path(scratch, "replaced"))
        draft.rename(out)


def _check_replaceable(out: Path) -> None:
    if out.exists() and not _is_empty_or_release(out):
        raise InputError(f"{out} holds something other than a release; choose another folder")


def _is_empty_or_release(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    names = {path.name for path in folder.iterdir()} - _HARMLESS_FILES
    return not names or ((folder / "manifest.json").is_file() and names <= _RELEASE_FILES)


def write_atomically(path: Path, data: bytes) -> None:
    """Whenever the process or the machine dies, `path` holds its old content or all of the new."""
    descriptor, partial = tempfile.mkstemp(prefix=".partial-", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
