"""What travels over REST and the stream, beside the library's own settings and results."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from followspot.geometry import Box
from followspot.reports import WeightedRectangle
from followspot.session.config import SessionConfig
from followspot.session.results import Result

SUBPROTOCOL = "followspot.v1"
LARGEST_NUMBER = 2**53 - 1  # JavaScript counts no further.

Number = Annotated[int, Field(ge=0, le=LARGEST_NUMBER)]
RequestId = Annotated[str, Field(max_length=128)] | Annotated[int, Field(strict=True)]


class Request(BaseModel):
    """From a client: an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Answer(BaseModel):
    """From the server: every field is always present."""

    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


class _Command(Request):
    request_id: RequestId | None = None
    """Echoed in the answer. A command sent again with the same id is not applied twice."""


class FrameCommand(_Command):
    """Describes the next binary message. When valid, it has no answer of its own."""

    type: Literal["frame"]
    frame: Number | None = None
    """The client's own number for it. Numbers must rise."""
    timestamp: float | None = None
    """Seconds."""


class AddTargetCommand(_Command):
    """Track a box from the next frame on."""

    type: Literal["add_target"]
    box: Box


class CorrectTargetCommand(_Command):
    """Restart a target from a box on the next frame, and keep its id."""

    type: Literal["correct_target"]
    target: int
    box: Box


class RemoveTargetCommand(_Command):
    type: Literal["remove_target"]
    target: int


class ResetCommand(_Command):
    """Remove all targets and restart the clock."""

    type: Literal["reset"]


Change = AddTargetCommand | CorrectTargetCommand | RemoveTargetCommand | ResetCommand
Command = Annotated[FrameCommand | Change, Field(discriminator="type")]


class Problem(Answer):
    """The body of every REST error."""

    code: str
    """One of the documented list."""
    message: str


class ErrorReply(Problem):
    """A refused frame or command. The session goes on."""

    type: Literal["error"] = "error"
    frame: int | None = None
    """Null when this answers a command."""
    request_id: RequestId | None = None


class Ack(Answer):
    """A command was applied."""

    type: Literal["ack"] = "ack"
    request_id: RequestId | None = None
    target: int | None = None
    """The target that was added, corrected or removed."""


class Dropped(Answer):
    """In live mode, a newer frame arrived before this one's turn."""

    type: Literal["dropped"] = "dropped"
    frame: int


Reply = Annotated[Result | Dropped | Ack | ErrorReply, Field(discriminator="type")]


class TargetRequest(Request):
    box: Box


class TargetId(Answer):
    id: int


class SessionSummary(Answer):
    id: str
    created_at: float
    """Seconds since 1970."""
    settings: SessionConfig


class SessionInfo(SessionSummary):
    next_frame: int
    """The number that the next frame gets, and the lowest that a client can give it."""
    target_count: int
    streaming: bool
    """Whether a stream is open."""
    latest_result: Result | None
    max_frame_bytes: int
    """The server's limit on an encoded frame."""


class CreatedSession(SessionInfo):
    token: str
    """Opens this session alone."""


class SessionPage(Answer):
    sessions: list[SessionSummary]
    next: str | None
    """Pass it as `after` for the next page; null on the last."""


class CascadeSummary(Answer):
    name: str
    width: int
    """Of the window, in pixels."""
    height: int
    box_width: float
    """Of a target's box, which is centred in the window, as a share of the window's."""
    box_height: float
    stage_count: int
    feature_count: int


class CascadeList(Answer):
    cascades: list[CascadeSummary]


class CascadeFeature(Answer):
    """One weak classifier."""

    stage: int
    rectangles: list[WeightedRectangle]


class CascadeInfo(CascadeSummary):
    features: list[CascadeFeature]
    """A result's `rejected_features` index this list."""


class Health(Answer):
    status: Literal["ok"] = "ok"
