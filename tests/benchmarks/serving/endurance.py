"""Memory and time over many sessions and many frames, and streams through a cluster's upheavals."""

import asyncio
import json
import time

import numpy as np
import psutil

from tests.benchmarks.serving.clips import FULL_HD, SIZES, label, one_at_a_time, one_face, streaming
from tests.deployment import upheaval
from tests.footage import backdrop, jpeg
from tests.servers import running_server, wait_until

_SESSIONS = 1000


def _megabytes(server):
    return psutil.Process(server.process.pid).memory_info().rss / 1e6


async def _abandon(server, clip, sessions, frames):
    """Sessions that each detect faces and hold one target."""
    for _ in range(sessions):
        async with streaming(server) as socket:
            await socket.send(json.dumps({"type": "add_target", "box": clip.box}))
            await socket.recv()
            await one_at_a_time(socket, clip.looped(frames))


def memory():
    """The server's resident memory for each further session with one target."""
    # 70 frames fill the store of kept answers.
    for size, sessions, frames in [(SIZES[0], _SESSIONS, 8), (SIZES[0], 100, 70), (FULL_HD, 100, 8)]:
        clip = one_face(size)
        with running_server() as server:
            asyncio.run(_abandon(server, clip, 5, frames))
            before = _megabytes(server)
            asyncio.run(_abandon(server, clip, sessions, frames))
            each = (_megabytes(server) - before) / sessions
        print(
            f"  {label(size)}, {sessions} sessions of {frames} frames: {each:.2f} MB, on top of {before:.0f}"
        )


def soak():
    """100,000 frames of 320x240 in which a face comes and goes; then 1,000 abandoned sessions, twice."""
    clip = one_face(SIZES[0])
    lap = [*clip.looped(160), *[jpeg(backdrop(*SIZES[0]))] * 90]

    async def stream(server):
        tenths, last_id = [], 0
        async with streaming(server, forget_seconds=1) as socket:
            for _ in range(10):
                laps = []
                for _ in range(10_000 // len(lap)):
                    began = time.perf_counter()
                    targets = (await one_at_a_time(socket, lap[:160]))["targets"]
                    await one_at_a_time(socket, lap[160:])
                    laps.append((time.perf_counter() - began) * 1000 / len(lap))
                    last_id = max([last_id, *(target["id"] for target in targets)])
                tenths.append((np.median(laps), _megabytes(server)))
        return tenths, last_id

    with running_server(idle_seconds=20) as server:
        tenths, last_id = asyncio.run(stream(server))
        (first_time, first_memory), (last_time, last_memory) = tenths[0], tenths[-1]
        print(
            f"  first tenth {first_time:.2f} ms a frame and {first_memory:.0f} MB;"
            f" last tenth {last_time:.2f} ms and {last_memory:.0f} MB; {last_id} targets came and went"
        )
        for _ in range(2):
            asyncio.run(_abandon(server, clip, _SESSIONS, 1))
            peak = _megabytes(server)
            wait_until(lambda: server.metric("followspot_sessions") == 0)
            print(
                f"  abandoned sessions: {peak:.0f} MB, and {_megabytes(server):.0f} MB once all had expired"
            )


def replicas():
    """Three replicas and 30 SDK streams at 5 fps: the longest wait between two results of a stream."""
    story = upheaval.play()
    for step in story.steps:
        print(f"  {step.name}: {step.longest_silence:.2f} s; sessions on each replica {step.sessions_held}")
    print(f"  statuses of REST calls meanwhile: {dict(story.statuses)}")
