"""What a tracker shows of its models."""

from pydantic import BaseModel, ConfigDict


class Report(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class KalmanReport(Report):
    """One filter's state."""

    value: float
    rate: float
    """Change a second; always 0 for a random walk."""
    variance: float


class MotionReport(Report):
    """The four Kalman filters."""

    x: KalmanReport
    """The centre, in pixels."""
    y: KalmanReport
    log_size: KalmanReport
    """The logarithm of the square root of the box's area."""
    log_aspect: KalmanReport
    """The logarithm of width over height."""


class SelectionReport(Report):
    """Mutual-information feature selection. Lists have one entry for each weak classifier."""

    counts: list[list[float]]
    """Windows by (vote, label), in the order 00, 01, 10, 11."""
    information: list[float]
    """Hutter's mean, in nats."""
    variance: list[float]
    rejected_features: list[int]
    accepted_windows: int
    """In the latest search."""


class WeightedRectangle(Report):
    """Part of a Haar-like feature, in shares of the box's or window's width and height."""

    x: float
    y: float
    width: float
    height: float
    weight: float


class FisherReport(Report):
    """Fisher weights and PCA templates. Each vector has one entry for each feature."""

    features: list[list[WeightedRectangle]]
    weights: list[float]
    templates: list[list[float]]
    """Oldest first."""
    components: int
    """How many principal components the templates span."""


class TrackerReport(Report):
    """A part is null where the tracker has no such model."""

    kalman: MotionReport
    selection: SelectionReport | None
    fisher: FisherReport | None
