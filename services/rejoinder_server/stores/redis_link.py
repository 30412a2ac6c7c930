"""Reaching Redis: one node or a cluster, through restarts and failovers."""

import asyncio
import logging
import math
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import quote, unquote

from redis.asyncio import ConnectionPool, Redis, RedisCluster
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import AskError, RedisClusterException, RedisError, ResponseError

from rejoinder.errors import InputError, ServiceError

log = logging.getLogger(__name__)

T = TypeVar("T")
Word = str | bytes | float

_CONNECTIONS = 32
_SPARE_CONNECTIONS = 4
_CONNECT_SECONDS = 2.0
_DEADLINE_SECONDS = 8.0  # for one operation, with all of its attempts
_REPLICA_MS = 3000  # how long a write waits for a replica to confirm it
_UNKNOWN_REPLICA_MS = 50  # how long it waits if there may be no replica
_REPLICA_TIMEOUT_SECONDS = 60  # after which Redis, by default, drops a silent replica
_RENEWAL_SECONDS = 10  # after which idle connections are opened again
_FAILURES = (RedisError, RedisClusterException, OSError)

_NODE = r"(?:\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::\d{1,5})?"
# URL parsers end the host at the first / ? or #, and so take part of a password for it.
_URL = re.compile(
    rf"(?P<scheme>rediss?://)(?:(?P<login>.*)@)??(?P<nodes>{_NODE}(?:,{_NODE})*)"
    r"(?P<rest>(?:/\d*)?(?:\?\w+=.*)?)"
)


class Location(NamedTuple):
    """A Redis URL that may name several nodes."""

    before: str  # the scheme and any login
    nodes: list[str]
    after: str  # any database and options

    @classmethod
    def parse(cls, url: str) -> Self:
        with suppress(ValueError):  # its message would repeat the URL, with the password
            if parts := _URL.fullmatch(url):
                login = f"{quote(unquote(parts['login']), safe=':')}@" if parts["login"] else ""
                location = cls(parts["scheme"] + login, parts["nodes"].split(","), parts["rest"])
                if all(parse_url(location.url(node)) for node in location.nodes):
                    return location
        raise InputError("--store must look like redis://[USER:PASSWORD@]HOST:PORT[,HOST:PORT]")

    def url(self, node: str) -> str:
        return f"{self.before}{node}{self.after}"


class RedisLink:
    """Connects on first use, so that the server can start before Redis does."""

    def __init__(self, url: str) -> None:
        self._location = Location.parse(url)
        self._nodes = list(self._location.nodes)  # the first is the one in use
        self._client: Redis | RedisCluster | None = None
        self._connecting = asyncio.Lock()
        self._renewed_at = 0.0
        self._pools: dict[str, ConnectionPool] = {}
        self._presumed_until: dict[str, float] = {}  # how long a node is taken to have a replica
        self._has_warned = False
        # redis-py's pools raise when they are exhausted, so callers queue here instead.
        self._turns = asyncio.Semaphore(_CONNECTIONS)

    async def command(self, *words: Word) -> Any:
        return await self.run(lambda client: client.execute_command(*words))

    async def write(self, script: str, keys: list[str], *arguments: Word) -> Any:
        """Run a script, and return once a replica has its writes, if there is a replica."""

        async def on_primary(client: Redis | RedisCluster) -> Any:
            words = "EVAL", script, len(keys), *keys, *arguments
            if isinstance(client, Redis):
                return await self._replicated(self._nodes[0], [words])
            await client.initialize()
            owner = client.get_node_from_key(keys[0])
            assert owner
            try:
                return await self._replicated(_address(owner), [words])
            except AskError as redirection:  # the key's slot is moving, or has moved
                return await self._replicated(_address(redirection), [("ASKING",), words])

        return await self.run(on_primary)

    async def run(self, work: Callable[[Any], Awaitable[T]]) -> T:
        """`work` may run more than once: after any failure, it is tried on new connections."""
        client = None
        attempts_left = len(self._nodes) + 1
        try:
            async with asyncio.timeout(_DEADLINE_SECONDS), self._turns:
                while True:
                    try:
                        client = await self._connected()
                        return await work(client)
                    except _FAILURES as error:
                        if "maxmemory" in str(error):
                            raise ServiceError(507, "Redis is full: raise its maxmemory") from error
                        attempts_left -= 1
                        if not attempts_left:
                            raise
                        await self._abandon(client)
        except _FAILURES as error:
            await self._abandon(client)
            cause = str(error) or "it did not answer in time"
            raise ServiceError(503, f"Redis is unavailable: {cause}") from error

    async def reconnect(self) -> None:
        """Leave the open connections, which may lead to a node that is no longer the primary."""
        await self._abandon(self._client)

    async def close(self) -> None:
        await self._abandon(self._client)

    async def _replicated(self, node: str, commands: list[tuple[Word, ...]]) -> Any:
        # Each write connects anew, to follow an address that has moved. The pool only keeps the
        # closed connections, whose TLS settings take 40 ms to load.
        if node not in self._pools:
            self._pools[node] = ConnectionPool.from_url(self._location.url(node), **_options())
        connection = await self._pools[node].get_connection()  # type: ignore[no-untyped-call]

        async def send(*words: Word) -> Any:
            await connection.send_command(*words)
            return await connection.read_response()

        try:
            has_replica = await self._has_replica(node, send)
            for words in commands:
                result = await send(*words)
            if has_replica is False:
                return result
            if await send("WAIT", 1, _REPLICA_MS if has_replica else _UNKNOWN_REPLICA_MS):
                self._presumed_until[node] = math.inf
            elif has_replica:
                gone = time.monotonic() + _REPLICA_TIMEOUT_SECONDS
                self._presumed_until[node] = min(gone, self._presumed_until.get(node, gone))
                raise ServiceError(503, "no Redis replica confirmed this change; send it again")
            return result
        finally:
            await connection.disconnect(nowait=True)
            await self._pools[node].release(connection)

    async def _has_replica(self, node: str, send: Callable[..., Awaitable[Any]]) -> bool | None:
        """None if that cannot be found out. False also if Redis does not allow waiting for one."""
        try:
            up_to_date = await send("WAIT", 0, 0)
        except ResponseError as error:  # some managed services take it away
            if not self._has_warned:
                log.warning("Redis refuses WAIT, so a failover may lose a change: %s", error)
            self._has_warned = True
            return False
        try:
            role, _, replicas, *_ = await send("ROLE")
        except ResponseError:
            # An ACL withholds ROLE. WAIT counts only replicas that are up to date, so one that has
            # confirmed a write is presumed to be there until Redis would have dropped it.
            is_presumed = time.monotonic() < self._presumed_until.get(node, 0)
            return True if is_presumed or up_to_date else None
        return role == b"master" and bool(replicas)

    async def _connected(self) -> Redis | RedisCluster:
        async with self._connecting:
            if self._client is None:
                try:
                    self._client = await self._open(self._location.url(self._nodes[0]))
                finally:
                    if self._client is None:
                        self._turn_to_next_node()
            # An address can move while the node that had it goes on answering.
            client = self._client
            now = time.monotonic()
            if isinstance(client, Redis) and now > self._renewed_at + _RENEWAL_SECONDS:
                self._renewed_at = now
                await client.connection_pool.disconnect(inuse_connections=False)
            return client

    async def _open(self, url: str) -> Redis | RedisCluster:
        async with Redis.from_url(url, **_options()) as node:
            try:
                # Not KEYSLOT, which a stand-alone Valkey answers too.
                await node.execute_command("CLUSTER", "INFO")  # type: ignore[no-untyped-call]
            except ResponseError:
                return Redis.from_url(url, **_options())
        cluster = await RedisCluster.from_url(url, **_options()).initialize()
        members = map(_address, cluster.get_nodes())
        self._nodes = list(dict.fromkeys([self._nodes[0], *members, *self._location.nodes]))
        return cluster

    async def _abandon(self, client: Redis | RedisCluster | None) -> None:
        if client is not None and client is self._client:
            self._client = None
            self._presumed_until.clear()
            self._turn_to_next_node()
            with suppress(*_FAILURES):
                await client.aclose()

    def _turn_to_next_node(self) -> None:
        self._nodes.append(self._nodes.pop(0))


def _options() -> dict[str, Any]:
    return {
        "socket_connect_timeout": _CONNECT_SECONDS,
        "socket_timeout": _DEADLINE_SECONDS,
        "max_connections": _CONNECTIONS + _SPARE_CONNECTIONS,
        "retry": Retry(NoBackoff(), 0),
    }


def _address(node: Any) -> str:
    return f"[{node.host}]:{node.port}" if ":" in node.host else f"{node.host}:{node.port}"
