"""What one frame, and one start, cost. Rivals take turns in short rounds, and the median round counts."""

import asyncio
import contextlib
import http.client
import statistics
import time

import cv2
import numpy as np
import psutil

from followspot import Box, Session, SessionConfig
from tests.benchmarks.serving.clips import FULL_HD, VGA, label, one_at_a_time, one_face, streaming
from tests.benchmarks.serving.nanotrack_service import Follower
from tests.servers import running_server

_ROUNDS = 7


def _cases(clip):
    return {"a given box": clip.box, "detection on": None}


def _library(box):
    session = Session(SessionConfig(detect_faces=box is None))
    if box:
        session.add_target(Box(**box))
    return session


def _each(process):
    return lambda frames: [process(frame) for frame in frames]


def _race(clip, *rivals, clocks=None):
    """Each rival's milliseconds a frame."""
    frames = list(clip.looped(2 * len(clip.frames) - 2))
    rounds = [[] for _ in rivals]
    for _ in range(_ROUNDS):
        for rival, times, clock in zip(
            rivals, rounds, clocks or [time.perf_counter] * len(rivals), strict=True
        ):
            began = clock()
            rival(frames)
            times.append((clock() - began) * 1000 / len(frames))
    return [statistics.median(times) for times in rounds]


@contextlib.contextmanager
def _served(server, box):
    """A function that streams frames, one at a time, to one session."""
    with asyncio.Runner() as runner:
        opening = streaming(server, box)
        socket = runner.run(opening.__aenter__())
        yield lambda frames: runner.run(one_at_a_time(socket, frames))
        runner.run(opening.__aexit__(None, None, None))


def one_stream():
    """One 640x480 stream, a frame at a time."""
    clip = one_face(VGA)
    [nanotrack] = _race(clip._replace(frames=clip.frames[:16]), _each(Follower(clip.box).process))
    with running_server() as server:
        for case, box in _cases(clip).items():
            with _served(server, box) as stream:
                library, served = _race(clip, _each(_library(box).process), stream)
            print(
                f"  {case}: served {served:.2f} ms, {served / library:.2f} times the library's {library:.2f};"
                f" {nanotrack / served:.1f} times as fast as imdecode and NanoTrack's {nanotrack:.1f}"
            )


def rest_frames():
    """Frames posted one at a time on a kept connection, with a given box."""
    with running_server() as server:
        connection = http.client.HTTPConnection("127.0.0.1", server.http.base_url.port)
        for size in (VGA, FULL_HD):
            clip, path = one_face(size), server.create(detect_faces=False)
            server.http.post(f"{path}/targets", json={"box": clip.box})

            def post(frame, path=path):
                connection.request("POST", f"{path}/frames", frame)
                assert b'"result"' in connection.getresponse().read()

            library, served = _race(clip, _each(_library(clip.box).process), _each(post))
            print(
                f"  {label(size)}: {served:.2f} ms, {served / library:.2f} times the library's {library:.2f}"
            )


def cpu_a_frame():
    """The server's CPU time for a streamed frame with one face, beside cv2.imdecode alone."""

    def decode(frame):
        cv2.imdecode(np.frombuffer(frame, np.uint8), cv2.IMREAD_COLOR)

    with running_server() as server:
        process = psutil.Process(server.process.pid)
        clocks = [time.process_time, lambda: sum(process.cpu_times()[:2])]
        clip = one_face(FULL_HD)
        for case, box in _cases(clip).items():
            with _served(server, box) as stream:
                decoding, served = _race(clip, _each(decode), stream, clocks=clocks)
            print(
                f"  1080p, {case}: {served:.2f} ms, {served / decoding:.2f} times imdecode's {decoding:.2f}"
            )


def start_up():
    """From the command to ready, with the kernels cached; and the first frames after that."""
    clip, seconds, slowest = one_face(VGA), [], []
    for _ in range(3):
        began = time.perf_counter()
        with running_server() as server:
            seconds.append(time.perf_counter() - began)
            path = server.create()
            posts = [server.http.post(f"{path}/frames", content=frame) for frame in clip.frames]
            slowest.append(max(post.elapsed.total_seconds() for post in posts) * 1000)
    print(f"  ready in {statistics.median(seconds):.2f} s; slowest frame {statistics.median(slowest):.0f} ms")
