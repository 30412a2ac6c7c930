"""Tells a download that is merely slow from one that has stalled or will take too long."""

import time

_STALLED_SECONDS = 1.0


class DownloadProgress:
    def __init__(self, size: int) -> None:
        self._remaining_bytes = size
        self._first_chunk_at: float | None = None
        self._last_chunk_at = 0.0
        # The first chunk is left out of the rate, as nothing shows how long it took to arrive.
        self._bytes_since_first_chunk = 0

    def add(self, chunk_bytes: int) -> None:
        self._remaining_bytes -= chunk_bytes
        self._last_chunk_at = time.monotonic()
        if self._first_chunk_at is None:
            self._first_chunk_at = self._last_chunk_at
        else:
            self._bytes_since_first_chunk += chunk_bytes

    def will_end_by(self, moment: float) -> bool:
        """Whether bytes are still arriving, fast enough for the last to be there by then."""
        now = time.monotonic()
        if self._first_chunk_at is None or not self._bytes_since_first_chunk:
            return False
        if now - self._last_chunk_at > _STALLED_SECONDS:
            return False
        seconds_a_byte = (now - self._first_chunk_at) / self._bytes_since_first_chunk
        return now + self._remaining_bytes * seconds_a_byte < moment
