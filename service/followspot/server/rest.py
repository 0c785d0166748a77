"""The calls on sessions.

Bodies are read here and not by FastAPI: each has its own size limit, and JSON is taken whatever its
Content-Type says, so that a bare `curl -d` works.
"""

from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Query, Request, Response, WebSocket
from pydantic import BaseModel, ValidationError

from followspot.errors import FollowspotError, InvalidSettingsError, LimitError
from followspot.server import wire
from followspot.server.access import Keys
from followspot.server.messages import MAX_JSON_BYTES, Picture, refusal_for
from followspot.server.refusals import InvalidRequestError
from followspot.server.registry import Call, Registry
from followspot.server.stream import serve_stream
from followspot.session.config import SessionConfig
from followspot.session.results import Result, TargetModel

_JSON = "application/json"
_OPAQUE = "application/octet-stream"
_BINARY = {"schema": {"type": "string", "format": "binary"}}

_Model = TypeVar("_Model", bound=BaseModel)


class _FrameQuery(BaseModel):
    frame: wire.Number | None = None
    timestamp: float | None = None


def session_routes(registry: Registry, keys: Keys) -> APIRouter:
    router = APIRouter(prefix="/v1/sessions", tags=["sessions"])
    settings = registry.settings

    async def create(source: SessionConfig | bytes) -> wire.CreatedSession:
        info = await registry.create(source)
        return wire.CreatedSession(**dict(info), token=keys.token_for(info.id))

    async def change(session_id: str, change: wire.Change, status: int) -> Response:
        body = await registry.call(session_id, Call(action="change", change=change))
        return Response(status_code=204) if status == 204 else Response(body, status, media_type=_JSON)

    # Routes are tried in order, so the busiest is first. It reads its own parameters, because FastAPI's
    # reading of them is a third of the event loop's work for a frame.
    @router.post(
        "/{session_id}/frames",
        response_model=Result,
        openapi_extra=_binary_body("image/jpeg", "image/png", "image/webp") | _frame_parameters(),
    )
    async def post_frame(request: Request) -> Response:
        """Track one frame. With a `frame` number, the call is safe to repeat."""
        try:
            query = _FrameQuery.model_validate(dict(request.query_params))
        except ValidationError as error:
            raise refusal_for(error, InvalidRequestError) from None
        data = await _read(request, settings.max_frame_bytes)
        picture = Picture.of(data or b"", query.frame, query.timestamp)
        if data is None:
            picture.size = settings.max_frame_bytes + 1
        answer = await registry.post_frame(request.path_params["session_id"], picture)
        return Response(answer.text, answer.status, media_type=_JSON)

    @router.post("", status_code=201, openapi_extra=_json_body(SessionConfig, required=False))
    async def create_session(request: Request) -> wire.CreatedSession:
        return await create(await _parse(request, SessionConfig, InvalidSettingsError))

    @router.get("")
    async def list_sessions(
        after: str = "", limit: Annotated[int, Query(ge=1, le=1000)] = 100
    ) -> wire.SessionPage:
        return await registry.page(after, limit)

    @router.post("/restore", status_code=201, openapi_extra=_binary_body(_OPAQUE))
    async def restore_session(request: Request) -> wire.CreatedSession:
        """Make a new session that goes on from a snapshot."""
        return await create(await _read_whole(request, settings.max_snapshot_bytes))

    @router.get("/{session_id}", response_model=wire.SessionInfo)
    async def read_session(session_id: str) -> Response:
        return Response(await registry.call(session_id, Call(action="read")), media_type=_JSON)

    @router.delete("/{session_id}", status_code=204)
    async def end_session(session_id: str) -> None:
        await registry.call(session_id, Call(action="end"))

    @router.get(
        "/{session_id}/snapshot", response_class=Response, responses={200: {"content": {_OPAQUE: _BINARY}}}
    )
    async def read_snapshot(session_id: str) -> Response:
        """The session's whole state. It holds templates of the targets: keep it as you would a photo."""
        snapshot = await registry.call(session_id, Call(action="snapshot"))
        return Response(snapshot, headers={"Cache-Control": "no-store"}, media_type=_OPAQUE)

    @router.post(
        "/{session_id}/targets",
        status_code=201,
        response_model=wire.TargetId,
        openapi_extra=_json_body(wire.TargetRequest),
    )
    async def add_target(session_id: str, request: Request) -> Response:
        """Follow what is in a box on the next frame."""
        box = (await _parse(request, wire.TargetRequest, InvalidRequestError)).box
        return await change(session_id, wire.AddTargetCommand(type="add_target", box=box), 201)

    @router.put(
        "/{session_id}/targets/{target}",
        response_model=wire.TargetId,
        openapi_extra=_json_body(wire.TargetRequest),
    )
    async def correct_target(session_id: str, target: int, request: Request) -> Response:
        """Keep the id, and restart the target's models from a box on the next frame."""
        box = (await _parse(request, wire.TargetRequest, InvalidRequestError)).box
        command = wire.CorrectTargetCommand(type="correct_target", target=target, box=box)
        return await change(session_id, command, 200)

    @router.delete("/{session_id}/targets/{target}", status_code=204)
    async def remove_target(session_id: str, target: int) -> Response:
        return await change(session_id, wire.RemoveTargetCommand(type="remove_target", target=target), 204)

    @router.get("/{session_id}/targets/{target}", response_model=TargetModel)
    async def inspect_target(session_id: str, target: int) -> Response:
        """What the target's tracker has learnt."""
        return Response(
            await registry.call(session_id, Call(action="inspect", target=target)), media_type=_JSON
        )

    @router.websocket("/{session_id}/stream")
    async def stream(socket: WebSocket, session_id: str) -> None:
        await serve_stream(socket, session_id, registry)

    return router


async def _read(request: Request, limit: int) -> bytes | None:
    """The body, or None as soon as it is known to be over the limit."""
    if int(request.headers.get("content-length", 0)) > limit:
        return None
    chunks, size = [], 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > limit:
            return None
        chunks.append(chunk)
    return b"".join(chunks)


async def _read_whole(request: Request, limit: int) -> bytes:
    body = await _read(request, limit)
    if body is None:
        raise LimitError(f"The body is over the limit of {limit} bytes.")
    return body


async def _parse(request: Request, model: type[_Model], refusal: type[FollowspotError]) -> _Model:
    body = await _read_whole(request, MAX_JSON_BYTES)
    try:
        return model.model_validate_json(body.removeprefix(b"\xef\xbb\xbf") or b"{}")
    except ValidationError as error:
        raise refusal_for(error, refusal) from None


def _frame_parameters() -> dict[str, Any]:
    session = {"name": "session_id", "in": "path", "required": True, "schema": {"type": "string"}}
    fields = _FrameQuery.model_json_schema()["properties"]
    return {
        "parameters": [session, *({"name": name, "in": "query", "schema": fields[name]} for name in fields)]
    }


def _json_body(model: type[BaseModel], required: bool = True) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"required": required, "content": {_JSON: {"schema": schema}}}}


def _binary_body(*media_types: str) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": dict.fromkeys(media_types, _BINARY)}}
