"""The threads that decode and track, shared fairly among sessions."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

_SLOW_SECONDS = 0.01  # of CPU: a session whose recent jobs took longer goes to the slow pool

_Value = TypeVar("_Value")


class Workers:
    """Two first-come, first-served pools.

    A session has one job out at a time, so sessions in a pool take turns. Turns alone would let 8K frames
    starve small ones, as a job cannot be interrupted. So slow jobs get threads of their own, and the
    operating system divides the cores between the two kinds.
    """

    def __init__(self, threads: int) -> None:
        self.quick, self.slow = _Pool(threads), _Pool(threads)


class Lane:
    """One session's way to the workers."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self.recent_seconds = 0.0

    def run(self, job: Callable[[], _Value]) -> asyncio.Future[_Value]:
        future: asyncio.Future[_Value] = asyncio.get_running_loop().create_future()
        pool = self._workers.slow if self.recent_seconds > _SLOW_SECONDS else self._workers.quick
        pool.submit(_Order(job, future, self))
        return future


class _Order(NamedTuple):
    job: Callable[[], Any]
    future: asyncio.Future[Any]
    lane: Lane


class _Pool:
    """A job goes to the thread that fell idle last, whose caches are warm, and wakes no other.

    ThreadPoolExecutor takes its threads in rotation and chains a second future, which together cost a
    tenth of a small frame's time.
    """

    def __init__(self, threads: int) -> None:
        self._lock = threading.Lock()
        self._backlog: deque[_Order] = deque()
        self._idle = [SimpleQueue[_Order]() for _ in range(threads)]
        for mailbox in self._idle:
            threading.Thread(target=self._work, args=[mailbox], daemon=True).start()

    def submit(self, order: _Order) -> None:
        with self._lock:
            if self._idle:
                self._idle.pop().put(order)
            else:
                self._backlog.append(order)

    def _work(self, mailbox: SimpleQueue[_Order]) -> None:
        while True:
            # A call of its own, so that an idle thread holds no frame.
            self._carry_out(mailbox.get(), mailbox)

    def _carry_out(self, order: _Order, mailbox: SimpleQueue[_Order]) -> None:
        began, value, failure = time.thread_time(), None, None
        try:
            value = order.job()
        except Exception as error:
            failure = error
        order.lane.recent_seconds = max(time.thread_time() - began, order.lane.recent_seconds / 2)
        with self._lock:
            if self._backlog:
                mailbox.put(self._backlog.popleft())
            else:
                self._idle.append(mailbox)
        with suppress(RuntimeError):  # The loop has closed.
            order.future.get_loop().call_soon_threadsafe(_settle, order.future, value, failure)


def _settle(future: asyncio.Future[Any], value: object, failure: Exception | None) -> None:
    if future.cancelled():
        return
    if failure:
        future.set_exception(failure)
    else:
        future.set_result(value)
