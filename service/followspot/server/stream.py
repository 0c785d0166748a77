"""The WebSocket: one task reads messages into an inbox, and another answers them in order."""

import asyncio
import time
from contextlib import suppress
from functools import partial

from starlette.websockets import WebSocket, WebSocketDisconnect

from followspot.errors import FollowspotError
from followspot.server.access import accept
from followspot.server.hosted import Hosted, MovedError
from followspot.server.inbox import Inbox
from followspot.server.messages import Message, Picture, parse_command
from followspot.server.refusals import CloseCode, UnknownSessionError, response_for
from followspot.server.registry import Registry
from followspot.server.wire import FrameCommand

_REASONS = {
    CloseCode.DRAINING: "The server is draining. Connect again.",
    CloseCode.TRY_AGAIN: "The session has moved. Connect again.",
    CloseCode.NO_SESSION: UnknownSessionError().message,
    CloseCode.REPLACED: "A newer socket has taken over the session.",
}


async def serve_stream(socket: WebSocket, session_id: str, registry: Registry) -> None:
    with suppress(WebSocketDisconnect):
        try:
            hosted = await registry.bring(session_id)
        except UnknownSessionError as error:
            await accept(socket)
            await socket.close(CloseCode.NO_SESSION, error.message)
        except FollowspotError as error:
            # Refused at the handshake, so that a load balancer can try another replica.
            await socket.send_denial_response(response_for(error))
        else:
            await _Stream(socket, hosted, registry).run()


class _Stream:
    def __init__(self, socket: WebSocket, hosted: Hosted, registry: Registry) -> None:
        self._socket = socket
        self._hosted = hosted
        self._registry = registry
        self._inbox = Inbox(live=hosted.summary.settings.mode == "live")
        self._has_work = asyncio.Event()
        self._has_room = asyncio.Event()
        self._open = True
        self._close_code: CloseCode | None = None

    async def run(self) -> None:
        if self._hosted.close_stream:
            self._hosted.close_stream(CloseCode.REPLACED)
        self._hosted.close_stream = self._close
        try:
            await accept(self._socket)
            reader = asyncio.create_task(self._read())
            try:
                await self._answer()
            finally:
                reader.cancel()
        finally:
            self._close(None)
        if self._close_code:
            await self._socket.close(self._close_code, _REASONS[self._close_code])

    def _close(self, code: CloseCode | None) -> None:
        """Stop after the turn in hand. What still waits is not applied: a resuming client resends it."""
        if self._open:
            self._open, self._close_code = False, code
            self._hosted.close_stream, self._hosted.used_at = None, time.monotonic()
            self._has_work.set()

    async def _read(self) -> None:
        number = timestamp = None
        try:
            while (event := await self._socket.receive())["type"] == "websocket.receive":
                message: Message | FrameCommand
                if event.get("bytes") is None:
                    message = parse_command(event["text"])
                else:
                    message = Picture.of(event.pop("bytes"), number, timestamp)
                    number = timestamp = None
                if isinstance(message, FrameCommand):
                    number, timestamp = message.frame, message.timestamp
                    continue
                self._inbox.put(message)
                del message  # or an idle stream would hold on to its last frame
                self._has_work.set()
                while self._inbox.full:
                    self._has_room.clear()
                    await self._has_room.wait()
        finally:
            self._close(None)

    async def _answer(self) -> None:
        while self._open:
            if not self._inbox:
                self._has_work.clear()
                await self._has_work.wait()
                continue
            self._has_room.set()
            try:
                texts = await self._registry.run(self._hosted, partial(self._respond, self._inbox.take()))
            except MovedError:
                self._close(CloseCode.TRY_AGAIN)
                return
            for text in texts:
                await self._socket.send_text(text)

    def _respond(self, messages: list[Message]) -> list[str]:
        return [self._hosted.responder.answer(message).text for message in messages]
