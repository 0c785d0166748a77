"""The blocking client: the asyncio one, on an event loop in a thread of its own."""

import asyncio
import contextlib
import functools
import queue
import sys
import threading
from collections.abc import Callable, Coroutine, Generator, Iterable
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from followspot_client.aio import DEFAULT_TIMEOUT, DEFAULT_URL, AsyncClient, AsyncSession
from followspot_client.errors import FollowspotError
from followspot_client.flow import Delivery, OnError, Source, log_refusal
from followspot_client.frames import Frame, Image
from followspot_client.models import Result

Inner = TypeVar("Inner")
Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")


class _Facade(Generic[Inner]):
    def __init__(self, inner: Inner, loop: asyncio.AbstractEventLoop) -> None:
        self._inner = inner
        self._loop = loop

    def _run(self, call: Coroutine[Any, Any, Value]) -> Value:
        if self._loop.is_closed():
            call.close()
            raise FollowspotError("The client is closed.", "closed")
        future = asyncio.run_coroutine_threadsafe(call, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C


def _blocking(
    method: Callable[Concatenate[Inner, Arguments], Coroutine[Any, Any, Value]],
) -> Callable[Concatenate[_Facade[Inner], Arguments], Value]:
    @functools.wraps(method)
    def call(self: _Facade[Inner], /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        return self._run(method(self._inner, *args, **kwargs))

    return call


def _opening(
    method: Callable[Concatenate[AsyncClient, Arguments], Coroutine[Any, Any, AsyncSession]],
) -> Callable[Concatenate["Client", Arguments], "Session"]:
    @functools.wraps(method)
    def call(self: "Client", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> "Session":
        return Session(self._run(method(self._inner, *args, **kwargs)), self._loop)

    return call


class Client(_Facade[AsyncClient]):
    """As `AsyncClient`, with calls that block. Threads can share one."""

    def __init__(
        self, url: str = DEFAULT_URL, *, api_key: str | None = None, timeout: float = DEFAULT_TIMEOUT
    ) -> None:
        super().__init__(AsyncClient(url, api_key=api_key, timeout=timeout), asyncio.new_event_loop())
        self._thread = threading.Thread(target=self._loop.run_forever, name="followspot-client", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close streams and connections. Sessions live on until they are ended or expire."""
        if self._loop.is_closed():
            return
        self._run(self._shut_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _shut_down(self) -> None:
        await self._inner.close()
        # Other threads' calls would wait for ever on a loop that has stopped.
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    create_session = _opening(AsyncClient.create_session)
    get_session = _opening(AsyncClient.get_session)
    restore_session = _opening(AsyncClient.restore_session)
    list_sessions = _blocking(AsyncClient.list_sessions)
    list_cascades = _blocking(AsyncClient.list_cascades)
    get_cascade = _blocking(AsyncClient.get_cascade)
    is_alive = _blocking(AsyncClient.is_alive)
    is_ready = _blocking(AsyncClient.is_ready)
    metrics = _blocking(AsyncClient.metrics)


class Session(_Facade[AsyncSession]):
    """As `AsyncSession`, with calls that block."""

    def __init__(self, inner: AsyncSession, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(inner, loop)
        self.id, self.settings, self.token = inner.id, inner.settings, inner.token

    def __enter__(self) -> Self:
        return self

    __exit__ = _blocking(AsyncSession.__aexit__)
    end = _blocking(AsyncSession.end)
    info = _blocking(AsyncSession.info)
    snapshot = _blocking(AsyncSession.snapshot)
    add_target = _blocking(AsyncSession.add_target)
    correct_target = _blocking(AsyncSession.correct_target)
    remove_target = _blocking(AsyncSession.remove_target)
    inspect_target = _blocking(AsyncSession.inspect_target)
    reset = _blocking(AsyncSession.reset)
    process = _blocking(AsyncSession.process)

    def stream(
        self,
        frames: Iterable[Image | Frame],
        *,
        in_flight: int | None = None,
        on_error: OnError = log_refusal,
    ) -> Generator[Result]:
        """Each frame's result, in order: see `AsyncSession.stream`."""
        with contextlib.closing(
            self.stream_with_frames(frames, in_flight=in_flight, on_error=on_error)
        ) as pairs:
            for _, result in pairs:
                yield result

    def stream_with_frames(
        self, frames: Iterable[Source], *, in_flight: int | None = None, on_error: OnError = log_refusal
    ) -> Generator[tuple[Source, Result]]:
        """As `stream`, with the frame that each result belongs to."""
        deliveries: queue.SimpleQueue[Delivery[Source]] = queue.SimpleQueue()
        flow = self._run(self._inner._open_flow(frames, in_flight, deliveries.put))
        try:
            while (delivery := deliveries.get()) is not None:
                yield from flow.unpack(delivery, on_error)
        finally:
            # A forgotten generator can be finalised after the loop has gone, or as the interpreter exits.
            if not self._loop.is_closed() and not sys.is_finalizing():
                self._run(self._inner._close_flow(flow))
