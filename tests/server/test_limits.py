import json
import socket as sockets
import struct
import threading
from contextlib import suppress

import pytest
from websockets.exceptions import ConnectionClosed

from tests.server.talk import add_target, ask, box, close_code, frame, refusal
from tests.servers import WAIT_SECONDS, running_server, wait_until

LIMITS = {"max_frame_bytes": 100_000, "max_pixels": 500_000, "max_targets": 2, "max_sessions": 3}
ORIGIN = "http://localhost:5173"


@pytest.fixture(scope="module")
def strict_server():
    with running_server(
        max_snapshot_bytes=1000, client_timeout_seconds=2, allowed_origins=[ORIGIN], **LIMITS
    ) as server:
        yield server


@pytest.fixture
def strict(strict_server):
    yield strict_server
    for session in strict_server.http.get("/v1/sessions").json()["sessions"]:
        strict_server.http.delete(f"/v1/sessions/{session['id']}")


def test_a_frame_over_the_size_limit_is_an_error_and_one_far_over_closes_the_socket(strict):
    path = strict.create()
    with strict.stream(path) as socket:
        error = ask(socket, frame().ljust(100_001))
        assert (error["code"], error["frame"]) == ("frame_too_large", 0)
        assert "100000 bytes" in error["message"]
        assert ask(socket, frame().ljust(100_000))["type"] == "result"
        with suppress(ConnectionClosed):
            socket.send(bytes(200_001))
        assert close_code(socket) == 1009
    with strict.stream(path) as socket:
        assert ask(socket, frame())["frame"] == 2


@pytest.mark.parametrize("unanswered", [0, 2])
def test_a_message_far_over_the_limit_still_gets_its_close_code(strict, unanswered):
    with strict.stream(strict.create()) as socket:
        for _ in range(unanswered):
            socket.send(frame())
        socket.send(bytes(30_000_000))
        assert close_code(socket) == 1009


def test_a_body_is_refused_by_its_stated_length_before_it_is_sent(strict):
    head = f"POST {strict.create()}/frames HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2**40}\r\n\r\n"
    with sockets.create_connection(("127.0.0.1", strict.http.base_url.port), WAIT_SECONDS) as connection:
        connection.sendall(head.encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_body_of_unstated_length_is_refused_too(strict):
    response = strict.http.post(f"{strict.create()}/frames", content=(bytes(50_000) for _ in range(3)))
    assert refusal(response) == (413, "frame_too_large")
    assert refusal(strict.http.post("/v1/sessions/restore", content=bytes(1001))) == (413, "limit_exceeded")


def test_a_header_that_claims_huge_dimensions_is_refused(strict):
    size = frame().index(b"\xff\xc0") + 5
    huge = frame()[:size] + struct.pack(">HH", 60_000, 60_000) + frame()[size + 4 :]
    with strict.stream(strict.create()) as socket:
        error = ask(socket, huge)
        assert error["code"] == "frame_too_large"
        assert "500000 pixels" in error["message"]
        assert ask(socket, frame())["type"] == "result"


def test_8k_fits_the_default_limits(server):
    response = server.http.post(
        f"{server.create(detect_faces=False)}/frames", content=frame(width=7680, height=4320)
    )
    assert response.json()["width"] == 7680


def test_targets_are_limited(strict):
    path = strict.create()
    responses = [strict.http.post(f"{path}/targets", json={"box": box()}) for _ in range(3)]
    assert refusal(responses[-1]) == (409, "too_many_targets")
    assert strict.metric("followspot_targets") == 2


def test_sessions_are_limited_even_when_they_are_asked_for_at_once(strict):
    statuses = []
    threads = [
        threading.Thread(target=lambda: statuses.append(strict.http.post("/v1/sessions").status_code))
        for _ in range(8)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(statuses) == [201] * 3 + [429] * 5
    assert "3 sessions" in strict.http.post("/v1/sessions").json()["message"]


def test_a_listed_origin_is_served(strict):
    response = strict.http.post("/v1/sessions", headers={"Origin": ORIGIN})
    assert (response.status_code, response.headers["Access-Control-Allow-Origin"]) == (201, ORIGIN)


def open_by_hand(server, path):
    """A socket that nothing reads, and that so answers no ping."""
    connection = sockets.socket()
    connection.setsockopt(sockets.SOL_SOCKET, sockets.SO_RCVBUF, 4096)
    connection.settimeout(WAIT_SECONDS)
    connection.connect(("127.0.0.1", server.http.base_url.port))
    connection.sendall(
        f"GET {path}/stream HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
        f"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode()
    )
    assert connection.recv(12) == b"HTTP/1.1 101"
    return connection


def test_a_client_that_never_reads_is_cut_off_and_its_session_waits(strict):
    path = strict.create()
    memory = strict.metric("process_resident_memory_bytes")
    command = json.dumps({"type": "x" * 1000}).encode()  # Its error quotes the type, so buffers fill soon.
    message = b"\x81\xfe" + struct.pack(">HI", len(command), 0) + command
    with open_by_hand(strict, path) as connection, pytest.raises(ConnectionError):
        for _ in range(100_000):
            connection.sendall(message)
    assert strict.metric("process_resident_memory_bytes") < memory + 20e6
    wait_until(lambda: not strict.http.get(path).json()["streaming"])
    assert strict.http.post(f"{path}/frames", content=frame()).status_code == 200


def test_a_client_that_vanishes_is_cut_off(strict):
    path = strict.create()
    with open_by_hand(strict, path):
        assert strict.metric("followspot_streams") == 1
        wait_until(lambda: not strict.http.get(path).json()["streaming"])


def test_abandoned_sessions_expire_but_one_with_an_open_stream_stays():
    with running_server(idle_seconds=1.5) as server, server.stream(path := server.create()) as socket:
        ask(socket, add_target())
        abandoned = [server.create() for _ in range(50)]
        wait_until(lambda: server.metric("followspot_sessions") == 1)
        assert refusal(server.http.get(abandoned[-1])) == (404, "unknown_session")
        assert ask(socket, frame())["targets"]
        socket.close()
        wait_until(lambda: server.metric("followspot_sessions") == 0)
        assert refusal(server.http.get(path)) == (404, "unknown_session")
