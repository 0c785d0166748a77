"""A replica's sign of life: one lock in Valkey, which covers all of its sessions."""

import asyncio
import secrets
import time

from redis.asyncio import Redis
from redis.exceptions import LockError, RedisError

from followspot.server.logs import log

LEASE_PREFIX = "followspot:lease:"
SETTLING_KEY = "followspot:settling"
_SETUP_KEY = "followspot:setup"
_RENEWALS = 6  # in a lease's length


class Lease:
    def __init__(self, valkey: Redis, seconds: float, setup: str) -> None:
        """`setup` stands for what all replicas must have in common."""
        self.name = secrets.token_hex(8)
        self.seconds = seconds
        self.reachable = False
        """Whether Valkey answered the last renewal."""
        self.term = 0
        """Rises after each lapse, in which sessions may have been taken, or lost by Valkey."""
        self._valkey = valkey
        self._setup = setup.encode()
        self._lock = valkey.lock(LEASE_PREFIX + self.name, seconds, blocking=False, thread_local=False)
        self._good_until = 0.0
        self._renewal = asyncio.Event()

    async def take(self) -> bool:
        """False if the replicas that are running have another set-up."""
        if await self._valkey.get(_SETUP_KEY) not in (None, self._setup):
            return False
        await self._lock.acquire(token=self.name)
        await self._renew()
        self.reachable = True
        return True

    async def keep(self) -> None:
        while True:
            await asyncio.sleep(self.seconds / _RENEWALS)
            try:
                await self._renew()
            except RedisError as error:
                if self.reachable:
                    log.warning("Valkey cannot be reached: %s", error, extra={"event": "valkey_away"})
                self.reachable = False
            else:
                if not self.reachable:
                    log.info("Valkey is back", extra={"event": "valkey_back"})
                self.reachable = True
            self._renewal.set()
            self._renewal.clear()

    async def confirm(self) -> None:
        """If this process was held up past the lease, wait until the next renewal tells what came of that."""
        while self.reachable and time.monotonic() > self._good_until:
            await self._renewal.wait()

    async def unsettle(self) -> None:
        """For a lease's length, no replica takes a missing record or owner at its word."""
        await self._valkey.set(SETTLING_KEY, 1, px=int(self.seconds * 1000))

    async def _renew(self) -> None:
        began = time.monotonic()
        try:
            await self._lock.reacquire()
        except LockError:
            self.term += 1
            await self.unsettle()  # first: with a lease and no such mark, a missing record means 404
            await self._lock.acquire(token=self.name)
        await self._valkey.set(_SETUP_KEY, self._setup, px=int(self.seconds * 1000))
        self._good_until = began + self.seconds
