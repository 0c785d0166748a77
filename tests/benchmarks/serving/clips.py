"""Real footage at each frame size, and a plain client to send it with."""

import contextlib
import functools
import itertools
import json
from typing import NamedTuple

import cv2
import numpy as np
from websockets.asyncio.client import connect

from followspot.offline.sequences import find_sequences
from tests.footage import DATA, backdrop, jpeg

SIZES = [(320, 240), (640, 480), (1280, 720), (1920, 1080), (3840, 2160)]
VGA, FULL_HD = SIZES[1], SIZES[3]
_QUALITY = 85
_NOISE = 2  # grey levels. Enlarged footage is smooth, and without a sensor's noise would decode too easily.


class Clip(NamedTuple):
    frames: list[bytes]
    box: dict | None
    """The face in the first frame."""

    def first(self, count):
        return self._replace(frames=self.frames[:count])

    def looped(self, count=None):
        """To and fro, so that the motion has no jump."""
        return itertools.islice(itertools.cycle(self.frames + self.frames[-2:0:-1]), count)


def _clip(folder, start, count, size):
    """Frames scaled to the height, with a still picture at the sides where they are too narrow."""
    [sequence] = find_sequences(DATA / folder)
    width, height = size
    noise = np.random.default_rng(0).normal(0, _NOISE, (height + count, width, 3)).astype(np.int16)
    frames = []
    for index, source in enumerate(itertools.islice(sequence.source.frames(), start, start + count)):
        zoom = height / source.pixels().shape[0]
        picture = cv2.resize(source.pixels(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        frame, left = backdrop(width, height), (width - picture.shape[1]) // 2
        frame[:, left : left + picture.shape[1]] = picture
        frames.append(jpeg(cv2.add(frame, noise[index : index + height], dtype=cv2.CV_8U), _QUALITY))
    return sequence, frames, zoom, left


@functools.cache
def one_face(size):
    start = 250  # where David has walked into the light
    sequence, frames, zoom, left = _clip("faces/David", start, 60, size)
    x, y, width, height = (sequence.boxes[start] * zoom).tolist()
    return Clip(frames, {"x": x + left, "y": y, "width": width, "height": height})


@functools.cache
def several_faces(size):
    return Clip(_clip("crowd", 240, 40, size)[1], None)


@contextlib.asynccontextmanager
async def streaming(server, box=None, **settings):
    """A socket to a new session, which follows `box` alone if one is given."""
    path = server.create(detect_faces=box is None, **settings)
    async with connect(
        f"{server.ws_url}{path}/stream", proxy=None, max_queue=None, close_timeout=1
    ) as socket:
        if box:
            await socket.send(json.dumps({"type": "add_target", "box": box}))
            await socket.recv()
        yield socket


async def one_at_a_time(socket, frames):
    for frame in frames:
        await socket.send(frame)
        answer = await socket.recv()
    return json.loads(answer)


def label(size):
    return "x".join(map(str, size))
