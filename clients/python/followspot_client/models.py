"""Generated from the server's schema by clients/generate.py. Do not edit."""

from typing import Literal

from pydantic import BaseModel


class Box(BaseModel):
    """A rectangle in pixels of the upright frame, with the origin at the top left."""

    x: float
    y: float
    width: float
    height: float


class CascadeSummary(BaseModel):
    name: str
    width: int
    """Of the window, in pixels."""
    height: int
    box_width: float
    """Of a target's box, which is centred in the window, as a share of the window's."""
    box_height: float
    stage_count: int
    feature_count: int


class Event(BaseModel):
    type: Literal["found", "lost", "recovered", "removed"] | str
    target: int


class FinderSettings(BaseModel):
    """How faces that are not yet targets are found."""

    sweep_seconds: float = 0.25
    """The time in which a picture that changes all over is searched once; less change takes less."""
    windows_per_second: int = 2000000
    """The most work for each second of video. Past it, sweeps take longer, and most so for small faces."""
    relaxed_windows_per_second: int = 500000
    """
    The same while some target is in view and no new face has come for 5 seconds. Frames over a megapixel
    get 40%. It slows the search most when the camera moves, and for small faces.
    """
    change_threshold: int = 12
    """The difference, in grey levels, that counts as a change; with -1, everything always does."""
    sure_support: float = 35.0
    """
    How many of the 288 windows tried on a small face must be accepted, to confirm it from one frame. A
    face that fills more of the picture needs fewer, and so does one that lasts and moves.
    """


class FisherSettings(BaseModel):
    """Chen and Park's tracker. Where a number is null, the preset's value holds."""

    preset: Literal["tuned", "paper"] | str = "tuned"
    """`paper` is the method as printed; `tuned` departs from it where that tracks better."""
    feature_count: int | None = None
    """Random Haar-like features: 100 in `paper`, 225 in `tuned`."""
    template_count: int | None = None
    """Recent views that PCA is fitted on: 20 in `paper`, 16 in `tuned`."""
    template_rate: float | None = None
    """The new view's share of the template, each frame (lambda): 0.85 in `paper`, 0.06 in `tuned`."""
    weight_rate: float | None = None
    """The new Fisher weights' share, each frame (eta): 0.85 in `paper`, 0.1 in `tuned`."""


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class KalmanReport(BaseModel):
    """One filter's state."""

    value: float
    rate: float
    """Change a second; always 0 for a random walk."""
    variance: float


class MotionReport(BaseModel):
    """The four Kalman filters."""

    x: KalmanReport
    """The centre, in pixels."""
    y: KalmanReport
    log_size: KalmanReport
    """The logarithm of the square root of the box's area."""
    log_aspect: KalmanReport
    """The logarithm of width over height."""


class Problem(BaseModel):
    """The body of every REST error."""

    code: str
    """One of the documented list."""
    message: str


class SelectionReport(BaseModel):
    """Mutual-information feature selection. Lists have one entry for each weak classifier."""

    counts: list[list[float]]
    """Windows by (vote, label), in the order 00, 01, 10, 11."""
    information: list[float]
    """Hutter's mean, in nats."""
    variance: list[float]
    rejected_features: list[int]
    accepted_windows: int
    """In the latest search."""


class SelectionSettings(BaseModel):
    """Which of the cascade's weak classifiers are switched off for a target."""

    rule: Literal["off", "variance", "relative_variance", "signed_information"] | str = "signed_information"
    """
    `variance` rejects those whose mutual information varies most, as printed, and `relative_variance`
    divides that by the information squared. `signed_information` rejects those that vote against this target
    more often than against its surroundings, and then the least informative.
    """
    threshold: Literal["background", "scaled"] | str = "background"
    """
    How far a stage's threshold falls with a rejected weight. `background`: by its mean vote on the
    surroundings, which then pass as often as before. `scaled`: in proportion to the stage's weight.
    """
    share: float = 0.15
    """Of each stage's weak classifiers, how many are rejected."""
    memory_frames: int = 200
    """Older counts fade to 1/e in this many learning frames."""
    warm_up_frames: int = 30
    """The rejected share grows to its full size over this many learning frames."""


class TargetId(BaseModel):
    id: int


class Timing(BaseModel):
    """Milliseconds."""

    decode: float
    track: float


class Velocity(BaseModel):
    """Of the box's centre, in pixels a second."""

    x: float
    y: float


class WeightedRectangle(BaseModel):
    """Part of a Haar-like feature, in shares of the box's or window's width and height."""

    x: float
    y: float
    width: float
    height: float
    weight: float


class AddTargetCommand(BaseModel):
    """Track a box from the next frame on."""

    request_id: str | int | None = None
    """Echoed in the answer. A command sent again with the same id is not applied twice."""
    type: Literal["add_target"]
    box: Box


class CorrectTargetCommand(BaseModel):
    """Restart a target from a box on the next frame, and keep its id."""

    request_id: str | int | None = None
    """Echoed in the answer. A command sent again with the same id is not applied twice."""
    type: Literal["correct_target"]
    target: int
    box: Box


class FrameCommand(BaseModel):
    """Describes the next binary message. When valid, it has no answer of its own."""

    request_id: str | int | None = None
    """Echoed in the answer. A command sent again with the same id is not applied twice."""
    type: Literal["frame"]
    frame: int | None = None
    """The client's own number for it. Numbers must rise."""
    timestamp: float | None = None
    """Seconds."""


class RemoveTargetCommand(BaseModel):
    request_id: str | int | None = None
    """Echoed in the answer. A command sent again with the same id is not applied twice."""
    type: Literal["remove_target"]
    target: int


class ResetCommand(BaseModel):
    """Remove all targets and restart the clock."""

    request_id: str | int | None = None
    """Echoed in the answer. A command sent again with the same id is not applied twice."""
    type: Literal["reset"]


class Ack(BaseModel):
    """A command was applied."""

    type: Literal["ack"]
    request_id: str | int | None
    target: int | None
    """The target that was added, corrected or removed."""


class Dropped(BaseModel):
    """In live mode, a newer frame arrived before this one's turn."""

    type: Literal["dropped"]
    frame: int


class ErrorReply(BaseModel):
    """A refused frame or command. The session goes on."""

    code: str
    """One of the documented list."""
    message: str
    type: Literal["error"]
    frame: int | None
    """Null when this answers a command."""
    request_id: str | int | None


class TargetRequest(BaseModel):
    box: Box


class CascadeFeature(BaseModel):
    """One weak classifier."""

    stage: int
    rectangles: list[WeightedRectangle]


class CascadeInfo(BaseModel):
    name: str
    width: int
    """Of the window, in pixels."""
    height: int
    box_width: float
    """Of a target's box, which is centred in the window, as a share of the window's."""
    box_height: float
    stage_count: int
    feature_count: int
    features: list[CascadeFeature]
    """A result's `rejected_features` index this list."""


class CascadeList(BaseModel):
    cascades: list[CascadeSummary]


class CascadeSettings(BaseModel):
    """Leung and Gong's tracker."""

    preset: Literal["paper", "tuned"] | str = "tuned"
    """
    `paper` changes the defaults below to no roll, accepted windows only, and the `variance` rule with a
    `scaled` threshold.
    """
    warping: bool = True
    """Whether windows of other aspect ratios are tried. Without, as many unwarped ones are."""
    aspect_range: float = 1.4
    """The factor, either way, on the predicted aspect ratio that a search covers."""
    scale_range: float = 1.15
    """The same for size."""
    roll_degrees: float = 12.0
    """The same for turns in the picture's plane."""
    radius: int = 4
    """How far from the predicted place a search reaches at first, in pixels of the cascade's window."""
    least_support: float | None = 0.4
    """
    The evidence that counts as a sighting, in accepted windows; one that falls short counts a half for
    each stage that it missed. With null, only accepted windows count.
    """
    selection: SelectionSettings


class FisherReport(BaseModel):
    """Fisher weights and PCA templates. Each vector has one entry for each feature."""

    features: list[list[WeightedRectangle]]
    weights: list[float]
    templates: list[list[float]]
    """Oldest first."""
    components: int
    """How many principal components the templates span."""


class FusionSettings(BaseModel):
    """The default tracker. Each part can be switched off, to see what it earns."""

    learning_rate: float = 0.14
    """The share of its error that the correlation filter mends in one lesson."""
    colour: bool = True
    """Whether the colours of the target and its surroundings help to place it."""
    scale: bool = True
    """Whether the box's size follows the target's outline."""
    roll: bool = True
    """Whether turns in the picture's plane are followed."""
    kalman: bool = True
    """Whether Kalman filters centre the search, smooth the box and coast."""
    cascade: bool = True
    """Whether the cascade corrects drift and vouches for a face. Without it, `warp` is null."""
    warping: bool = True
    """Whether the cascade is searched at several aspect ratios."""
    selection: SelectionSettings
    appearance: bool = True
    """Whether Fisher weights and PCA templates judge if a candidate is the same target."""
    roaming: bool = True
    """Whether an unseen target is looked for away from its last place."""


class SessionConfig(BaseModel):
    """How a session tracks."""

    tracker: Literal["fusion", "cascade", "fisher"] | str = "fusion"
    """`fusion` is ours, `cascade` is Leung and Gong's, and `fisher` is Chen and Park's."""
    detect_faces: bool = True
    """Whether faces become targets by themselves. Boxes that you give are followed either way."""
    min_size: int = 24
    """The smallest face looked for, in pixels."""
    mode: Literal["lossless", "live"] = "lossless"
    """On a stream, `lossless` tracks every frame, with back-pressure; in `live` the newest frame wins."""
    fps: float = 30.0
    """The clock for frames that carry no timestamp. A `live` stream uses arrival time."""
    seed: int = 0
    """The same frames, settings and seed give the same results."""
    coast_seconds: float = 0.5
    """How long an unseen target keeps a predicted box before it is lost."""
    forget_seconds: float = 30.0
    """How long a lost target is looked for before it is removed."""
    cascade_name: str = "face"
    """Which of the cascades on offer finds and holds targets."""
    finder: FinderSettings
    fusion: FusionSettings
    cascade: CascadeSettings
    fisher: FisherSettings


class SessionSummary(BaseModel):
    id: str
    created_at: float
    """Seconds since 1970."""
    settings: SessionConfig


class Target(BaseModel):
    """One face or object in one frame."""

    id: int
    """Never reused in a session."""
    state: Literal["tracking", "coasting", "lost"]
    """`tracking`: seen in the frame. `coasting`: predicted, or mostly outside it. `lost`: looked for."""
    confidence: float
    """From 0 to 1; at least 0.5 while tracking."""
    box: Box | None
    """Clipped to the frame; null when lost."""
    aspect_ratio: float
    """Width over height, before clipping."""
    warp: float | None
    """The aspect ratio over the frontal one, or null where the cascade does not know the target."""
    scale: float
    """1 at the first box."""
    velocity: Velocity
    rejected_features: list[int]
    """The cascade's weak classifiers that mutual-information selection has switched off."""


class TargetModel(BaseModel):
    """What a target's tracker has learnt."""

    kalman: MotionReport
    selection: SelectionReport | None
    fisher: FisherReport | None
    id: int


class Result(BaseModel):
    """The answer to one frame."""

    type: Literal["result"]
    frame: int
    timestamp: float
    """Seconds."""
    width: int
    height: int
    targets: list[Target]
    events: list[Event]
    timing_ms: Timing


class SessionInfo(BaseModel):
    id: str
    created_at: float
    """Seconds since 1970."""
    settings: SessionConfig
    next_frame: int
    """The number that the next frame gets, and the lowest that a client can give it."""
    target_count: int
    streaming: bool
    """Whether a stream is open."""
    latest_result: Result | None
    max_frame_bytes: int
    """The server's limit on an encoded frame."""


class SessionPage(BaseModel):
    sessions: list[SessionSummary]
    next: str | None
    """Pass it as `after` for the next page; null on the last."""


class CreatedSession(BaseModel):
    id: str
    created_at: float
    """Seconds since 1970."""
    settings: SessionConfig
    next_frame: int
    """The number that the next frame gets, and the lowest that a client can give it."""
    target_count: int
    streaming: bool
    """Whether a stream is open."""
    latest_result: Result | None
    max_frame_bytes: int
    """The server's limit on an encoded frame."""
    token: str
    """Opens this session alone."""
