"""How the library's cost grows, with no server."""

import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np

from followspot import Session
from tests.benchmarks.serving.clips import FULL_HD, SIZES, VGA, label, one_face
from tests.benchmarks.serving.racing import cases, each, library, race


def threads():
    """Two sessions fed JPEGs: on two threads, over the frames a second that they do on one."""

    def on(pool, box):
        sessions = [each(library(box).process) for _ in range(2)]
        return lambda frames: list(pool.map(lambda session: session(frames), sessions))

    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(2) as two:
        # Rounds last about a second: in much shorter ones, bringing in the idle core is a large part.
        for size, laps in ((SIZES[0], 6), (VGA, 4), (FULL_HD, 1)):
            clip, ratios = one_face(size), []
            for case, box in cases(clip).items():
                serial, parallel = race(clip, on(one, box), on(two, box), laps=laps)
                ratios.append(f"{serial / parallel:.2f} with {case}")
            print(f"  {label(size)}: {', '.join(ratios)}", flush=True)


def _mosaic():
    """Decoded frames that show one small clip 100 times, and sessions on 1, 10 and 100 of its faces."""
    clip, (width, height) = one_face(SIZES[0]), SIZES[0]
    tiles = (cv2.imdecode(np.frombuffer(frame, np.uint8), cv2.IMREAD_COLOR) for frame in clip.frames[:12])
    faces = [
        clip.box | {"x": clip.box["x"] + column * width, "y": clip.box["y"] + row * height}
        for row, column in np.ndindex(10, 10)
    ]
    sessions = {count: library(*faces[:count]) for count in (1, 10, 100)}
    return clip._replace(frames=[np.tile(tile, (10, 10, 1)) for tile in tiles]), sessions


def targets():
    """Tracking time as targets multiply, without decoding."""
    clip, sessions = _mosaic()
    times = _tracking_times(clip, sessions.values())
    for (count, session), ms in zip(sessions.items(), times, strict=True):
        held = sum(target.state == "tracking" for target in session.last_result.targets)
        print(f"  {count} ({held} held): {ms:.2f} ms, {ms / count / times[0]:.2f} times linear")


def boxes():
    """Tracking time for a tiny box, the face and most of the frame, without decoding."""
    for width, height in (SIZES[0], SIZES[-1]):
        clip = one_face((width, height))
        tiny = clip.box | {"width": 12, "height": 12}
        huge = {"x": 0.05 * width, "y": 0.05 * height, "width": 0.9 * width, "height": 0.9 * height}
        given = tiny, clip.box, huge
        times = _tracking_times(clip.first(8), list(map(library, given)))
        figures = (
            f"{box['width']:.0f}x{box['height']:.0f} {ms:.2f} ms"
            for box, ms in zip(given, times, strict=True)
        )
        print(f"  in {width}x{height}: {', '.join(figures)}")


def _tracking_times(clip, sessions):
    """By the sessions' own account of their time."""
    spent = [0.0]

    def track(session, frame):
        spent[0] += session.process(frame).timing_ms.track / 1000

    rivals = [each(partial(track, session)) for session in sessions]
    return race(clip, *rivals, clocks=[lambda: spent[0]] * len(rivals), rounds=3)


def snapshots():
    """A snapshot's size, and the time to write and to restore it."""
    clip, sessions = _mosaic()
    for count, session in sessions.items():
        each(session.process)(clip.frames)
        data = session.snapshot()
        write, restore = (
            min(timeit.repeat(step, timer=time.thread_time, number=1, repeat=3)) * 1000
            for step in (session.snapshot, partial(Session.restore, data))
        )
        print(f"  {count} targets: {len(data) / 1000:.0f} KB, {write:.1f} ms and {restore:.1f} ms")
