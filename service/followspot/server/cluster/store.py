"""Sessions' records in Valkey.

A record is a hash: owner, epoch, summary, snapshot and memory. Each claim raises the epoch, and a write must
name the current one, so a replica that has lost a session can never overwrite its successor's work.
"""

import time
from typing import NamedTuple, cast

from redis.asyncio import Redis
from redis.exceptions import RedisError

from followspot.server.cluster.lease import LEASE_PREFIX, SETTLING_KEY
from followspot.server.refusals import UnknownSessionError

_RECORD_PREFIX = "followspot:session:"
_INDEX_KEY = "followspot:sessions"  # ids, scored by when their records expire

# KEYS: the record, the caller's lease, the settling mark. ARGV: the caller, the prefix of leases.
_CLAIM = """
if redis.call('exists', KEYS[2]) == 0 then return {'wait'} end
local settling = redis.call('exists', KEYS[3]) == 1
local owner = redis.call('hget', KEYS[1], 'owner')
if not owner then return {settling and 'wait' or 'unknown'} end
if owner == 'ended' then return {'unknown'} end
if owner ~= '' and owner ~= ARGV[1] then
    if redis.call('exists', ARGV[2] .. owner) == 1 then return {'owned', owner} end
    if settling then return {'wait'} end
end
redis.call('hset', KEYS[1], 'owner', ARGV[1])
local epoch = redis.call('hincrby', KEYS[1], 'epoch', 1)
return {'claimed', epoch, unpack(redis.call('hmget', KEYS[1], 'summary', 'snapshot', 'memory'))}
"""

# KEYS: the record, the caller's lease, the index.
# ARGV: the caller, its epoch, the next owner, the id, milliseconds to live, expiry time, fields and values.
_WRITE = """
if redis.call('exists', KEYS[2]) == 0 then return redis.error_reply('ERR the lease has lapsed') end
local held = redis.call('hmget', KEYS[1], 'owner', 'epoch')
if held[1] and (held[1] ~= ARGV[1] or held[2] ~= ARGV[2]) then return 0 end
if ARGV[3] == 'ended' then
    redis.call('del', KEYS[1])
    redis.call('zrem', KEYS[3], ARGV[4])
else
    redis.call('zadd', KEYS[3], ARGV[6], ARGV[4])
end
redis.call('hset', KEYS[1], 'owner', ARGV[3], 'epoch', ARGV[2], unpack(ARGV, 7))
redis.call('pexpire', KEYS[1], ARGV[5])
return 1
"""

NOBODY = ""
ENDED = "ended"
"""As an owner, it leaves a tombstone, so that a replica that wakes from a stall cannot revive the session."""


class UnsettledError(RedisError):
    """Valkey has just come back, and owners are still writing their sessions again."""


class Record(NamedTuple):
    summary: bytes
    snapshot: bytes
    memory: bytes


class Claim(NamedTuple):
    epoch: int
    record: Record


class Store:
    def __init__(self, valkey: Redis, replica: str, record_seconds: float) -> None:
        self._valkey = valkey
        self._replica = replica
        self._record_seconds = record_seconds
        self._claim = valkey.register_script(_CLAIM)
        self._write = valkey.register_script(_WRITE)

    async def claim(self, session_id: str) -> Claim | str:
        """Become the owner, or get the name of the live replica that is."""
        outcome, *rest = await self._claim(
            [_RECORD_PREFIX + session_id, LEASE_PREFIX + self._replica, SETTLING_KEY],
            [self._replica, LEASE_PREFIX],
        )
        if outcome == b"wait":
            raise UnsettledError
        if outcome == b"unknown":
            raise UnknownSessionError
        return str(rest[0], "ascii") if outcome == b"owned" else Claim(rest[0], Record(*rest[1:]))

    async def write(self, session_id: str, epoch: int, owner: str, record: Record | None = None) -> bool:
        """Save the session, and leave it with `owner`. False if it is no longer the caller's."""
        fields = [part for field in record._asdict().items() for part in field] if record else []
        life = [int(self._record_seconds * 1000), time.time() + self._record_seconds]
        keys = [_RECORD_PREFIX + session_id, LEASE_PREFIX + self._replica, _INDEX_KEY]
        return bool(await self._write(keys, [self._replica, epoch, owner, session_id, *life, *fields]))

    async def prune(self) -> None:
        await self._valkey.zremrangebyscore(_INDEX_KEY, "-inf", time.time())

    async def ids(self) -> list[str]:
        if await self._valkey.exists(SETTLING_KEY):
            raise UnsettledError
        return [cast(bytes, member).decode() for member in await self._valkey.zrange(_INDEX_KEY, 0, -1)]

    async def summaries(self, ids: list[str]) -> list[bytes]:
        pipeline = self._valkey.pipeline(transaction=False)
        for session_id in ids:
            pipeline.hget(_RECORD_PREFIX + session_id, "summary")
        return [summary for summary in await pipeline.execute() if summary]
