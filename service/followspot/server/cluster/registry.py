"""The sessions of one replica among many.

A session lives in one replica's memory, and Valkey has its last snapshot. A stream or a posted frame brings
the session to the replica that received it. Any other call is passed to the owner.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from redis.asyncio import BlockingConnectionPool, Redis
from redis.exceptions import RedisError

from followspot.cascade.model import Cascade
from followspot.errors import FollowspotError, InvalidSettingsError
from followspot.server.cluster.lease import Lease
from followspot.server.cluster.relay import HandOver, Question, Relay
from followspot.server.cluster.store import ENDED, NOBODY, Claim, Record, Store, UnsettledError
from followspot.server.hosted import Hosted, MovedError
from followspot.server.logs import log
from followspot.server.metrics import Metrics
from followspot.server.refusals import (
    CloseCode,
    StreamOpenError,
    TimedOutError,
    UnavailableError,
    UnknownSessionError,
)
from followspot.server.registry import Call, Registry
from followspot.server.responder import Memory
from followspot.server.settings import ServerSettings
from followspot.server.wire import SessionSummary

_PATIENCE_SECONDS = 5.0  # for Valkey or an owner, beyond a lease's length, before a call is refused
_PAUSE_SECONDS = 0.05  # between tries
_SOCKET_SECONDS = 2.0
_UNREADY_SECONDS = 0.5  # spent unready before the port closes, for load balancers to notice
_SAVES_AT_ONCE = 16

_Value = TypeVar("_Value")


class ClusterRegistry(Registry):
    def __init__(
        self, settings: ServerSettings, cascades: Mapping[str, Cascade], metrics: Metrics, setup: str
    ) -> None:
        super().__init__(settings, cascades, metrics)
        assert settings.valkey_url
        try:
            pool = BlockingConnectionPool.from_url(
                settings.valkey_url.get_secret_value(),
                socket_timeout=_SOCKET_SECONDS,
                socket_connect_timeout=_SOCKET_SECONDS,
                socket_keepalive=True,
            )
        except ValueError:
            raise InvalidSettingsError("FOLLOWSPOT_VALKEY_URL must look like redis://host:6379.") from None
        valkey = Redis.from_pool(pool)
        self._lease = Lease(valkey, settings.lease_seconds, setup)
        self._store = Store(valkey, self._lease.name, settings.idle_seconds)
        self._relay = Relay(valkey, self._lease.name, self._answer_question)
        self._claiming: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def start(self) -> None:
        try:
            agreed = await self._patiently(self._lease.take)
        except UnavailableError as error:
            raise InvalidSettingsError(f"Valkey cannot be used: {error.__cause__}") from None
        if not agreed:
            raise InvalidSettingsError("The replicas that already use this Valkey have another API key.")

    async def maintain(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for chore in (super().maintain(), self._lease.keep(), self._relay.listen(), self._keep_saving()):
                tasks.create_task(chore)

    async def drain(self) -> None:
        self.draining = True

        async def give_up(hosted: Hosted) -> None:
            with suppress(UnavailableError):
                await self._patiently(partial(self._save_in_turn, hosted, NOBODY))

        await asyncio.gather(*map(give_up, list(self._held.values())), asyncio.sleep(_UNREADY_SECONDS))
        await super().drain()

    async def call(self, session_id: str, call: Call) -> bytes:
        async def attempt() -> bytes:
            found = await self._locate(session_id)
            if isinstance(found, Hosted):
                return await self._perform(found, call)
            question = Question(session=session_id, asker=self._lease.name, call=call)
            if call.action not in ("change", "end"):
                return await self._relay.ask(found, question, self._lease.seconds)
            try:
                return await self._relay.ask(found, question, _PATIENCE_SECONDS)
            except TimeoutError:  # These must not be tried twice.
                raise TimedOutError("The replica that holds the session did not answer.") from None

        return await self._patiently(attempt)

    async def bring(self, session_id: str, *, from_stream: bool = True) -> Hosted:
        call: HandOver = "hand_over" if from_stream else "hand_over_unless_streaming"

        async def attempt() -> Hosted:
            self.check_open()
            found = await self._locate(session_id)
            if not isinstance(found, Hosted):
                question = Question(session=session_id, asker=self._lease.name, call=call)
                await self._relay.ask(found, question, self._lease.seconds)
                found = await self._locate(session_id)
            if not isinstance(found, Hosted):
                raise MovedError
            return found

        return await self._patiently(attempt)

    async def _patiently(self, attempt: Callable[[], Awaitable[_Value]]) -> _Value:
        """Try again while the session is on the move, a dead owner's lease runs out, or Valkey restarts."""
        deadline = time.monotonic() + self._lease.seconds + _PATIENCE_SECONDS
        while True:
            try:
                return await attempt()
            except (MovedError, RedisError, TimeoutError) as error:
                if time.monotonic() > deadline:
                    raise UnavailableError("Valkey, or the session's replica, cannot be reached.") from error
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _locate(self, session_id: str) -> Hosted | str:
        """The session, claimed if it has no live owner; or else its owner's name."""
        await self._lease.confirm()
        if not self._lease.reachable:
            raise UnsettledError
        async with self._claiming.setdefault(session_id, asyncio.Lock()):
            if session_id in self._held:
                return self._held[session_id]
            self.check_open()
            term = self._lease.term
            claim = await self._store.claim(session_id)
            return claim if isinstance(claim, str) else await self._adopt(session_id, claim, term)

    async def _adopt(self, session_id: str, claim: Claim, term: int) -> Hosted:
        summary, snapshot, memory = claim.record
        try:
            created_at = SessionSummary.model_validate_json(summary).created_at
            hosted = await self._load(snapshot, Memory.model_validate_json(memory), session_id, created_at)
            self.check_open()
        except (FollowspotError, ValueError) as error:
            await self._store.write(session_id, claim.epoch, NOBODY)
            raise UnavailableError(f"This replica cannot take the session: {error}") from None
        hosted.epoch, hosted.term = claim.epoch, term
        self._held[session_id] = hosted
        details = {"event": "claimed", "session": session_id, "epoch": claim.epoch}
        log.info("Session %s was claimed", session_id, extra=details)
        return hosted

    async def _answer_question(self, question: Question) -> bytes:
        try:
            hosted = await self._locate(question.session)
        except (UnavailableError, UnknownSessionError):
            raise MovedError from None
        if not isinstance(hosted, Hosted):
            raise MovedError
        if isinstance(question.call, Call):
            return await self._perform(hosted, question.call)
        if question.call == "hand_over_unless_streaming" and hosted.close_stream:
            raise StreamOpenError
        await self._save_in_turn(hosted, question.asker)
        return b""

    async def _run_in_turn(self, hosted: Hosted, job: Callable[[], _Value]) -> _Value:
        # While Valkey is away, an open stream goes on unsaved.
        await self._lease.confirm()
        if hosted.term != self._lease.term:
            await self._try_to_save(hosted)
        value = await super()._run_in_turn(hosted, job)
        if hosted.responder.ids_changed:
            # Before the client hears of an id, so that no crash can take one back or give it out twice.
            await self._try_to_save(hosted)
            if hosted.gone:
                raise MovedError
        return value

    async def _admit(self, hosted: Hosted) -> None:
        await self._patiently(partial(self._save_in_turn, hosted, self._lease.name))
        await super()._admit(hosted)

    async def _expire(self, hosted: Hosted) -> None:
        with suppress(MovedError, RedisError):
            await super()._expire(hosted)
        self._let_go(hosted, CloseCode.NO_SESSION)  # A record that is left expires by itself.

    async def _end(self, hosted: Hosted, how: str) -> None:
        async with hosted.turn:
            if hosted.gone or not await self._store.write(hosted.id, hosted.epoch, ENDED):
                self._let_go(hosted, CloseCode.TRY_AGAIN)
                raise MovedError
            await super()._end(hosted, how)

    async def _ids(self) -> list[str]:
        return await self._patiently(self._store.ids)

    async def _summaries(self, ids: list[str]) -> list[SessionSummary]:
        summaries = await self._patiently(partial(self._store.summaries, ids))
        return [SessionSummary.model_validate_json(summary) for summary in summaries]

    async def _keep_saving(self) -> None:
        while True:
            await asyncio.sleep(min(self.settings.snapshot_seconds, self._lease.seconds) / 5)
            due = [hosted for hosted in self._held.values() if self._is_due(hosted)]
            with suppress(RedisError):
                await self._store.prune()
                for start in range(0, len(due), _SAVES_AT_ONCE):
                    batch = due[start : start + _SAVES_AT_ONCE]
                    if any(hosted.term != self._lease.term for hosted in due[start:]):
                        await self._lease.unsettle()
                    await asyncio.gather(*(self._save_in_turn(hosted, self._lease.name) for hosted in batch))

    def _is_due(self, hosted: Hosted) -> bool:
        # An unchanged session is written too, before its record expires.
        interval = self.settings.snapshot_seconds if hosted.responder.changed else float("inf")
        overdue = time.monotonic() - hosted.saved_at > min(interval, self.settings.idle_seconds / 3)
        return overdue or hosted.term != self._lease.term

    async def _try_to_save(self, hosted: Hosted) -> None:
        if self._lease.reachable:
            with suppress(RedisError):
                await self._save(hosted, self._lease.name)

    async def _save_in_turn(self, hosted: Hosted, owner: str) -> None:
        async with hosted.turn:
            await self._save(hosted, owner)

    async def _save(self, hosted: Hosted, owner: str) -> None:
        """Write the session, and leave it with `owner`. The caller holds its turn."""
        if hosted.gone:
            return
        term = self._lease.term
        snapshot, memory = await hosted.lane.run(hosted.responder.checkpoint)
        record = Record(hosted.summary.model_dump_json().encode(), snapshot, memory.encode())
        if not await self._store.write(hosted.id, hosted.epoch, owner, record):
            self._release(hosted, CloseCode.TRY_AGAIN)
        elif owner != self._lease.name:
            self._release(hosted, CloseCode.DRAINING if owner == NOBODY else CloseCode.REPLACED)
        hosted.responder.changed = hosted.responder.ids_changed = False
        hosted.saved_at, hosted.term = time.monotonic(), term

    def _release(self, hosted: Hosted, code: CloseCode) -> None:
        self._let_go(hosted, code)
        details = {"event": "released", "session": hosted.id, "epoch": hosted.epoch}
        log.info("Session %s was released", hosted.id, extra=details)
