"""Draws frames from the caller's iterable into a channel, a bounded number ahead of the caller's loop."""

import asyncio
import contextlib
import logging
import queue
import threading
from collections.abc import AsyncIterable, Callable, Iterable, Iterator
from typing import Generic, TypeVar

from followspot_client.backlog import Answer
from followspot_client.channel import Channel, Encoded
from followspot_client.errors import FollowspotError
from followspot_client.frames import Frame, Image, encode, encode_aside
from followspot_client.models import Result

Source = TypeVar("Source", bound=Image | Frame)
OnError = Callable[[FollowspotError], object]
Delivery = tuple[Source, Answer] | BaseException | None
"""A frame with its answer, what ended the stream, or None after the last frame."""

_LOG = logging.getLogger("followspot_client")
_SOURCE_STOP_SECONDS = 1.0  # how long closing waits for a source that is in the middle of a read


def log_refusal(error: FollowspotError) -> None:
    _LOG.warning("followspot refused frame %s: %s", error.frame, error)


class Flow(Generic[Source]):
    """The source is read beside the caller's loop, so a result never waits for the next frame.

    The feeder takes a ticket before it draws a frame, and `unpack` returns the ticket when the caller is
    done with that frame's result. The feeder has seen the stream to its end once it holds every ticket.
    """

    def __init__(self, channel: Channel, in_flight: int, deliver: Callable[[Delivery[Source]], None]) -> None:
        self.channel = channel
        self._in_flight = in_flight
        self._deliver = deliver
        self._loop = asyncio.get_running_loop()
        self._tickets: queue.SimpleQueue[None] | asyncio.Queue[None] = queue.SimpleQueue()
        self._feeder: threading.Thread | asyncio.Task[None] | None = None
        self._stopped = False

    async def start(self, frames: Iterable[Source] | AsyncIterable[Source]) -> None:
        await self.channel.open(self._deliver)
        if isinstance(frames, AsyncIterable):
            self._tickets = asyncio.Queue()
            self._feeder = asyncio.create_task(self._feed_from_loop(frames, self._tickets))
        else:
            arguments = (frames, self._tickets)
            self._feeder = threading.Thread(target=self._feed_from_thread, args=arguments, daemon=True)
            self._feeder.start()
        self._return_tickets(self._in_flight)

    async def close(self) -> None:
        self._stopped = True
        self._return_tickets(self._in_flight)
        await self.channel.close()
        if isinstance(self._feeder, asyncio.Task):
            self._feeder.cancel()
            await asyncio.wait([self._feeder])
        elif self._feeder is not None and self._feeder.is_alive():
            await asyncio.to_thread(self._feeder.join, _SOURCE_STOP_SECONDS)

    def unpack(
        self, delivery: tuple[Source, Answer] | BaseException, on_error: OnError
    ) -> Iterator[tuple[Source, Result]]:
        """Runs where the caller's loop does. A frame that was refused or dropped yields nothing."""
        if isinstance(delivery, BaseException):
            raise delivery
        frame, answer = delivery
        if isinstance(answer, Result):
            yield frame, answer
        elif isinstance(answer, FollowspotError):
            on_error(answer)
        self._return_tickets(1)

    def _return_tickets(self, count: int) -> None:
        for _ in range(count):
            self._tickets.put_nowait(None)

    def _feed_from_thread(self, frames: Iterable[Source], tickets: queue.SimpleQueue[None]) -> None:
        ending: BaseException | None = None
        try:
            tickets.get()
            for frame in frames:
                try:
                    encoded: Encoded = encode(frame)
                except FollowspotError as refusal:
                    encoded = refusal
                self._loop.call_soon_threadsafe(self._send, frame, encoded)
                tickets.get()
                if self._stopped:
                    return
        except BaseException as error:  # sys.exit() in a source must reach the caller too
            ending = error
        for _ in range(self._in_flight - 1):
            tickets.get()
        with contextlib.suppress(RuntimeError):  # the client has been closed meanwhile
            self._loop.call_soon_threadsafe(self._deliver, ending)

    async def _feed_from_loop(self, frames: AsyncIterable[Source], tickets: asyncio.Queue[None]) -> None:
        ending: Exception | None = None
        try:
            await tickets.get()
            async for frame in frames:
                try:
                    encoded: Encoded = await encode_aside(frame)
                except FollowspotError as refusal:
                    encoded = refusal
                self._send(frame, encoded)
                await tickets.get()
                if self._stopped:
                    return
        except Exception as error:
            ending = error
        for _ in range(self._in_flight - 1):
            await tickets.get()
        self._deliver(ending)

    def _send(self, frame: Source, encoded: Encoded) -> None:
        self.channel.send_frame(encoded, lambda answer: self._deliver((frame, answer)))
