"""What a client sends to a session, parsed."""

import time
import zlib
from dataclasses import dataclass

from pydantic import BaseModel, TypeAdapter, ValidationError

from followspot.errors import FollowspotError, InvalidBoxError, explain
from followspot.server.refusals import InvalidCommandError
from followspot.server.wire import Change, Command, FrameCommand, RequestId

MAX_JSON_BYTES = 65_536
_FINGERPRINTED = 1024  # bytes at an image's end: with its length, enough to tell it from another
_LONGEST_MESSAGE = 1000  # characters: an explanation quotes unknown keys, and many can wait to be sent
_COMMAND: TypeAdapter[Command] = TypeAdapter(Command)
_NOT_A_COMMAND = (
    f"A text message must be a JSON command of at most {MAX_JSON_BYTES} characters. "
    "Send a frame as a binary message, not as base64 or a data URL."
)


@dataclass(slots=True)
class Picture:
    """A frame that waits for its turn."""

    data: bytes | None
    """None once it is dropped."""
    size: int
    fingerprint: int
    number: int | None
    timestamp: float | None
    arrived: float
    """Seconds since 1970, which mean the same on the replica that a session moves to."""

    @classmethod
    def of(cls, data: bytes, number: int | None, timestamp: float | None) -> "Picture":
        fingerprint = zlib.crc32(data[-_FINGERPRINTED:], len(data))
        return cls(data, len(data), fingerprint, number, timestamp, time.time())


@dataclass(frozen=True, slots=True)
class Malformed:
    """A text message that is no command. It is answered in its turn, like any other."""

    error: FollowspotError
    request_id: RequestId | None = None


Message = Picture | Change | Malformed


class _Labelled(BaseModel):
    request_id: RequestId | None = None


def parse_command(text: str) -> FrameCommand | Change | Malformed:
    if len(text) > MAX_JSON_BYTES:
        return Malformed(InvalidCommandError(_NOT_A_COMMAND))
    try:
        return _COMMAND.validate_json(text)
    except ValidationError as error:
        if error.errors()[0]["type"] in ("json_invalid", "dict_type"):
            return Malformed(InvalidCommandError(_NOT_A_COMMAND))
        return Malformed(refusal_for(error, InvalidCommandError), _request_id(text))


def refusal_for(error: ValidationError, otherwise: type[FollowspotError]) -> FollowspotError:
    """A fault in a box has one code, whether the parser or the session finds it."""
    in_box = all("box" in found["loc"][:-1] for found in error.errors())
    return (InvalidBoxError if in_box else otherwise)(explain(error)[:_LONGEST_MESSAGE])


def _request_id(text: str) -> RequestId | None:
    try:
        return _Labelled.model_validate_json(text).request_id
    except ValidationError:
        return None
