"""The Redis store, on one node or on a Redis Cluster. Every script is safe to run twice.

rejoinder:pointer                 what is live
rejoinder:turn                    present during a turn
rejoinder:<namespace>/<sha256>    a hash of the value's parts, its `size` and when it was `touched`
rejoinder:{usage}:...             the counts, each edge's last report, and when each was heard from
"""

import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any, get_args

from pydantic_core import from_json, to_json

from rejoinder.errors import ServiceError
from rejoinder.older.stores import size_in_redis
from rejoinder.release.blobs import Key, Namespace
from rejoinder.release.usage import Counts, Usage
from rejoinder.sync_api import UsageBatch
from rejoinder_server.stores.base import (
    ABANDONED_UPLOAD_SECONDS,
    COUNTS_AT_ONCE,
    HOURLY_ALLOWANCE,
    REMEMBERED_EDGES,
    BlobPart,
)
from rejoinder_server.stores.redis_link import RedisLink

_PREFIX = "rejoinder:"
_POINTER = f"{_PREFIX}pointer"
_TURN = f"{_PREFIX}turn"
# What is in braces picks a key's node, and a script's keys must share one.
_COUNTS = f"{_PREFIX}{{usage}}:counts"
_EDGES = f"{_PREFIX}{{usage}}:edges"
_HEARD = f"{_PREFIX}{{usage}}:heard"
_KEYS_AT_ONCE = 1000

# Ages go by Redis's clock, which every replica of the server shares.
_NOW = "local t = redis.call('TIME') local now = t[1] + t[2] / 1e6"

# A full Redis lets a script finish once it has written, and it never refuses a DEL.
_PUT = f"""{_NOW}
if ARGV[2] == 'urgent' then redis.call('DEL', KEYS[1]) end
redis.call('HSET', KEYS[1], 'data', ARGV[1], 'size', #ARGV[1], 'touched', now)
"""
_PUT_PART = f"""
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('EXPIRE', KEYS[1], {ABANDONED_UPLOAD_SECONDS})
"""
_FINISH_PARTS = f"""{_NOW}
if redis.call('HLEN', KEYS[2]) ~= tonumber(ARGV[1]) then return 0 end
redis.call('RENAME', KEYS[2], KEYS[1])
redis.call('PERSIST', KEYS[1])
redis.call('HSET', KEYS[1], 'size', ARGV[2], 'touched', now)
return 1
"""
# A full Redis refuses the touch. The collector must still get to make room.
_TOUCH = f"""{_NOW}
if redis.call('EXISTS', KEYS[1]) == 1 then redis.pcall('HSET', KEYS[1], 'touched', now) end
"""
_DELETE_IF_UNTOUCHED = f"""{_NOW}
local touched = redis.call('HGET', KEYS[1], 'touched')
if not touched or now - touched < tonumber(ARGV[1]) then return 0 end
return redis.call('DEL', KEYS[1])
"""
_SWAP = """
local stored = redis.call('GET', KEYS[1]) or ''
if stored ~= ARGV[1] and stored ~= ARGV[2] then return 0 end
redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[1], ARGV[2])
return 1
"""
_HOLD_TURN = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('DEL', KEYS[1])
if ARGV[2] ~= '0' then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return 1
"""

_COMBINE = """
local function combine(counts, with)
    for id, new in pairs(cjson.decode(counts)) do
        local old = cjson.decode(redis.call('HGET', KEYS[1], id) or '[0,0,0]')
        for i = 1, 3 do new[i] = with(old[i], new[i]) end
        redis.call('HSET', KEYS[1], id, string.format('[%d,%d,%d]', unpack(new)))
    end
end
"""
_RAISE_USAGE = f"{_COMBINE} combine(ARGV[1], math.max)"
_ADD_USAGE = f"""{_COMBINE} {_NOW}
local edge, batch, used = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
local hour = math.floor(now / 3600)
local last = cjson.decode(redis.call('HGET', KEYS[2], edge) or '[-1,0,0]')
if tonumber(ARGV[5]) <= last[1] then return last[1] end
if hour == last[2] then used = used + last[3] end
if used > {HOURLY_ALLOWANCE} then return nil end
redis.call('HSET', KEYS[2], edge, string.format('[%d,%d,%d]', batch, hour, used))
combine(ARGV[1], function(old, new) return old + new end)
redis.call('ZADD', KEYS[3], now, edge)
if redis.call('ZCARD', KEYS[3]) > {REMEMBERED_EDGES} then
    redis.call('HDEL', KEYS[2], redis.call('ZPOPMIN', KEYS[3])[1])
end
return batch
"""


def _field(offset: int) -> str:
    return f"data@{offset}" if offset else "data"


def _usage(stored: bytes) -> Usage:
    shown, sent, edited = from_json(stored)
    return Usage(shown, sent, edited)


class RedisStore:
    def __init__(self, url: str) -> None:
        self._link = RedisLink(url)

    async def get(self, key: Key, offset: int = 0) -> BlobPart | None:
        data, size = await self._link.command("HMGET", f"{_PREFIX}{key}", _field(offset), "size")
        return None if data is None else BlobPart(data, size_in_redis(size, data))

    async def put(self, key: Key, parts: AsyncIterator[bytes], urgent: bool = False) -> None:
        name = f"{_PREFIX}{key}"
        first = await anext(parts)
        part = await anext(parts, None)
        if part is None:
            await self._link.write(_PUT, [name], first, "urgent" if urgent else "")
            return
        # The parts gather under another key on the same node, which is renamed once it is whole.
        draft = f"{_PREFIX}upload:{{{name}}}:{uuid.uuid4().hex}"
        try:
            await self._link.command("EVAL", _PUT_PART, 1, draft, _field(0), first)
            count = 1
            size = len(first)
            while part is not None:
                await self._link.command("EVAL", _PUT_PART, 1, draft, _field(size), part)
                count += 1
                size += len(part)
                part = await anext(parts, None)
            if not await self._link.write(_FINISH_PARTS, [name, draft], count, size):
                await self._link.reconnect()
                raise ServiceError(503, "Redis lost part of the upload; send it again")
        finally:
            with suppress(ServiceError):
                await self._link.command("DEL", draft)

    async def touch(self, key: Key) -> None:
        await self._link.command("EVAL", _TOUCH, 1, f"{_PREFIX}{key}")

    async def list_keys(self) -> list[Key]:
        async def scan(redis: Any) -> list[Key]:
            keys = []
            for namespace in get_args(Namespace):
                prefix = f"{_PREFIX}{namespace}/"
                async for name in redis.scan_iter(match=f"{prefix}*", count=_KEYS_AT_ONCE):
                    keys.append(Key(namespace, name.decode().removeprefix(prefix)))
            return keys

        return await self._link.run(scan)

    async def delete_if_untouched(self, key: Key, seconds: float) -> bool:
        name = f"{_PREFIX}{key}"
        return bool(await self._link.command("EVAL", _DELETE_IF_UNTOUCHED, 1, name, seconds))

    async def pointer(self) -> bytes | None:
        pointer: bytes | None = await self._link.command("GET", _POINTER)
        return pointer

    async def swap_pointer(self, expected: bytes | None, new: bytes) -> bool:
        swapped = await self._link.write(_SWAP, [_POINTER], expected or b"", new)
        # If the old pointer is still read, reads go to another node than writes do.
        if new != expected and await self.pointer() == expected:
            await self._link.reconnect()
        return bool(swapped)

    async def hold_turn(self, holder: str, seconds: float) -> bool:
        arguments = holder, round(1000 * seconds)
        return bool(await self._link.command("EVAL", _HOLD_TURN, 1, _TURN, *arguments))

    async def add_usage(self, batch: UsageBatch) -> int | None:
        arguments = to_json(batch.counts), batch.edge, batch.batch, batch.total(), batch.start()
        keys = _COUNTS, _EDGES, _HEARD
        last: int | None = await self._link.command("EVAL", _ADD_USAGE, 3, *keys, *arguments)
        return last

    async def raise_usage(self, counts: Counts) -> None:
        await self._link.write(_RAISE_USAGE, [_COUNTS], to_json(counts))

    async def usage(self, ids: Sequence[str]) -> Counts:
        values = await self._link.command("HMGET", _COUNTS, *ids) if ids else []
        return {key: _usage(value) for key, value in zip(ids, values, strict=True) if value}

    async def all_usage(self) -> AsyncIterator[Counts]:
        cursor = None
        while cursor != 0:
            scan = "HSCAN", _COUNTS, cursor or 0, "COUNT", COUNTS_AT_ONCE
            cursor, values = await self._link.command(*scan)
            yield {key.decode(): _usage(value) for key, value in values.items()}

    async def close(self) -> None:
        await self._link.close()
