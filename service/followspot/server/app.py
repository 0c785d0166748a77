"""The application: routes, error handlers and middleware, put together."""

from functools import partial
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from followspot.errors import FollowspotError
from followspot.server import refusals, wire
from followspot.server.access import Guard, Keys
from followspot.server.cascades import cascade_routes, load_cascades
from followspot.server.metrics import Metrics
from followspot.server.registry import Registry
from followspot.server.rest import session_routes
from followspot.server.settings import ServerSettings

_WEB = Path(__file__).parent / "web"
_PAGE_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; media-src 'self' blob: data:; "
    "style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
)
_DESCRIPTION = (
    "Streaming face and object tracking. The WebSocket at `/v1/sessions/{session_id}/stream` takes frames as "
    "binary messages and a `Command` as text, and answers with a `Reply`: see those schemas."
)


class Service:
    def __init__(self, settings: ServerSettings) -> None:
        self.warm = False
        self._metrics = Metrics()
        keys = Keys(settings)
        self.registry = _make_registry(settings, keys, self._metrics)

        # The reference page's scripts come from this server, so it works with no network.
        app = self.app = FastAPIOffline(
            title="followspot",
            version="1",
            description=_DESCRIPTION,
            redoc_url=None,
            static_url="/docs/static",
            swagger_ui_parameters={"validatorUrl": None},
            separate_input_output_schemas=False,
            redirect_slashes=False,
            generate_unique_id_function=lambda route: route.name,
            responses={"default": {"model": wire.Problem, "description": "A refusal"}},
        )
        app.include_router(session_routes(self.registry, keys))
        app.include_router(cascade_routes(self.registry.cascades))
        app.include_router(self._status_routes())
        app.mount("/static", StaticFiles(directory=_WEB, check_dir=False, follow_symlink=True))
        for kind in (FollowspotError, RequestValidationError, HTTPException, ClientDisconnect, Exception):
            app.add_exception_handler(kind, self._refuse)
        app.add_middleware(Guard, keys=keys, origins=settings.allowed_origins, metrics=self._metrics)
        if origins := settings.allowed_origins or (["*"] if keys.required else []):
            app.add_middleware(
                CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"]
            )
        app.openapi = partial(_openapi, app)  # type: ignore[method-assign]

    def _status_routes(self) -> APIRouter:
        router = APIRouter(tags=["server"])

        @router.get("/healthz")
        async def health() -> wire.Health:
            """The process is alive."""
            return wire.Health()

        @router.get("/readyz", response_model=wire.Health)
        async def readiness() -> wire.Health | Response:
            """The kernels are warm, and the server is not draining."""
            if self.warm and not self.registry.draining:
                return wire.Health()
            state = "shutting down" if self.warm else "warming up"
            return refusals.response_for(refusals.UnavailableError(f"The server is {state}."))

        @router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
        async def metrics() -> Response:
            return Response(generate_latest(self._metrics.registry), media_type=CONTENT_TYPE_LATEST)

        @router.get("/", include_in_schema=False)
        async def page() -> Response:
            return FileResponse(_WEB / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})

        return router

    async def _refuse(self, _: Request, error: Exception) -> Response:
        refusal = _translate(error)
        self._metrics.count_error(refusal.code)
        response = refusals.response_for(refusal)
        if isinstance(error, HTTPException):
            response.headers.update(error.headers or {})
        return response


def _make_registry(settings: ServerSettings, keys: Keys, metrics: Metrics) -> Registry:
    cascades = load_cascades(settings.cascades)
    if settings.valkey_url is None:
        return Registry(settings, cascades, metrics)
    from followspot.server.cluster.registry import ClusterRegistry  # A lone process starts sooner without it.

    return ClusterRegistry(
        settings, cascades, metrics, setup=keys.token_for("setup") if keys.required else ""
    )


def _translate(error: Exception) -> FollowspotError:
    match error:
        case FollowspotError():
            return error
        case RequestValidationError():
            found = (f"{found['loc'][-1]}: {found['msg']}" for found in error.errors())
            return refusals.InvalidRequestError("; ".join(found))
        case HTTPException(status_code=405):
            return refusals.MethodNotAllowedError("This path does not take that method. See /docs.")
        case HTTPException():
            return refusals.NotFoundError("There is no such path. See /docs.")
        case ClientDisconnect():
            return refusals.InvalidRequestError("The connection closed before the body's end.")
    return refusals.InternalError()


def _openapi(app: FastAPI) -> dict[str, Any]:
    """FastAPI's document, with the credential and the schemas that it does not see on any route."""
    if app.openapi_schema:
        return app.openapi_schema
    document = FastAPI.openapi(app)
    components = document["components"]
    unrouted: dict[str, Any] = {
        "Command": wire.Command,
        "Reply": wire.Reply,
        "TargetRequest": wire.TargetRequest,
    }
    for name, model in unrouted.items():
        mode: Literal["serialization", "validation"] = "serialization" if name == "Reply" else "validation"
        schema = TypeAdapter(model).json_schema(mode=mode, ref_template="#/components/schemas/{model}")
        components["schemas"] |= schema.pop("$defs") | {name: schema}
    components["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"bearer": []}, {}]
    return document
