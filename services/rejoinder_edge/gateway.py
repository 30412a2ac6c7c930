"""Passes each connection on to one of the addresses of a name.

Only one container can publish a port, so in docker-compose.yml this holds the port for any number
of edges. It reads nothing of what it passes on.

    python -m rejoinder_edge.gateway HOST PORT EDGE_HOST EDGE_PORT
"""

import asyncio
import random
import resource
import socket
import sys
from asyncio import StreamReader, StreamWriter
from contextlib import closing, suppress
from functools import partial

_CONNECT_SECONDS = 2
_CHUNK_BYTES = 2**16


async def run(host: str, port: int, edge_host: str, edge_port: int) -> None:
    server = await asyncio.start_server(partial(_forward, edge_host, edge_port), host, port)
    await server.serve_forever()


async def _forward(host: str, port: int, reader: StreamReader, writer: StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        edge_reader, edge_writer = await _connect_to_any(host, port)
        await asyncio.gather(_copy(reader, edge_writer), _copy(edge_reader, writer))


async def _connect_to_any(host: str, port: int) -> tuple[StreamReader, StreamWriter]:
    """The name is looked up each time, as edges come and go."""
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = [str(info[4][0]) for info in found]
    random.shuffle(addresses)
    for address in addresses:
        with suppress(OSError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                return await asyncio.open_connection(address, port)
    raise ConnectionError("no edge answers")


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    """When one side closes, so does the other, which is how an edge learns of a hang-up."""
    with closing(writer), suppress(OSError):
        while data := await reader.read(_CHUNK_BYTES):
            writer.write(data)
            await writer.drain()


if __name__ == "__main__":
    # A connection takes two files, and a container may start with a limit of 1,024.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS has a lower limit than it reports
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    host, port, edge_host, edge_port = sys.argv[1:]
    asyncio.run(run(host, int(port), edge_host, int(edge_port)))
