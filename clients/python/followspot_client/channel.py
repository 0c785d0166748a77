"""A session's WebSocket, which outlives any one connection."""

import asyncio
import contextlib
import json
import secrets
import time
from collections import deque
from collections.abc import Callable
from typing import Annotated, Any, NoReturn

from pydantic import Field, TypeAdapter, ValidationError
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from followspot_client.backlog import KEPT_ANSWERS, Answer, Backlog, Message, Numbering
from followspot_client.errors import FollowspotError, ServerError, UnavailableError, error_for
from followspot_client.models import Ack, Dropped, ErrorReply, Result, SessionInfo
from followspot_client.rest import Patience, Rest

_REPLY: TypeAdapter[Result | Dropped | Ack | ErrorReply] = TypeAdapter(
    Annotated[Result | Dropped | Ack | ErrorReply, Field(discriminator="type")]
)
_FINAL_CLOSES = {
    1009: ("frame_too_large", "A proxy on the way to the server refuses frames of this size."),
    4401: ("unauthorized", "The key or token does not open this session."),
    4404: ("unknown_session", "The session has ended or expired."),
    4409: ("replaced", "Another stream has taken over the session."),
}
_CLOSE_SECONDS = 1.0

Encoded = tuple[bytes, float | None] | FollowspotError
"""A frame's bytes and timestamp, or why it has none."""


class Channel:
    """Each message gets exactly one answer, in order, however often the connection is cut."""

    def __init__(self, rest: Rest, path: str, next_frame: int) -> None:
        self.next_frame = next_frame
        self.failure: FollowspotError | None = None
        """Why the channel has ended, once it has."""
        self._rest = rest
        self._path = path
        self._backlog = Backlog()
        self._outbox: asyncio.Queue[Message] = asyncio.Queue()
        self._sent: deque[Message] = deque()
        self._max_frame_bytes = 0
        self._numbering = Numbering(next_frame)
        self._waiting_since = 0.0
        self._patience: Patience | None = None
        self._command_slots = asyncio.Semaphore(KEPT_ANSWERS)
        self._task: asyncio.Task[None] | None = None

    async def open(self, on_failure: Callable[[FollowspotError], None]) -> None:
        socket = await self._connect_patiently()
        self._task = asyncio.create_task(self._run(socket, on_failure))

    async def close(self) -> None:
        if self._task is not None:
            self._task.cancel()
            await asyncio.wait([self._task])

    def send_frame(self, encoded: Encoded, settle: Callable[[Answer], None]) -> None:
        message = Message("", settle, self.next_frame)
        self.next_frame += 1
        if isinstance(encoded, FollowspotError):
            message.refusal, encoded.frame, timestamp = encoded, message.number, None
        else:
            message.image, timestamp = encoded
        message.timed = timestamp is not None
        message.text = json.dumps({"type": "frame", "frame": message.number, "timestamp": timestamp})
        self._send(message)

    async def command(self, **fields: Any) -> Ack:
        answers: asyncio.Queue[Answer] = asyncio.Queue()
        async with self._command_slots:
            if self.failure is not None:
                raise self.failure
            self._send(
                Message(json.dumps({**fields, "request_id": secrets.token_hex(8)}), answers.put_nowait)
            )
            answer = await answers.get()
        if isinstance(answer, FollowspotError):
            raise answer
        assert isinstance(answer, Ack)
        return answer

    def _send(self, message: Message) -> None:
        self._backlog.unanswered.append(message)
        self._outbox.put_nowait(message)

    async def _run(self, socket: ClientConnection, on_failure: Callable[[FollowspotError], None]) -> None:
        try:
            while True:
                await self._wait_after(await self._converse(socket))
                socket = await self._connect_patiently()
        except FollowspotError as error:
            self.failure = error
        finally:
            self.failure = self.failure or FollowspotError("The stream was closed.", "closed")
            on_failure(self.failure)
            self._backlog.fail(self.failure)

    async def _wait_after(self, error: UnavailableError) -> None:
        """One outage lasts until the stream moves again, even if the server accepts and hangs up."""
        self._patience = self._patience or Patience(self._rest.timeout)
        await self._patience.pause_or_raise(error)

    async def _connect_patiently(self) -> ClientConnection:
        while True:
            try:
                return await self._connect()
            except UnavailableError as error:
                await self._wait_after(error)

    async def _connect(self) -> ClientConnection:
        rest = self._rest
        url = rest.url.join(f"{self._path}/stream")
        try:
            socket = await connect(
                str(url.copy_with(scheme=url.scheme.replace("http", "ws"))),
                additional_headers=rest.headers,
                compression=None,  # it saves nothing on JPEG
                open_timeout=rest.timeout,
                close_timeout=_CLOSE_SECONDS,
                ping_interval=None,  # `_watch` notices a dead connection
                max_size=None,
            )
        except InvalidStatus as refused:
            raise rest.refusal(refused.response.status_code, bytes(refused.response.body)) from None
        except (OSError, WebSocketException) as cause:
            raise rest.unreachable(cause) from cause
        try:
            # Only once a replica holds the socket is it certain where the session stands.
            info = await rest.fetch(SessionInfo, "GET", self._path, patient=False)
        except BaseException:
            socket.transport.abort()
            raise
        self.next_frame = max(self.next_frame, info.next_frame)
        self._max_frame_bytes = info.max_frame_bytes
        self._numbering = Numbering(info.next_frame)
        self._sent.clear()
        self._outbox = asyncio.Queue()
        for message in self._backlog.to_resend(info.next_frame):
            self._outbox.put_nowait(message)
        if not self._backlog.unanswered:
            self._patience = None
        return socket

    async def _converse(self, socket: ClientConnection) -> UnavailableError:
        """Send and receive until the connection ends. Returns the cause if another may do better."""
        helpers = [asyncio.create_task(self._write(socket)), asyncio.create_task(self._watch(socket))]
        try:
            await self._read(socket)
        except ConnectionClosed as closed:
            code = closed.rcvd.code if closed.rcvd else None
            if code in _FINAL_CLOSES:
                raise error_for(*_FINAL_CLOSES[code]) from None
            return self._rest.unreachable(TimeoutError() if helpers[1].done() else closed)
        finally:
            for helper in helpers:
                helper.cancel()
            await _hang_up(socket)

    async def _read(self, socket: ClientConnection) -> NoReturn:
        while True:
            text = await socket.recv(decode=False)
            try:
                reply, message = _REPLY.validate_json(text), self._sent.popleft()
            except (ValidationError, IndexError) as error:
                raise ServerError("The server broke the stream's protocol.", "unexpected_answer") from error
            self._waiting_since = time.monotonic()
            if message.settle is not None:
                self._patience = None
            answer = (
                error_for(reply.code, reply.message, reply.frame) if isinstance(reply, ErrorReply) else reply
            )
            self._backlog.answer(message, answer, self._waiting_since)

    async def _write(self, socket: ClientConnection) -> None:
        with contextlib.suppress(ConnectionClosed):  # the reader reports it
            while True:
                message = await self._outbox.get()
                message.refuse_past(self._max_frame_bytes)
                if not self._sent:
                    self._waiting_since = time.monotonic()
                self._sent.append(message)
                if self._numbering.needs_text(message):
                    await socket.send(message.text)
                if message.number is not None:
                    await socket.send(message.image)

    async def _watch(self, socket: ClientConnection) -> None:
        """Cut a connection on which an answer is overdue."""
        while not (self._sent and time.monotonic() - self._waiting_since > self._rest.timeout):
            await asyncio.sleep(self._rest.timeout / 8)
        socket.transport.abort()


async def _hang_up(socket: ClientConnection) -> None:
    """Close politely. The server's goodbye queues behind its answers, so those must still be read."""
    closing = asyncio.create_task(socket.close())
    with contextlib.suppress(ConnectionClosed, TimeoutError):
        async with asyncio.timeout(_CLOSE_SECONDS):
            while True:
                await socket.recv(decode=False)
    socket.transport.abort()
    await closing
