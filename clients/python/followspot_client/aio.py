"""The asyncio client. The blocking one runs this same code."""

import asyncio
import contextlib
import math
import os
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable, Mapping, Sequence
from typing import Any, Self
from urllib.parse import quote

from pydantic import BaseModel

from followspot_client.backlog import KEPT_ANSWERS
from followspot_client.channel import Channel
from followspot_client.errors import FollowspotError, InvalidInputError, NotFoundError, UnavailableError
from followspot_client.flow import Delivery, Flow, OnError, Source, log_refusal
from followspot_client.frames import Frame, Image, encode_aside
from followspot_client.models import (
    Box,
    CascadeInfo,
    CascadeList,
    CascadeSummary,
    CreatedSession,
    Health,
    Result,
    SessionInfo,
    SessionPage,
    SessionSummary,
    TargetId,
    TargetModel,
)
from followspot_client.rest import Rest

DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_TIMEOUT = 30.0  # seconds

# Enough frames to keep the server busy; in live mode, one being tracked and one to follow it.
_IN_FLIGHT = {"lossless": 16, "live": 2}
_OPAQUE = {"Content-Type": "application/octet-stream"}

BoxLike = BaseModel | Mapping[str, float] | Sequence[float]
"""A `Box`, a mapping with its fields, or `(x, y, width, height)`."""


class AsyncClient:
    """A followspot server. `api_key` defaults to FOLLOWSPOT_API_KEY; a session's token can stand in for it.

    `timeout` is how many seconds one answer may take, and how long a call or a stream keeps trying
    while the server is away.
    """

    def __init__(
        self, url: str = DEFAULT_URL, *, api_key: str | None = None, timeout: float = DEFAULT_TIMEOUT
    ) -> None:
        self._rest = Rest(url, api_key or os.environ.get("FOLLOWSPOT_API_KEY"), timeout)
        self._flows: dict[str, Flow[Any]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close streams and connections. Sessions live on until they are ended or expire."""
        await asyncio.gather(*(flow.close() for flow in self._flows.values()))
        await self._rest.close()

    async def create_session(self, /, **settings: Any) -> "AsyncSession":
        """Settings are those of `models.SessionConfig`, with nested groups as dicts."""
        return AsyncSession(
            self, await self._rest.fetch(CreatedSession, "POST", "v1/sessions", json=settings)
        )

    async def get_session(self, session_id: str) -> "AsyncSession":
        return AsyncSession(self, await self._rest.fetch(SessionInfo, "GET", _session_path(session_id)))

    async def restore_session(self, snapshot: bytes) -> "AsyncSession":
        """A new session that goes on from `Session.snapshot()`."""
        path = "v1/sessions/restore"
        created = await self._rest.fetch(CreatedSession, "POST", path, content=snapshot, headers=_OPAQUE)
        return AsyncSession(self, created)

    async def list_sessions(self) -> list[SessionSummary]:
        """Every session, from all pages."""
        sessions: list[SessionSummary] = []
        query: dict[str, str] = {}
        while True:
            page = await self._rest.fetch(SessionPage, "GET", "v1/sessions", params=query)
            sessions += page.sessions
            if page.next is None:
                return sessions
            query["after"] = page.next

    async def list_cascades(self) -> list[CascadeSummary]:
        return (await self._rest.fetch(CascadeList, "GET", "v1/cascades")).cascades

    async def get_cascade(self, name: str = "face") -> CascadeInfo:
        return await self._rest.fetch(CascadeInfo, "GET", f"v1/cascades/{quote(name, safe='')}")

    async def is_alive(self) -> bool:
        return await self._probe("healthz")

    async def is_ready(self) -> bool:
        """False while the server is down, warming up or draining."""
        return await self._probe("readyz")

    async def metrics(self) -> str:
        """In Prometheus's text format."""
        return (await self._rest.call("GET", "metrics")).decode()

    async def _probe(self, path: str) -> bool:
        try:
            await self._rest.fetch(Health, "GET", path, patient=False)
        except UnavailableError:
            return False
        return True


class AsyncSession:
    """One session on the server. Leaving its `with` block ends it.

    While a stream is open, changes to targets travel on it, after the frames that have been drawn so far.
    """

    def __init__(self, client: AsyncClient, info: SessionInfo | CreatedSession) -> None:
        self.id = info.id
        self.settings = info.settings
        self.token = info.token if isinstance(info, CreatedSession) else None
        """Opens this session alone: give it to a browser in place of the key."""
        self._rest = client._rest
        self._flows = client._flows
        self._path = _session_path(info.id)
        self._next_frame = info.next_frame

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # A failure to end it must neither hide nor delay an exception; the session then expires.
        with contextlib.suppress(FollowspotError if error else NotFoundError):
            await self._close_flow()
            await self._rest.call("DELETE", self._path, patient=error is None)

    async def end(self) -> None:
        await self._close_flow()
        await self._rest.call("DELETE", self._path)

    async def info(self) -> SessionInfo:
        return await self._rest.fetch(SessionInfo, "GET", self._path)

    async def snapshot(self) -> bytes:
        """The whole state. It holds templates of the targets' appearance: keep it as you would a photo."""
        return await self._rest.call("GET", f"{self._path}/snapshot")

    async def add_target(self, box: BoxLike) -> int:
        """Follow what is in `box` on the next frame. Returns the target's id."""
        body = {"box": _box_fields(box)}
        if channel := self._channel():
            target_id = (await channel.command(type="add_target", **body)).target
            assert target_id is not None
            return target_id
        return (await self._rest.fetch(TargetId, "POST", f"{self._path}/targets", json=body)).id

    async def correct_target(self, target_id: int, box: BoxLike) -> None:
        """Keep the id, and restart the target's models from `box` on the next frame."""
        body = {"box": _box_fields(box)}
        if channel := self._channel():
            await channel.command(type="correct_target", target=int(target_id), **body)
        else:
            await self._rest.call("PUT", self._target_path(target_id), json=body)

    async def remove_target(self, target_id: int) -> None:
        if channel := self._channel():
            await channel.command(type="remove_target", target=int(target_id))
        else:
            await self._rest.call("DELETE", self._target_path(target_id))

    async def inspect_target(self, target_id: int) -> TargetModel:
        """What the target's tracker has learnt."""
        return await self._rest.fetch(TargetModel, "GET", self._target_path(target_id))

    async def reset(self) -> None:
        """Remove all targets and restart the clock."""
        if channel := self._channel():
            await channel.command(type="reset")
            return
        channel = Channel(self._rest, self._path, self._next_frame)  # REST has no such call
        await channel.open(lambda error: None)
        try:
            await channel.command(type="reset")
        finally:
            await channel.close()

    async def process(
        self, image: Image | Frame, timestamp: float | None = None, *, number: int | None = None
    ) -> Result:
        """Track one frame over REST. With a `number`, the call is also tried again after a cut connection."""
        data, seconds = await encode_aside(image if isinstance(image, Frame) else Frame(image, timestamp))
        query = {
            name: value for name, value in [("frame", number), ("timestamp", seconds)] if value is not None
        }
        return await self._rest.fetch(
            Result,
            "POST",
            f"{self._path}/frames",
            content=data,
            params=query,
            headers=_OPAQUE,
            repeatable=number is not None,
        )

    async def stream(
        self,
        frames: Iterable[Image | Frame] | AsyncIterable[Image | Frame],
        *,
        in_flight: int | None = None,
        on_error: OnError = log_refusal,
    ) -> AsyncGenerator[Result]:
        """Each frame's result, in order. A cut connection is resumed, and no result is missed or repeated.

        At most `in_flight` frames are drawn ahead of your loop; a blocking iterable is read on a thread.
        A frame that is refused goes to `on_error`, and the stream goes on unless that raises.
        """
        pairs = self.stream_with_frames(frames, in_flight=in_flight, on_error=on_error)
        async with contextlib.aclosing(pairs):
            async for _, result in pairs:
                yield result

    async def stream_with_frames(
        self,
        frames: Iterable[Source] | AsyncIterable[Source],
        *,
        in_flight: int | None = None,
        on_error: OnError = log_refusal,
    ) -> AsyncGenerator[tuple[Source, Result]]:
        """As `stream`, with the frame that each result belongs to."""
        deliveries: asyncio.Queue[Delivery[Source]] = asyncio.Queue()
        flow = await self._open_flow(frames, in_flight, deliveries.put_nowait)
        try:
            while (delivery := await deliveries.get()) is not None:
                for pair in flow.unpack(delivery, on_error):
                    yield pair
        finally:
            await self._close_flow(flow)

    async def _open_flow(
        self,
        frames: Iterable[Source] | AsyncIterable[Source],
        in_flight: int | None,
        deliver: Callable[[Delivery[Source]], None],
    ) -> Flow[Source]:
        if isinstance(frames, str | bytes | Frame) or not isinstance(frames, Iterable | AsyncIterable):
            reason = (
                f"A stream takes an iterable of frames, such as read_video(...), not {type(frames).__name__}."
            )
            raise InvalidInputError(reason, "invalid_request")
        if in_flight is not None and not 1 <= in_flight <= KEPT_ANSWERS:
            raise InvalidInputError(f"in_flight must be from 1 to {KEPT_ANSWERS}.", "invalid_request")
        await self._close_flow()
        channel = Channel(self._rest, self._path, self._next_frame)
        flow = Flow(channel, in_flight or _IN_FLIGHT[self.settings.mode], deliver)
        await flow.start(frames)
        self._flows[self.id] = flow
        return flow

    async def _close_flow(self, flow: Flow[Any] | None = None) -> None:
        """Close that flow, or else the one that is open."""
        flow = flow or self._flows.get(self.id)
        if flow is not None:
            await flow.close()
            # Frames that were under way may yet use up their numbers.
            self._next_frame = max(self._next_frame, flow.channel.next_frame)
            if self._flows.get(self.id) is flow:
                del self._flows[self.id]

    def _channel(self) -> Channel | None:
        flow = self._flows.get(self.id)
        return flow.channel if flow and flow.channel.failure is None else None

    def _target_path(self, target_id: int) -> str:
        return f"{self._path}/targets/{int(target_id)}"


def _session_path(session_id: str) -> str:
    if not session_id.strip("."):  # it would name another call
        raise NotFoundError(f"There is no session {session_id!r}.", "unknown_session")
    return f"v1/sessions/{quote(session_id, safe='')}"


def _box_fields(box: BoxLike) -> dict[str, float]:
    try:
        fields = box if isinstance(box, BaseModel | Mapping) else zip(Box.model_fields, box, strict=True)
        checked: dict[str, float] = Box.model_validate(dict(fields)).model_dump()
        if all(map(math.isfinite, checked.values())):
            return checked
    except (TypeError, ValueError):
        pass
    raise InvalidInputError(
        f"A box is four finite numbers, x, y, width and height: got {box!r}.", "invalid_box"
    )
