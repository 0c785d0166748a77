"""Questions between replicas, over Valkey's publish and subscribe. Frames never travel this way."""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ValidationError
from redis.asyncio import Redis
from redis.exceptions import RedisError

from followspot.errors import FollowspotError
from followspot.server.hosted import MovedError
from followspot.server.logs import log
from followspot.server.refusals import InternalError, error_with_code
from followspot.server.registry import Call

_CHANNEL_PREFIX = "followspot:replica:"
_PAUSE_SECONDS = 0.05

HandOver = Literal["hand_over", "hand_over_unless_streaming"]


class Question(BaseModel):
    session: str
    asker: str
    call: Call | HandOver


class _Envelope(BaseModel):
    """A question, or the answer to the one with the same id."""

    id: str
    question: Question | None = None
    code: str | None = None
    """An error's, with its message as the body; or `moved`."""


class Relay:
    def __init__(self, valkey: Redis, replica: str, answer: Callable[[Question], Awaitable[bytes]]) -> None:
        self._valkey = valkey
        self._replica = replica
        self._answer = answer
        self._listening = False
        self._waiting: dict[str, asyncio.Future[tuple[str | None, bytes]]] = {}

    async def ask(self, owner: str, question: Question, seconds: float) -> bytes:
        """Raises what the owner raised, MovedError if it did not take the question, or TimeoutError."""
        envelope = _Envelope(id=secrets.token_hex(8), question=question)
        answer = self._waiting[envelope.id] = asyncio.Future[tuple[str | None, bytes]]()
        try:
            if not self._listening or not await self._send(owner, envelope):
                raise MovedError
            code, body = await asyncio.wait_for(answer, seconds)
        finally:
            del self._waiting[envelope.id]
        if code:
            raise MovedError if code == "moved" else error_with_code(code, body.decode())
        return body

    async def listen(self) -> None:
        async with asyncio.TaskGroup() as answering:
            while True:
                try:
                    async with self._valkey.pubsub() as channel:
                        await channel.subscribe(_CHANNEL_PREFIX + self._replica)
                        async for message in channel.listen():
                            self._listening = True
                            if message["type"] == "message":
                                self._receive(message["data"], answering)
                except RedisError:
                    self._listening = False
                    await asyncio.sleep(_PAUSE_SECONDS)

    def _receive(self, message: bytes, answering: asyncio.TaskGroup) -> None:
        head, _, body = message.partition(b"\n")
        try:
            envelope = _Envelope.model_validate_json(head)
        except ValidationError:
            log.warning("A message from another replica was not understood. Is it a later release?")
            return
        if envelope.question:
            answering.create_task(self._reply(envelope.id, envelope.question))
        elif (answer := self._waiting.get(envelope.id)) and not answer.done():
            answer.set_result((envelope.code, body))

    async def _reply(self, question_id: str, question: Question) -> None:
        code, body = None, b""
        try:
            body = await self._answer(question)
        except (MovedError, RedisError):
            code = "moved"
        except FollowspotError as error:
            code, body = error.code, error.message.encode()
        except Exception:
            log.exception("Another replica's question could not be answered")
            code, body = InternalError.code, InternalError().message.encode()
        with suppress(RedisError):  # The asker's wait will time out.
            await self._send(question.asker, _Envelope(id=question_id, code=code), body)

    async def _send(self, replica: str, envelope: _Envelope, body: bytes = b"") -> bool:
        """Whether the replica was listening."""
        head = json.dumps(envelope.model_dump()).encode()  # Unlike pydantic's JSON, this keeps a box's NaN.
        return bool(await self._valkey.publish(_CHANNEL_PREFIX + replica, head + b"\n" + body))
