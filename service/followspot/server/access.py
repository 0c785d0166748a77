"""Who may call what. The guard runs before routing, so a refused request's body is never read."""

import base64
import hashlib
import hmac
import re
import secrets
from functools import lru_cache

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket

from followspot.errors import FollowspotError
from followspot.server.metrics import Metrics
from followspot.server.refusals import CloseCode, ForbiddenError, UnauthorizedError, response_for
from followspot.server.settings import ServerSettings, is_loopback
from followspot.server.wire import SUBPROTOCOL

_PUBLIC = re.compile(r"/(|healthz|readyz|docs|openapi\.json|favicon\.ico|(static|docs)/.*)")
_CASCADES = re.compile(r"/v1/cascades(/.*)?")
_HOST = re.compile(r"(?:\[(.+)\]|([^:]+))(?::\d+)?")


class Keys:
    """A token is a session's id, signed. Any replica can check one, and none has to be stored."""

    def __init__(self, settings: ServerSettings) -> None:
        self._key = settings.api_key.get_secret_value().encode() if settings.api_key else b""
        # Stretched, so that a token's holder cannot try guesses of the key quickly.
        self._secret = (
            hashlib.scrypt(self._key, salt=b"followspot tokens", n=2**14, r=8, p=1)
            if self._key
            else secrets.token_bytes()
        )

    @property
    def required(self) -> bool:
        return bool(self._key)

    def token_for(self, session_id: str) -> str:
        signature = hmac.digest(self._secret, session_id.encode(), "sha256")[:24]
        return f"{session_id}.{base64.urlsafe_b64encode(signature).decode()}"

    def open(self, credential: str, path: str) -> bool:
        if hmac.compare_digest(credential.encode(), self._key):
            return True
        session_id = credential.partition(".")[0]
        if not hmac.compare_digest(credential.encode(), self.token_for(session_id).encode()):
            return False
        return f"{path}/".startswith(f"/v1/sessions/{session_id}/") or bool(_CASCADES.fullmatch(path))


class Guard:
    """ASGI middleware. What is not listed as public needs a credential."""

    def __init__(self, app: ASGIApp, keys: Keys, origins: list[str], metrics: Metrics) -> None:
        self._app = app
        self._keys = keys
        self._origins = origins
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        if refusal is None:
            await self._app(scope, receive, send)
            return
        self._metrics.count_error(refusal.code)
        if scope["type"] == "websocket" and isinstance(refusal, UnauthorizedError):
            # A browser can read a close code, but not the status of a failed handshake.
            socket = WebSocket(scope, receive, send)
            await accept(socket)
            await socket.close(CloseCode.NOT_ALLOWED, refusal.message)
        else:
            await response_for(refusal)(scope, receive, send)

    def _refusal(self, scope: Scope) -> FollowspotError | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        keyless = not self._keys.required
        if keyless and not _names_loopback(host):
            return ForbiddenError(
                "With no API key, the server answers only to localhost and loopback addresses."
            )
        own = origin is None or origin.partition("://")[2] == host
        if (keyless or self._origins) and not own and origin not in self._origins:
            return ForbiddenError("Pages from this origin are not served. See FOLLOWSPOT_ALLOWED_ORIGINS.")
        path = scope["path"]
        if keyless or _PUBLIC.fullmatch(path) or self._keys.open(_credential(scope, headers), path):
            return None
        return UnauthorizedError(
            "This needs the API key, or the session's own token, as a bearer credential."
        )


async def accept(socket: WebSocket) -> None:
    await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope["subprotocols"] else None)


@lru_cache(maxsize=16)
def _names_loopback(host: str) -> bool:
    parts = _HOST.fullmatch(host)
    return parts is not None and is_loopback(parts[1] or parts[2])


def _credential(scope: Scope, headers: Headers) -> str:
    scheme, _, credential = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credential.strip()
    offered: list[str] = scope.get("subprotocols", [])
    return next((name.removeprefix("bearer.") for name in offered if name.startswith("bearer.")), "")
