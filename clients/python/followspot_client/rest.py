"""HTTP calls: credentials, time-outs, retries, and the translation of every failure."""

import asyncio
import random
import time
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from followspot_client.errors import (
    FollowspotError,
    InvalidInputError,
    ServerError,
    UnavailableError,
    error_for,
)
from followspot_client.models import Problem

Model = TypeVar("Model", bound=BaseModel)

_FIRST_PAUSE = 0.02  # seconds
_LONGEST_PAUSE = 0.4  # seconds


class Patience:
    """Pauses between tries, which grow until the time is up."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._pause = _FIRST_PAUSE

    async def pause_or_raise(self, error: FollowspotError) -> None:
        if time.monotonic() >= self._deadline:
            raise error
        # The jitter keeps a dead replica's clients from all coming back at once.
        await asyncio.sleep(self._pause * random.uniform(0.5, 1))
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)


class Rest:
    def __init__(self, url: str, credential: str | None, timeout: float) -> None:
        self.url = _parse(url)
        self.timeout = timeout
        credential = (credential or "").strip()
        if not (credential.isascii() and credential.isprintable()):
            raise InvalidInputError("A key or token must be printable ASCII.", "invalid_request")
        self.headers = {"Authorization": f"Bearer {credential}"} if credential else {}
        self._http = httpx.AsyncClient(base_url=self.url, headers=self.headers, timeout=timeout)
        self._reached = False

    @property
    def name(self) -> str:
        """The server's address for messages, with no password in it."""
        return str(self.url.copy_with(userinfo=b"")).rstrip("/")

    async def close(self) -> None:
        await self._http.aclose()

    async def fetch(self, model: type[Model], method: str, path: str, **options: Any) -> Model:
        body = await self.call(method, path, **options)
        try:
            return model.model_validate_json(body)
        except ValidationError as error:
            raise ServerError(
                f"{self.name} did not answer with a {model.__name__}.", "unexpected_answer"
            ) from error

    async def call(
        self, method: str, path: str, *, repeatable: bool = False, patient: bool = True, **options: Any
    ) -> bytes:
        """The answer's body. A call is tried again only where that cannot apply it twice."""
        patience = Patience(self.timeout if patient else 0)
        repeatable = repeatable or method != "POST"
        try:
            request = self._http.build_request(method, path, **options)
        except (TypeError, ValueError) as error:
            raise InvalidInputError(f"The request cannot be sent: {error}.", "invalid_request") from error
        while True:
            try:
                response = await self._http.send(request)
            except httpx.RequestError as cause:
                failure: FollowspotError = self.unreachable(cause)
                # A server that has never answered is down or misnamed: say so at once.
                again = self._reached and (repeatable or isinstance(cause, httpx.ConnectError))
            else:
                self._reached = True
                if response.is_success:
                    return response.content
                failure = self.refusal(response.status_code, response.content)
                again = response.status_code == 503 or (repeatable and isinstance(failure, UnavailableError))
            if not again:
                raise failure
            await patience.pause_or_raise(failure)

    def unreachable(self, cause: BaseException) -> UnavailableError:
        if isinstance(cause, TimeoutError | httpx.TimeoutException):
            return UnavailableError(f"{self.name} did not answer within {self.timeout:g} s.", "timeout")
        root = cause
        while (earlier := root.__cause__ or root.__context__) is not None:
            root = earlier
        reason = "the connection was refused" if isinstance(root, ConnectionRefusedError) else str(cause)
        return UnavailableError(
            f"Cannot reach {self.name}: {reason or 'the connection broke'}.", "unreachable"
        )

    def refusal(self, status: int, body: bytes) -> FollowspotError:
        try:
            problem = Problem.model_validate_json(body)
        except ValidationError:  # a proxy's own page
            if status in (502, 503, 504):
                return UnavailableError(f"{self.name} is unavailable (HTTP {status}).", "unavailable")
            return ServerError(
                f"{self.name} answered HTTP {status}, not as followspot does.", "unexpected_answer"
            )
        return error_for(problem.code, problem.message)


def _parse(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url.rstrip("/") + "/")
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return parsed
    except httpx.InvalidURL:
        pass
    raise InvalidInputError("A server's address must look like http://HOST:PORT.", "invalid_request")
