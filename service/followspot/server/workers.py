"""The threads that decode and track, shared fairly among sessions."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_SLOW_SECONDS = 0.01  # of CPU: a session whose last job took longer goes to the slow lane

_Value = TypeVar("_Value")


class Workers:
    """Two first-come, first-served pools.

    A session has one job out at a time, so sessions in a pool take turns. Turns alone would let 8K frames
    starve small ones, as a job cannot be interrupted. So slow jobs get threads of their own, and the
    operating system divides the cores between the two kinds.
    """

    def __init__(self, threads: int) -> None:
        self.quick = ThreadPoolExecutor(threads, "quick")
        self.slow = ThreadPoolExecutor(threads, "slow")


class Lane:
    """One session's way to the workers."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._pool = workers.quick

    async def run(self, job: Callable[[], _Value]) -> _Value:
        return await asyncio.get_running_loop().run_in_executor(self._pool, self._timed, job)

    def _timed(self, job: Callable[[], _Value]) -> _Value:
        began = time.thread_time()
        value = job()
        self._pool = self._workers.slow if time.thread_time() - began > _SLOW_SECONDS else self._workers.quick
        return value
