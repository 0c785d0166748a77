"""The errors that only a server raises, and every error's HTTP status."""

from enum import IntEnum

from starlette.responses import Response

from followspot import errors
from followspot.errors import FollowspotError, InvalidInputError, LimitError
from followspot.server.wire import Problem


class InvalidRequestError(InvalidInputError):
    code = "invalid_request"


class InvalidCommandError(InvalidInputError):
    code = "invalid_command"


class TooManySessionsError(LimitError):
    code = "too_many_sessions"


class UnauthorizedError(FollowspotError):
    code = "unauthorized"


class ForbiddenError(FollowspotError):
    code = "forbidden"


class NotFoundError(FollowspotError):
    code = "not_found"


class UnknownSessionError(NotFoundError):
    code = "unknown_session"

    def __init__(
        self, message: str = "There is no such session: it ended, expired, or never existed."
    ) -> None:
        super().__init__(message)


class UnknownCascadeError(NotFoundError):
    code = "unknown_cascade"


class MethodNotAllowedError(FollowspotError):
    code = "method_not_allowed"


class StreamOpenError(FollowspotError):
    code = "stream_open"

    def __init__(
        self, message: str = "The session has an open stream: send frames there, or close it."
    ) -> None:
        super().__init__(message)


class UnavailableError(FollowspotError):
    """Nothing was done, so the call is safe to repeat."""

    code = "unavailable"


class TimedOutError(FollowspotError):
    """The call may or may not have taken effect."""

    code = "timed_out"


class InternalError(FollowspotError):
    code = "internal_error"

    def __init__(self, message: str = "The server failed unexpectedly. Its log has the cause.") -> None:
        super().__init__(message)


class CloseCode(IntEnum):
    DRAINING = 1012
    TRY_AGAIN = 1013
    NOT_ALLOWED = 4401
    NO_SESSION = 4404
    REPLACED = 4409


_STATUS: dict[type, int] = {
    UnauthorizedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    errors.UnknownTargetError: 404,
    MethodNotAllowedError: 405,
    StreamOpenError: 409,
    errors.TooManyTargetsError: 409,
    LimitError: 413,
    InvalidInputError: 422,
    TooManySessionsError: 429,
    FollowspotError: 500,
    UnavailableError: 503,
    TimedOutError: 504,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def status_of(error: FollowspotError) -> int:
    return next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)


def error_with_code(code: str, message: str) -> FollowspotError:
    """An error that another replica raised."""
    kinds = [FollowspotError]
    for kind in kinds:
        if kind.code == code:
            return kind(message)
        kinds += kind.__subclasses__()
    return InternalError(message)


def response_for(error: FollowspotError) -> Response:
    status = status_of(error)
    body = Problem(code=error.code, message=error.message).model_dump_json()
    return Response(body, status, _HEADERS.get(status), "application/json")
