"""The client's exception tree. The errors of its dependencies never reach the caller."""


class FollowspotError(Exception):
    """`str(error)` is one line that names the cause."""

    def __init__(self, message: str, code: str = "error", frame: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        """From the protocol's list, or one of the client's own: `unreachable`, `timeout`, `replaced`,
        `closed`, `unexpected_answer` and `unreadable_source`."""
        self.frame = frame
        """The number of the frame that a stream refused."""


class InvalidInputError(FollowspotError, ValueError):
    """A frame, box, setting or snapshot cannot be used. The session is unharmed."""


class LimitError(FollowspotError):
    """The input is past one of the server's limits, which the message names."""


class AccessError(FollowspotError):
    """The key or token is missing or wrong, or the server does not serve this host name."""


class NotFoundError(FollowspotError, LookupError):
    """No such session, target or cascade."""


class ConflictError(FollowspotError):
    """Another stream has the session."""


class UnavailableError(FollowspotError):
    """The server cannot be reached, does not answer in time, or is not ready."""


class ServerError(FollowspotError):
    """The server failed, or what answered is not a followspot server."""


class SourceError(FollowspotError):
    """A camera, video file or stream address cannot be read."""


_CLASSES: dict[str, type[FollowspotError]] = {
    "undecodable_frame": InvalidInputError,
    "frame_too_large": LimitError,
    "limit_exceeded": LimitError,
    "too_many_targets": LimitError,
    "too_many_sessions": LimitError,
    "unauthorized": AccessError,
    "forbidden": AccessError,
    "not_found": NotFoundError,
    "stream_open": ConflictError,
    "replaced": ConflictError,
    "unavailable": UnavailableError,
    "timed_out": UnavailableError,
    "internal_error": ServerError,
    "method_not_allowed": ServerError,
}
_FAMILIES: dict[str, type[FollowspotError]] = {"invalid": InvalidInputError, "unknown": NotFoundError}


def error_for(code: str, message: str, frame: int | None = None) -> FollowspotError:
    """The exception for a code of the protocol."""
    kind = _CLASSES.get(code) or _FAMILIES.get(code.partition("_")[0], FollowspotError)
    return kind(message, code, frame)
