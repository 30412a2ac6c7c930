"""The log of live edits, in segments. Edges get each segment as one layer of the overlay.

An edit appends a small segment, and small segments merge into larger ones, as in a
log-structured merge tree. So an edit costs about the same however many came before it.

A segment is a private blob of Zstandard over JSON. A reply's last edit in the log holds all that
differs from its source.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

from pydantic import TypeAdapter

from rejoinder import zstd
from rejoinder.errors import ReleaseError
from rejoinder.lazy import cached_property
from rejoinder.release.blobs import Blob
from rejoinder.text.normalising import reply_id
from rejoinder_server.edits import Edit

_EDITS = TypeAdapter(list[Edit])
_FAN_IN = 4  # this many segments of one size merge into one
# An edit's weight counts the vectors that its layer will have.
_VECTOR_BYTES = 256
_VECTORS_OF_A_CORRECTION = 8


class Layout(NamedTuple):
    full: int  # the weight from which a segment merges no further
    stale_share: float  # how much of a segment later ones may replace before it is rewritten


_LAYOUT = Layout(full=2**17, stale_share=0.5)


@contextmanager
def reading_log(name: str) -> Iterator[None]:
    """Turns any failure to parse a stored log into an error that names it."""
    try:
        yield
    except (ValueError, AttributeError, RecursionError, zstd.ZstdError) as error:
        raise ReleaseError(f"{name} is not an edit log") from error


def weight_of(edit: Edit) -> int:
    """Roughly how many bytes an edit takes up in its segment and its layer."""
    texts = [edit.id, edit.text or "", str(edit.metadata), str(edit.source), *edit.examples]
    for corrected in edit.corrections:
        texts += [turn.text for turn in corrected.call.turns]
    vectors = 1 + len(edit.examples) + _VECTORS_OF_A_CORRECTION * len(edit.corrections)
    return sum(map(len, texts)) + _VECTOR_BYTES * vectors


class Segment:
    def __init__(self, edits: Iterable[Edit], sha256: str | None = None) -> None:
        self.edits = {edit.id: edit for edit in edits}
        self.sha256 = sha256  # None until it is stored
        self.weight = sum(map(weight_of, self.edits.values()))

    @cached_property
    def by_text(self) -> Mapping[str, list[str]]:
        ids = defaultdict(list)
        for edit in self.edits.values():
            if edit.text is not None:
                ids[reply_id(edit.text)].append(edit.id)
        return dict(ids)

    def to_blob(self) -> bytes:
        return zstd.compress(_EDITS.dump_json(list(self.edits.values()), exclude_defaults=True))

    @classmethod
    def from_blob(cls, blob: bytes, sha256: str) -> Self:
        return cls(_EDITS.validate_json(zstd.decompress(blob)), sha256)


class Log:
    """Segments, oldest first, and those of their layers that are stored and up to date."""

    def __init__(
        self, segments: Sequence[Segment] = (), layers: Mapping[Segment, Blob] | None = None
    ) -> None:
        self.segments = segments
        self.layers = layers or {}
        self.edits: dict[str, Edit] = {}
        for segment in segments:
            self.edits.update(segment.edits)

    @classmethod
    def of(cls, edits: Iterable[Edit]) -> Self:
        return cls(list(_packed(edits, _LAYOUT)))

    def once_worded(self, text: str) -> list[str]:
        """The replies that an edit gave this text, which a later edit may have changed."""
        wanted = reply_id(text)
        ids = []
        for segment in self.segments:
            ids += segment.by_text.get(wanted, [])
        return ids

    def without_layers(self, segments: Collection[Segment]) -> "Log":
        """The same log, but committing it makes the layers of these segments again."""
        layers = {key: layer for key, layer in self.layers.items() if key not in segments}
        return Log(self.segments, layers)

    def appended(self, changes: Mapping[str, Edit], layout: Layout = _LAYOUT) -> "Log":
        if not changes:
            return self
        latest = self.edits | dict(changes)

        def current(segment: Segment) -> list[Edit]:
            return [edit for key, edit in segment.edits.items() if latest[key] is edit]

        kept: list[Segment] = []
        moving: list[Edit] = []
        for segment in self.segments:
            untouched = segment.edits.keys().isdisjoint(changes.keys())
            if untouched or len(current(segment)) >= len(segment.edits) * (1 - layout.stale_share):
                kept.append(segment)
            else:
                moving += current(segment)
        moving += changes.values()
        start = _merge_from(kept, sum(map(weight_of, moving)), layout)
        merged: list[Edit] = []
        for segment in kept[start:]:
            merged += current(segment)
        return Log([*kept[:start], *_packed(merged + moving, layout)], self.layers)

    def reusing(self, stored: "Log") -> "Log":
        """The same edits, on top of another log of the same build if that leaves less to store."""
        if not stored.edits.keys() <= self.edits.keys():
            return self
        others = {key: edit for key, edit in self.edits.items() if stored.edits.get(key) != edit}
        return min(self, stored.appended(others), key=Log._weight_to_store)

    def _weight_to_store(self) -> int:
        return sum(segment.weight for segment in self.segments if segment not in self.layers)


def _merge_from(segments: Sequence[Segment], weight: int, layout: Layout) -> int:
    """The place of the first segment that is to merge with new edits of this weight."""
    start = len(segments)
    merged = weight
    for place in reversed(range(len(segments))):
        own = segments[place].weight
        if own >= layout.full:
            break
        # No small segment stays behind a full one, where it could never merge again.
        if weight >= own * (_FAN_IN - 1) or merged >= layout.full:
            start = place
            merged = weight + own
        weight += own
    return start


def _packed(edits: Iterable[Edit], layout: Layout) -> Iterator[Segment]:
    held: list[Edit] = []
    weight = 0
    for edit in edits:
        held.append(edit)
        weight += weight_of(edit)
        if weight >= layout.full * _FAN_IN:
            yield Segment(held)
            held = []
            weight = 0
    if held:
        yield Segment(held)
