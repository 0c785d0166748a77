"""The sessions of one process."""

import asyncio
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Literal, TypeVar

from pydantic import BaseModel

from followspot.cascade.model import Cascade
from followspot.server import wire
from followspot.server.hosted import Hosted, MovedError
from followspot.server.logs import log
from followspot.server.messages import Picture
from followspot.server.metrics import Metrics
from followspot.server.refusals import (
    CloseCode,
    StreamOpenError,
    TooManySessionsError,
    UnavailableError,
    UnknownSessionError,
)
from followspot.server.responder import Answer, Memory, Responder
from followspot.server.settings import ServerSettings
from followspot.server.workers import Lane, Workers
from followspot.session.config import SessionConfig
from followspot.session.session import Session

_SWEEP_SECONDS = 1.0

_Value = TypeVar("_Value")


class Call(BaseModel):
    """A REST call on a session, as data, so that a replica can pass it to the session's owner."""

    action: Literal["read", "end", "snapshot", "inspect", "change"]
    target: int = 0
    change: wire.Change | None = None


class Registry:
    def __init__(self, settings: ServerSettings, cascades: Mapping[str, Cascade], metrics: Metrics) -> None:
        self.settings = settings
        self.cascades = cascades
        self.draining = False
        self._metrics = metrics
        self._workers = Workers(settings.threads)
        self._held: dict[str, Hosted] = {}
        self._opening = 0
        held = self._held.values()
        metrics.sessions.set_function(lambda: len(held))
        metrics.streams.set_function(lambda: sum(hosted.close_stream is not None for hosted in held))
        metrics.targets.set_function(lambda: sum(hosted.responder.session.target_count for hosted in held))

    async def start(self) -> None:
        """Raises if this set-up cannot work."""

    async def maintain(self) -> None:
        """Runs for as long as the server does."""
        while True:
            await asyncio.sleep(min(_SWEEP_SECONDS, self.settings.idle_seconds))
            for hosted in list(self._held.values()):
                idle = time.monotonic() - hosted.used_at > self.settings.idle_seconds
                if idle and not (hosted.close_stream or hosted.gone):
                    await self._expire(hosted)

    async def drain(self) -> None:
        self.draining = True
        for hosted in list(self._held.values()):
            self._let_go(hosted, CloseCode.DRAINING)

    def check_open(self) -> None:
        if self.draining:
            raise UnavailableError("The server is shutting down.")

    async def create(self, source: SessionConfig | bytes) -> wire.SessionInfo:
        """A new session, from settings or a snapshot."""
        self.check_open()
        if len(self._held) + self._opening >= self.settings.max_sessions:
            raise TooManySessionsError(f"The limit is {self.settings.max_sessions} sessions.")
        self._opening += 1
        try:
            hosted = await self._load(source, Memory(), secrets.token_hex(12), time.time())
            await self._admit(hosted)
        finally:
            self._opening -= 1
        log.info("Session %s began", hosted.id, extra={"event": "began", "session": hosted.id})
        return hosted.info()

    async def page(self, after: str, limit: int) -> wire.SessionPage:
        ids = sorted(session_id for session_id in await self._ids() if session_id > after)
        return wire.SessionPage(
            sessions=await self._summaries(ids[:limit]), next=ids[limit - 1] if len(ids) > limit else None
        )

    async def call(self, session_id: str, call: Call) -> bytes:
        """The body of the answer."""
        while True:
            with suppress(MovedError):
                return await self._perform(await self.bring(session_id), call)

    async def bring(self, session_id: str, *, from_stream: bool = True) -> Hosted:
        """The session, in this process. Unless `from_stream`, one with an open stream is refused."""
        self.check_open()
        if session_id not in self._held:
            raise UnknownSessionError
        return self._held[session_id]

    async def post_frame(self, session_id: str, picture: Picture) -> Answer:
        while True:
            hosted = await self.bring(session_id, from_stream=False)
            if hosted.close_stream:
                raise StreamOpenError
            with suppress(MovedError):
                return await self.run(hosted, partial(hosted.responder.answer, picture))

    async def run(self, hosted: Hosted, job: Callable[[], _Value]) -> _Value:
        """Do a job on a worker, in the session's turn. Never cancel it: the thread would outlast the turn."""
        async with hosted.turn:
            return await self._run_in_turn(hosted, job)

    async def _run_in_turn(self, hosted: Hosted, job: Callable[[], _Value]) -> _Value:
        if hosted.gone:
            raise MovedError
        hosted.used_at = time.monotonic()
        return await hosted.lane.run(job)

    async def _perform(self, hosted: Hosted, call: Call) -> bytes:
        if call.action == "end":
            await self._end(hosted, "ended")
            return b""
        return await self.run(hosted, partial(_answer_call, hosted, call))

    async def _load(
        self, source: SessionConfig | bytes, memory: Memory, session_id: str, created_at: float
    ) -> Hosted:
        make = partial(Session.restore, source) if isinstance(source, bytes) else partial(Session, source)
        lane = Lane(self._workers)
        session = await lane.run(partial(make, cascades=self.cascades, limits=self.settings.limits))
        summary = wire.SessionSummary(id=session_id, created_at=created_at, settings=session.config)
        return Hosted(summary, Responder(session, memory, self.settings.max_frame_bytes, self._metrics), lane)

    async def _admit(self, hosted: Hosted) -> None:
        self.check_open()
        self._held[hosted.id] = hosted

    async def _expire(self, hosted: Hosted) -> None:
        await self._end(hosted, "expired")

    async def _end(self, hosted: Hosted, how: str) -> None:
        self._let_go(hosted, CloseCode.NO_SESSION)
        log.info("Session %s %s", hosted.id, how, extra={"event": how, "session": hosted.id})

    def _let_go(self, hosted: Hosted, code: CloseCode) -> None:
        if not hosted.gone:
            hosted.gone = True
            self._held.pop(hosted.id, None)
            if hosted.close_stream:
                hosted.close_stream(code)

    async def _ids(self) -> list[str]:
        return list(self._held)

    async def _summaries(self, ids: list[str]) -> list[wire.SessionSummary]:
        return [self._held[session_id].summary for session_id in ids]


def _answer_call(hosted: Hosted, call: Call) -> bytes:
    session = hosted.responder.session
    if call.action == "snapshot":
        return session.snapshot()
    answer: BaseModel
    if call.change:
        answer = wire.TargetId(id=hosted.responder.apply(call.change) or 0)
    elif call.action == "inspect":
        answer = session.inspect_target(call.target)
    else:
        answer = hosted.info()
    return answer.model_dump_json().encode()
