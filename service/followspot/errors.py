"""The exception tree. Each class has the `code` that the wire carries for it."""

from typing import ClassVar

from pydantic import ValidationError


class FollowspotError(Exception):
    """A refusal that names its cause. The session that raised it is unharmed."""

    code: ClassVar[str] = "error"

    @property
    def message(self) -> str:
        return str(self)


class InvalidInputError(FollowspotError, ValueError):
    """The caller sent something that cannot be used."""

    code = "invalid_input"


class InvalidSettingsError(InvalidInputError):
    code = "invalid_settings"


class InvalidBoxError(InvalidInputError):
    code = "invalid_box"


class InvalidTimestampError(InvalidInputError):
    code = "invalid_timestamp"


class InvalidFrameNumberError(InvalidInputError):
    code = "invalid_frame_number"


class UndecodableFrameError(InvalidInputError):
    code = "undecodable_frame"


class InvalidCascadeError(InvalidInputError):
    code = "invalid_cascade"


class InvalidSnapshotError(InvalidInputError):
    code = "invalid_snapshot"


class InvalidFileError(InvalidInputError):
    """Footage, labels or an output file named on the command line. It never crosses the wire."""


class LimitError(FollowspotError):
    """The input is past a stated limit, which the message names."""

    code = "limit_exceeded"


class FrameTooLargeError(LimitError):
    code = "frame_too_large"


class TooManyTargetsError(LimitError):
    code = "too_many_targets"


class UnknownTargetError(FollowspotError, LookupError):
    code = "unknown_target"


def explain(error: ValidationError) -> str:
    """Pydantic's findings on one line, without echoing the input."""
    return "; ".join(
        f"{'.'.join(map(str, found['loc'])) or 'input'}: {found['msg']}" for found in error.errors()
    )
