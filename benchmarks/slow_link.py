"""A TCP proxy on loopback that behaves as a poor mobile link does."""

import asyncio
from contextlib import asynccontextmanager, suppress

ROUND_TRIP_SECONDS = 0.15
BYTES_PER_SECOND = 1.6e6 / 8
_PACKET_BYTES = 8192
# The next packet is read this early, which keeps the link full when the machine is busy.
_READ_AHEAD_SECONDS = 0.05


class _Direction:
    """All connections share its bandwidth. It loses nothing, and has no slow start."""

    def __init__(self):
        self.carried = 0
        self._free_at = 0.0

    async def carry(self, reader, writer):
        loop = asyncio.get_running_loop()
        with suppress(ConnectionError):
            while packet := await reader.read(_PACKET_BYTES):
                self.carried += len(packet)
                sent = max(self._free_at, loop.time()) + len(packet) / BYTES_PER_SECOND
                self._free_at = sent
                loop.call_at(sent + ROUND_TRIP_SECONDS / 2, writer.write, packet)
                await asyncio.sleep(sent - loop.time() - _READ_AHEAD_SECONDS)
        loop.call_at(max(self._free_at, loop.time()) + ROUND_TRIP_SECONDS, writer.close)


@asynccontextmanager
async def slow_link(port):
    """Gives a URL that leads to `port`, and the direction that carries the answers."""
    up = _Direction()
    down = _Direction()

    async def connect(near_reader, near_writer):
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(ROUND_TRIP_SECONDS)  # the handshake
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(
                up.carry(near_reader, far_writer), down.carry(far_reader, near_writer)
            )

    listener = await asyncio.start_server(connect, "127.0.0.1", 0)
    try:
        yield f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}", down
    finally:
        listener.close()
