"""The Redis store, on one node or on a Redis Cluster."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, get_args

from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import ConstantBackoff
from redis.exceptions import RedisClusterException, RedisError

from rejoinder.errors import ServiceError
from rejoinder.release.blobs import Key, Namespace

_PREFIX = "rejoinder:"
_POINTER = f"{_PREFIX}pointer"
_CONNECTIONS = 32
_DEADLINE_SECONDS = 8.0

# Ages go by Redis's clock, which every replica of the server shares.
_NOW = "local t = redis.call('TIME') local now = t[1] + t[2] / 1e6 "
_PUT = _NOW + "return redis.call('HSET', KEYS[1], 'data', ARGV[1], 'touched', now)"
_TOUCH = _NOW + (
    "if redis.call('EXISTS', KEYS[1]) == 0 then return false end "
    # A full Redis refuses the touch. The collector must still get to make room.
    "redis.pcall('HSET', KEYS[1], 'touched', now) "
    "return redis.call('HSTRLEN', KEYS[1], 'data')"
)
_DELETE_IF_UNTOUCHED = _NOW + (
    "local touched = redis.call('HGET', KEYS[1], 'touched') "
    "if not touched or now - touched < tonumber(ARGV[1]) then return 0 end "
    "return redis.call('DEL', KEYS[1])"
)
_SWAP = (
    "if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end "
    "redis.call('SET', KEYS[1], ARGV[2]) return 1"
)


class RedisStore:
    def __init__(self, url: str) -> None:
        self._url = url
        self._client: Redis | RedisCluster | None = None
        self._connecting = asyncio.Lock()
        # redis-py's pools raise when they are exhausted, so callers queue here instead.
        self._turns = asyncio.Semaphore(_CONNECTIONS)

    async def get(self, key: Key) -> bytes | None:
        data: bytes | None = await self._command("HGET", f"{_PREFIX}{key}", "data")
        return data

    async def put(self, key: Key, data: bytes) -> None:
        await self._command("EVAL", _PUT, 1, f"{_PREFIX}{key}", data)

    async def touch(self, key: Key) -> int | None:
        size: int | None = await self._command("EVAL", _TOUCH, 1, f"{_PREFIX}{key}")
        return size

    async def list_keys(self) -> list[Key]:
        async with self._redis() as redis:
            return [
                Key(namespace, name.decode().rpartition("/")[2])
                for namespace in get_args(Namespace)
                async for name in redis.scan_iter(match=f"{_PREFIX}{namespace}/*", count=1000)
            ]

    async def delete_if_untouched(self, key: Key, seconds: float) -> bool:
        deleted = await self._command("EVAL", _DELETE_IF_UNTOUCHED, 1, f"{_PREFIX}{key}", seconds)
        return bool(deleted)

    async def pointer(self) -> bytes | None:
        pointer: bytes | None = await self._command("GET", _POINTER)
        return pointer

    async def swap_pointer(self, expected: bytes | None, new: bytes) -> bool:
        return bool(await self._command("EVAL", _SWAP, 1, _POINTER, expected or b"", new))

    async def close(self) -> None:
        if self._client is not None:
            await self._client.aclose()

    async def _command(self, *words: str | bytes | float) -> Any:
        async with self._redis() as redis:
            return await redis.execute_command(*words)

    @asynccontextmanager
    async def _redis(self) -> AsyncIterator[Any]:
        try:
            async with asyncio.timeout(_DEADLINE_SECONDS), self._turns:
                yield await self._connected()
        except (RedisError, RedisClusterException, OSError) as error:
            if "maxmemory" in str(error):
                raise ServiceError(507, "Redis is full: raise its maxmemory") from error
            cause = str(error) or "it did not answer in time"
            raise ServiceError(503, f"Redis is unavailable: {cause}") from error

    async def _connected(self) -> Redis | RedisCluster:
        """Connects on first use, so that the server can start before Redis does."""
        async with self._connecting:
            if self._client is None:
                options: dict[str, Any] = {
                    "socket_connect_timeout": 2.0,
                    "socket_timeout": _DEADLINE_SECONDS,
                    "max_connections": _CONNECTIONS + 4,
                    # One retry replaces a pooled connection that a restart has closed.
                    "retry": Retry(ConstantBackoff(0.05), 1),
                }
                async with Redis.from_url(self._url, **options) as node:
                    clustered = (await node.info("cluster")).get("cluster_enabled")
                self._client = (RedisCluster if clustered else Redis).from_url(self._url, **options)
            return self._client
