"""Generated calls and messages, against a real server."""

import json

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from followspot.server.wire import Command, FrameCommand, Reply
from tests.server.talk import ask, box, frame, receive, send

COMMAND, REPLY = TypeAdapter(Command), TypeAdapter(Reply)

anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)
boxes = st.just(box()) | st.fixed_dictionaries(dict.fromkeys(box(), st.floats(-50, 400) | st.floats()))
targets = st.integers(0, 3) | st.integers()
valid_commands = st.one_of(
    st.fixed_dictionaries(
        {"type": st.just(kind)} | fields, optional={"request_id": st.integers(0, 20)} | extra
    )
    for kind, fields, extra in [
        ("frame", {}, {"frame": st.integers(0, 30) | st.just(2**53 - 1), "timestamp": st.floats()}),
        ("add_target", {"box": boxes}, {}),
        ("correct_target", {"target": targets, "box": boxes}, {}),
        ("remove_target", {"target": targets}, {}),
        ("reset", {}, {}),
    ]
)
spoilt_commands = st.builds(
    lambda command, key, value: command | {key: value},
    valid_commands,
    st.sampled_from(["type", "box", "target", "frame", "timestamp", "request_id", "other"]),
    anything,
)
texts = st.one_of(valid_commands, valid_commands, spoilt_commands, anything).map(json.dumps) | st.text(
    max_size=9
)
frames = st.sampled_from([frame(0), frame(1), frame(width=160, height=200), frame()[:900], b""])


def is_frame_command(message):
    try:
        return isinstance(message, str) and isinstance(COMMAND.validate_json(message), FrameCommand)
    except ValueError:
        return False


@settings(max_examples=150, suppress_health_check=[HealthCheck.too_slow])
@given(st.sampled_from(["lossless", "live"]), st.lists(texts | frames, min_size=5, max_size=25))
def test_any_messages_get_one_answer_each_in_order(server, mode, messages):
    path = server.create(mode=mode)
    with server.stream(path, max_queue=None) as socket:
        send(socket, *messages)
        for message in [message for message in messages if not is_frame_command(message)]:
            reply = REPLY.validate_python(receive(socket))
            assert (getattr(reply, "frame", None) is not None) == isinstance(message, bytes)
            assert getattr(reply, "code", None) != "internal_error"
        assert ask(socket, {"type": "reset", "request_id": "last"})["request_id"] == "last"
    server.http.delete(path)


@pytest.fixture(scope="module")
def api(server):
    return schemathesis.openapi.from_url(f"{server.url}/openapi.json")


@settings(max_examples=300, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_no_generated_call_fails_or_strays_from_the_schema(server, api, data):
    mode = data.draw(st.sampled_from(schemathesis.GenerationMode))
    case = data.draw(api.as_strategy(generation_mode=mode))
    path = server.create(detect_faces=False)
    server.http.post(f"{path}/targets", json={"box": box()})
    if "session_id" in (case.path_parameters or {}):  # A made-up id would never get past the 404.
        case.path_parameters["session_id"] = path.rpartition("/")[2]
    checks = schemathesis.checks
    response = case.call_and_validate(checks=[checks.not_a_server_error, checks.response_schema_conformance])
    server.http.delete(path)
    if response.status_code == 201 and "token" in response.json():
        created = f"/v1/sessions/{response.json()['id']}"
        assert server.http.post(f"{created}/frames", content=frame()).status_code == 200
        server.http.delete(created)
