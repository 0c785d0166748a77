"""Small things that the server's tests say and send."""

import functools
import json

import pytest
from websockets.exceptions import ConnectionClosed

from tests.footage import jpeg, scene
from tests.servers import WAIT_SECONDS


@functools.cache
def shot(step=0, width=320, height=240):
    """A JPEG of a face that drifts to and fro, and its box as JSON."""
    frame, box = scene(width / 2 + abs(step % 40 - 20) - 20, height / 2, width, height, scale=height / 320)
    return jpeg(frame), box.model_dump()


def frame(step=0, **size):
    return shot(step % 40, **size)[0]


def box(step=0, **size):
    return shot(step % 40, **size)[1]


def send(socket, *messages):
    for message in messages:
        socket.send(json.dumps(message) if isinstance(message, dict) else message)


def receive(socket):
    return json.loads(socket.recv(WAIT_SECONDS))


def ask(socket, *messages):
    send(socket, *messages)
    return receive(socket)


def numbered(number, data=None):
    return {"type": "frame", "frame": number}, frame(number) if data is None else data


def add_target(**fields):
    return {"type": "add_target", "box": box()} | fields


def close_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            socket.recv(WAIT_SECONDS)
    return closed.value.rcvd and closed.value.rcvd.code


def refusal(response):
    assert response.json()["message"]
    return response.status_code, response.json()["code"]


def untimed(result):
    return {name: value for name, value in result.items() if name != "timing_ms"}
