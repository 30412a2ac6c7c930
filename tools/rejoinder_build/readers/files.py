"""From a path to lines of text, whatever the compression, encoding and line endings."""

import gzip
import io
import zlib
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from rejoinder.errors import InputError
from rejoinder_build.corpus import FileLine, FileSummary

_GZIP_MAGIC = b"\x1f\x8b"


class InputFile:
    """A file held as bytes and decoded as it is read, since text can take four times the room."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.summary = FileSummary(self.name)
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        try:
            data = path.read_bytes()
            self.data = gzip.decompress(data) if data.startswith(_GZIP_MAGIC) else data
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path}: the gzip file is damaged or cut short ({error})") from error
        except OSError as error:
            raise InputError(f"{path}: cannot read the file ({error.strerror})") from error
        if not self.data:
            raise InputError(f"{path}: the file is empty")

    def raw_lines(self) -> Iterator[str]:
        """Every line, with its ending turned into a line feed."""
        try:
            yield from io.TextIOWrapper(io.BytesIO(self.data), self._encoding)
        except UnicodeError as error:
            readable = self.data.decode(self._encoding, "replace").partition("\ufffd")[0]
            source = FileLine(self.name, readable.count("\n") + 1)
            raise InputError(f"{source}: not valid {self._encoding}; save it as UTF-8") from error

    def lines(self) -> Iterator[tuple[str, FileLine]]:
        """The lines that are not blank, without their endings."""
        for number, line in enumerate(self.raw_lines(), 1):
            if not line.isspace():
                yield line.removesuffix("\n"), FileLine(self.name, number)

    def first_lines(self, count: int) -> list[str]:
        return [line for line, _ in islice(self.lines(), count)]

    def first_line(self) -> str:
        """The first line that is not blank, or an empty string if all are."""
        return "".join(self.first_lines(1))

    def text(self) -> str:
        return "".join(self.raw_lines())

    @cached_property
    def _encoding(self) -> str:
        """Detection can go wrong on mixed encodings, or on a few non-Latin words among English."""
        import chardet  # It is imported late because an edge reads no files and need not load it.

        encoding = chardet.detect(
            self.data,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            max_bytes=len(self.data),  # The first accent may be on the last line.
            prefer_superset=True,
        )["encoding"]
        if encoding is None:
            raise InputError(f"{self.name}: not a text file")
        return encoding


def mend_surrogates(text: str) -> str:
    """Replaces lone surrogates, which JSON and YAML escapes can spell but UTF-8 cannot encode."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
