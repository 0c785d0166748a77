"""A session while this process holds it."""

import asyncio
import time
from collections.abc import Callable

from followspot.server.refusals import CloseCode
from followspot.server.responder import Responder
from followspot.server.wire import SessionInfo, SessionSummary
from followspot.server.workers import Lane


class MovedError(Exception):
    """The session left this process before the job's turn. Look for it again."""


class Hosted:
    """Only the holder of `turn` may touch the responder, and nobody may once `gone` is set."""

    def __init__(self, summary: SessionSummary, responder: Responder, lane: Lane) -> None:
        self.id = summary.id
        self.summary = summary
        self.responder = responder
        self.lane = lane
        self.turn = asyncio.Lock()
        self.gone = False
        self.close_stream: Callable[[CloseCode], None] | None = None
        """Set while a stream is open."""
        self.used_at = self.saved_at = time.monotonic()
        self.epoch = 0
        """Among replicas, how many times the session has been claimed."""
        self.term = 0
        """Among replicas, the lease's term in which it was last known to be this process's."""

    def info(self) -> SessionInfo:
        session = self.responder.session
        return SessionInfo(
            **dict(self.summary),
            next_frame=session.next_frame,
            target_count=session.target_count,
            streaming=self.close_stream is not None,
            latest_result=session.last_result,
            max_frame_bytes=self.responder.max_frame_bytes,
        )
