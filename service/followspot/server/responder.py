"""One answer for each message to a session, and the same answer if it is sent again. No I/O."""

import time
import zlib
from typing import NamedTuple, TypeVar, assert_never

from pydantic import BaseModel

from followspot.errors import FollowspotError, FrameTooLargeError, InvalidFrameNumberError
from followspot.server import wire
from followspot.server.logs import log
from followspot.server.messages import Malformed, Message, Picture
from followspot.server.metrics import Metrics
from followspot.server.refusals import InternalError, InvalidCommandError, status_of
from followspot.session.session import Session

KEPT_ANSWERS = 64  # to frames, and as many to commands

_Key = TypeVar("_Key")


class Answer(NamedTuple):
    text: str
    status: int = 200
    """What REST answers with."""


class Memory(BaseModel):
    """What must move with a session's snapshot for its client to resume elsewhere."""

    frames: dict[int, tuple[int, Answer]] = {}
    """By number: the image's fingerprint, and the answer."""
    commands: dict[str, tuple[int, Answer]] = {}
    """By the repr of the request id: the command's fingerprint, and the answer."""
    last_arrival: float | None = None
    """When the last tracked frame arrived, in seconds since 1970."""


class Responder:
    """Like its session, it takes one caller at a time."""

    def __init__(self, session: Session, memory: Memory, max_frame_bytes: int, metrics: Metrics) -> None:
        self.session = session
        self.memory = memory
        self.changed = False
        """Since a replica last saved the session."""
        self.ids_changed = False
        """Whether going back to that save would forget a target, a box or a removal."""
        self._box_waiting = False
        self.max_frame_bytes = max_frame_bytes
        self._metrics = metrics

    def answer(self, message: Message) -> Answer:
        if isinstance(message, Picture):
            return self._answer_picture(message)
        if isinstance(message, Malformed):
            return self._refuse(message.error, request_id=message.request_id)
        return self._answer_change(message)

    def checkpoint(self) -> tuple[bytes, str]:
        return self.session.snapshot(), self.memory.model_dump_json()

    def apply(self, change: wire.Change) -> int | None:
        """Returns the target concerned."""
        target: int | None = None
        match change:
            case wire.AddTargetCommand():
                target = self.session.add_target(change.box)
            case wire.CorrectTargetCommand():
                target = change.target
                self.session.correct_target(target, change.box)
            case wire.RemoveTargetCommand():
                target = change.target
                self.session.remove_target(target)
            case wire.ResetCommand():
                self.session.reset()
                self.memory.last_arrival = None
            case _:
                assert_never(change)
        self.changed = self.ids_changed = self._box_waiting = True
        return target

    def _answer_change(self, change: wire.Change) -> Answer:
        request_id = change.request_id
        fingerprint = zlib.crc32(change.model_dump_json().encode())
        if kept := self.memory.commands.get(repr(request_id)):
            if kept[0] == fingerprint:
                return kept[1]
            error = InvalidCommandError(
                "This request_id was already used for another command in this session."
            )
            return self._refuse(error, request_id=request_id)
        try:
            answer = Answer(wire.Ack(request_id=request_id, target=self.apply(change)).model_dump_json())
        except Exception as error:
            answer = self._refuse(error, request_id=request_id)
        if request_id is not None:
            _keep(self.memory.commands, repr(request_id), fingerprint, answer)
        return answer

    def _answer_picture(self, picture: Picture) -> Answer:
        expected = self.session.next_frame
        number = expected if picture.number is None else picture.number
        if number < expected:
            kept = self.memory.frames.get(number)
            if kept and kept[0] == picture.fingerprint:
                return kept[1]
            message = f"Frame numbers must rise: got {number}, and the next is {expected}."
            return self._refuse(InvalidFrameNumberError(message), frame=number)
        try:
            answer = self._track(picture, number)
        except Exception as error:
            answer = self._refuse(error, frame=number)
        self.changed = True
        _keep(self.memory.frames, number, picture.fingerprint, answer)
        return answer

    def _track(self, picture: Picture, number: int) -> Answer:
        if picture.size > self.max_frame_bytes:
            self.session.skip_frame(number)
            raise FrameTooLargeError(f"The frame is over the limit of {self.max_frame_bytes} bytes.")
        if picture.data is None:
            self.session.skip_frame(number)
            self._metrics.drops.inc()
            return Answer(wire.Dropped(frame=number).model_dump_json())
        waited = max(time.time() - picture.arrived, 0.0)
        result = self.session.process(picture.data, self._timestamp(picture), number=number)
        self.memory.last_arrival = picture.arrived
        if self._box_waiting or (
            result.events and any(e.type in ("found", "removed") for e in result.events)
        ):
            self.ids_changed, self._box_waiting = True, False
        self._metrics.count_frame(waited, result.timing_ms)
        return Answer(result.model_dump_json())

    def _timestamp(self, picture: Picture) -> float | None:
        """A live frame with none is as much later than the last one as it arrived."""
        last, last_arrival = self.session.last_result, self.memory.last_arrival
        if (
            picture.timestamp is not None
            or self.session.config.mode != "live"
            or not last
            or not last_arrival
        ):
            return picture.timestamp
        return last.timestamp + max(picture.arrived - last_arrival, 0.0)

    def _refuse(
        self, error: Exception, frame: int | None = None, request_id: wire.RequestId | None = None
    ) -> Answer:
        if not isinstance(error, FollowspotError):
            log.error("A message could not be answered", exc_info=error)
            error = InternalError()
        self._metrics.count_error(error.code)
        reply = wire.ErrorReply(code=error.code, message=error.message, frame=frame, request_id=request_id)
        return Answer(reply.model_dump_json(), status_of(error))


def _keep(kept: dict[_Key, tuple[int, Answer]], key: _Key, fingerprint: int, answer: Answer) -> None:
    kept[key] = fingerprint, answer
    if len(kept) > KEPT_ANSWERS:
        del kept[next(iter(kept))]
