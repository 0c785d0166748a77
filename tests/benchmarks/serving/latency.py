"""What one frame, and one start, cost."""

import asyncio
import contextlib
import http.client
import statistics
import time

import cv2
import numpy as np

from tests.benchmarks.serving.clips import FULL_HD, SIZES, VGA, label, one_at_a_time, one_face, streaming
from tests.benchmarks.serving.nanotrack_service import Follower
from tests.benchmarks.serving.racing import cases, each, library, race
from tests.servers import running_server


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
    [nanotrack] = race(clip.first(16), each(Follower(clip.box).process))
    with running_server() as server:
        for case, box in cases(clip).items():
            with _served(server, box) as stream:
                alone, served = race(clip, each(library(box).process), stream)
            print(
                f"  {case}: served {served:.2f} ms, {served / alone:.2f} times the library's {alone:.2f};"
                f" {nanotrack / served:.1f} times as fast as imdecode and NanoTrack's {nanotrack:.1f}"
            )


@contextlib.contextmanager
def _posted(server, box):
    """A function that posts frames to one session, on a kept connection."""
    path = server.create(detect_faces=box is None)
    if box:
        server.http.post(f"{path}/targets", json={"box": box})

    def post(frame):
        connection.request("POST", f"{path}/frames", frame)
        assert b'"result"' in connection.getresponse().read()

    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.http.base_url.port)) as connection:
        yield each(post)


def every_size():
    """Milliseconds a frame with one face, a frame at a time, through each interface."""
    print(f"  {'':28}imdecode  library   stream     REST")
    with running_server() as server:
        for size in SIZES:
            clip = one_face(size)
            for case, box in cases(clip).items():
                with _served(server, box) as stream, _posted(server, box) as post:
                    rivals = each(_decode), each(library(box).process), stream, post
                    times = race(clip.first(16), *rivals, rounds=3)
                print(f"  {f'{label(size)}, {case}':27}" + "".join(f"{ms:9.2f}" for ms in times), flush=True)


def _decode(frame):
    cv2.imdecode(np.frombuffer(frame, np.uint8), cv2.IMREAD_COLOR)


def cpu_a_frame():
    """The server's CPU time for a streamed frame with one face, beside cv2.imdecode alone."""
    with running_server() as server:
        clocks = [time.process_time, server.cpu_seconds]
        clip = one_face(FULL_HD)
        for case, box in cases(clip).items():
            with _served(server, box) as stream:
                decoding, served = race(clip, each(_decode), stream, clocks=clocks)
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
