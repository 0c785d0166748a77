import base64
import threading

import cv2
import pytest

from followspot import Box, Session
from tests.footage import DATA, needs_data, overlap, scene
from tests.server.talk import (
    add_target,
    ask,
    box,
    close_code,
    frame,
    numbered,
    receive,
    refusal,
    send,
    untimed,
)
from tests.servers import wait_until


@pytest.fixture
def path(server):
    path = server.create(detect_faces=False)
    yield path
    server.http.delete(path)


@pytest.fixture
def socket(server, path):
    with server.stream(path) as socket:
        yield socket


def test_each_message_is_answered_in_order(socket):
    send(socket, add_target(request_id="a"), frame(0), b"junk", "junk", frame(1))
    send(socket, {"type": "remove_target", "target": 1, "request_id": 2}, frame(2))
    answers = [receive(socket) for _ in range(7)]
    assert [(answer["type"], answer.get("frame"), answer.get("request_id")) for answer in answers] == [
        ("ack", None, "a"),
        ("result", 0, None),
        ("error", 1, None),
        ("error", None, None),
        ("result", 2, None),
        ("ack", None, 2),
        ("result", 3, None),
    ]
    assert answers[0]["target"] == 1
    assert answers[-1]["events"] == [{"type": "removed", "target": 1}]


def test_a_frame_command_describes_one_frame(socket):
    first = ask(socket, {"type": "frame", "frame": 10, "timestamp": 5.0}, frame())
    second = ask(socket, frame())
    assert (first["frame"], first["timestamp"]) == (10, 5.0)
    assert (second["frame"], second["timestamp"]) == (11, pytest.approx(5 + 1 / 30))


@pytest.mark.parametrize("mode", ["lossless", "live"])
def test_a_timestamp_may_go_back_only_after_a_reset(server, mode):
    with server.stream(server.create(mode=mode)) as socket:
        ask(socket, {"type": "frame", "timestamp": 5.0}, frame())
        assert ask(socket, {"type": "frame", "timestamp": 4.0}, frame())["code"] == "invalid_timestamp"
        assert ask(socket, frame())["timestamp"] > 5
        assert ask(socket, {"type": "reset"})["type"] == "ack"
        assert ask(socket, frame())["timestamp"] == 0


@pytest.mark.parametrize(
    ("command", "code", "cause"),
    [
        ({"type": "jump"}, "invalid_command", "jump"),
        ({"type": "reset", "hard": True}, "invalid_command", "hard"),
        ({"type": "frame", "frame": -1}, "invalid_command", "frame"),
        ({"type": "add_target"}, "invalid_command", "box"),
        (add_target(box={"x": None}), "invalid_box", "box.x"),
        (add_target(box=box() | {"width": 0}), "invalid_box", "wide"),
        ({"type": "correct_target", "target": 5, "box": box()}, "unknown_target", "5"),
    ],
)
def test_a_bad_command_gets_one_error_with_its_request_id(socket, command, code, cause):
    error = ask(socket, command | {"request_id": "r"})
    assert (error["code"], error["request_id"], error["frame"]) == (code, "r", None)
    assert cause in error["message"]
    assert ask(socket, frame())["frame"] == 0


@pytest.mark.parametrize("prefix", ["", "data:image/jpeg;base64,"])
@pytest.mark.parametrize("width", [320, 1920])
def test_a_frame_sent_as_text_is_told_to_be_binary(socket, prefix, width):
    error = ask(socket, prefix + base64.b64encode(frame(width=width, height=width * 3 // 4)).decode())
    assert "binary message" in error["message"]
    assert ask(socket, frame())["type"] == "result"


def test_formats_can_change_in_mid_stream(socket):
    picture, face = scene(160, 120, 320, 240)
    ask(socket, add_target(box=face.model_dump()))
    for suffix, image in [
        (".jpg", picture),
        (".png", picture),
        (".webp", picture),
        (".png", picture * 257.0),
    ]:
        image = image if image.dtype == "uint8" else image.astype("uint16")
        [target] = ask(socket, cv2.imencode(suffix, image)[1].tobytes())["targets"]
        assert target["state"] == "tracking"
        assert overlap(Box(**target["box"]), face) > 0.7


@pytest.mark.parametrize("data", [b"", b"GIF89a", frame()[:2000], frame()[:100]], ids=len)
def test_a_bad_frame_gets_one_error_and_the_next_one_tracks(socket, data):
    ask(socket, add_target())
    error = ask(socket, data)
    assert (error["code"], error["frame"]) == ("undecodable_frame", 0)
    assert ask(socket, frame())["targets"][0]["state"] == "tracking"


@needs_data
def test_every_odd_jpeg_is_tracked_or_refused_with_its_cause(socket):
    files = [file for file in sorted((DATA / "jpeg").rglob("*")) if file.is_file()]
    answers = [ask(socket, file.read_bytes()) for file in files]
    assert [answer["frame"] for answer in answers] == list(range(len(files)))
    assert {answer.get("code") for answer in answers} - {"frame_too_large"} == {None, "undecodable_frame"}


def test_compression_is_declined(server, path):
    with server.stream(path, compression="deflate") as socket:
        assert "permessage-deflate" in socket.request.headers["Sec-WebSocket-Extensions"]
        assert "Sec-WebSocket-Extensions" not in socket.response.headers


def test_no_such_session_closes_with_4404(server, path, socket):
    server.http.delete(path)
    assert close_code(socket) == 4404
    with server.stream(path) as late:
        assert close_code(late) == 4404


def test_frames_cannot_be_posted_while_a_stream_is_open(server, path, socket):
    assert refusal(server.http.post(f"{path}/frames", content=frame())) == (409, "stream_open")
    assert server.http.post(f"{path}/targets", json={"box": box()}).status_code == 201
    assert ask(socket, frame())["targets"]
    socket.close()
    wait_until(lambda: not server.http.get(path).json()["streaming"])
    assert server.http.post(f"{path}/frames", content=frame()).json()["frame"] == 1


def test_a_new_socket_replaces_the_old_and_gets_the_kept_answers(server, path, socket):
    ack, result = ask(socket, add_target(request_id=1)), ask(socket, *numbered(0))
    with server.stream(path) as successor:
        assert close_code(socket) == 4409
        assert ask(successor, add_target(request_id=1)) == ack
        assert ask(successor, *numbered(0)) == result
        assert [target["id"] for target in ask(successor, *numbered(1))["targets"]] == [1]
        assert server.http.get(path).json()["streaming"]


def test_a_reused_number_or_request_id_with_other_content_is_refused(socket):
    ask(socket, add_target(request_id=1))
    ask(socket, *numbered(0))
    assert ask(socket, {"type": "reset", "request_id": 1})["code"] == "invalid_command"
    assert ask(socket, *numbered(0, frame(1)))["code"] == "invalid_frame_number"
    assert ask(socket, frame())["frame"] == 1


def test_only_the_last_64_answers_are_kept(socket):
    answers = [ask(socket, *numbered(number)) for number in range(65)]
    assert ask(socket, *numbered(0))["code"] == "invalid_frame_number"
    assert ask(socket, *numbered(1)) == answers[1]


def test_cuts_in_mid_stream_change_no_result(server):
    path, session, answers = server.create(), Session(), []
    while len(answers) < 30:
        with server.stream(path, max_queue=None) as socket:
            for number in range(len(answers), len(answers) + 12):
                send(socket, *numbered(number))
            answers += [receive(socket) for _ in range(5)]
    expected = [session.process(frame(step)).model_dump(mode="json") for step in range(30)]
    assert list(map(untimed, answers)) == list(map(untimed, expected))


def test_a_clip_gives_the_same_results_beside_eight_other_sessions(server):
    def play(results, key, **size):
        with server.stream(server.create()) as socket:
            results[key] = [untimed(ask(socket, frame(step, **size))) for step in range(20)]

    results = {}
    play(results, "alone")
    others = [{"width": 200 + 80 * index, "height": 150 + 60 * index} for index in range(8)]
    threads = [
        threading.Thread(target=play, args=(results, i), kwargs=s) for i, s in enumerate([{}, *others])
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 10
    assert results[0] == results["alone"]
