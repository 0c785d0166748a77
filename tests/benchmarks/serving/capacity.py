"""How much a server takes, and what it does with more."""

import asyncio
import contextlib
import json
import math
import os
import sys
import time
from collections import deque

import numpy as np

from tests.benchmarks.serving.clips import (
    FULL_HD,
    SIZES,
    VGA,
    label,
    one_at_a_time,
    one_face,
    several_faces,
    streaming,
)
from tests.servers import running_server

_FPS = 30
_TRIAL_SECONDS = 3
_SETTLING_FRAMES = 15
_SLOWEST_PERCENTILE = 0.05  # seconds


async def _paced(socket, frames, rate, start):
    """Send on a timetable. Returns each answer's type, and its seconds since its frame was due."""
    due, answers = deque(), []

    async def send():
        for index, frame in enumerate(frames):
            due.append(start + index / rate)
            await asyncio.sleep(due[-1] - time.perf_counter())
            await socket.send(frame)

    sender = asyncio.create_task(send())
    for _ in frames:
        answer = json.loads(await socket.recv())
        answers.append((answer["type"], time.perf_counter() - due.popleft()))
    await sender
    return answers


def overload():
    """A live stream of 1920x1080 with several faces, sent 1,000 frames a second for 10 s."""
    frames = list(several_faces(FULL_HD).looped(10_000))

    async def run(server):
        async with streaming(server, mode="live") as socket:
            began = time.perf_counter()
            flood = asyncio.create_task(_paced(socket, frames, 1000, began))
            probes = []
            while not flood.done():
                ping = await (await socket.ping())
                probes.append(
                    (ping, (await asyncio.to_thread(server.http.get, "/healthz")).elapsed.total_seconds())
                )
                await asyncio.sleep(0.25)
            return flood.result(), np.max(probes, axis=0) * 1000

    with running_server() as server:
        answers, (ping, health) = asyncio.run(run(server))
    lags = [lag for kind, lag in answers if kind == "result"]
    seconds = len(frames) / 1000 + answers[-1][1]
    print(
        f"  {len(answers)} of {len(frames)} answered ({np.mean(list(map(len, frames))) / 1000:.0f} KB each);"
        f" {len(lags) / seconds:.0f} results a second; at most {max(lags) * 1000:.0f} ms behind;"
        f" slowest ping {ping:.0f} ms, /healthz {health:.0f} ms"
    )


def fairness():
    """A 640x480 stream at 30 fps, beside four 4K streams that send all that they can."""
    small, large = one_face(VGA), several_faces(SIZES[-1])

    async def flood(server):
        async with streaming(server) as socket:
            await one_at_a_time(socket, large.looped(10_000))

    async def run(server):
        floods = [asyncio.create_task(flood(server)) for _ in range(4)]
        await asyncio.sleep(0.5)
        async with streaming(server, small.box) as socket:
            answers = await _paced(socket, list(small.looped(150)), _FPS, time.perf_counter())
        for task in floods:
            task.cancel()
        return [lag * 1000 for _, lag in answers]

    with running_server() as server:
        median, slow = np.percentile(asyncio.run(run(server)), [50, 99])
    print(f"  median {median:.1f} ms, 99th percentile {slow:.1f} ms")


async def _open_all(stack, server, clip, count, box):
    sockets = [await stack.enter_async_context(streaming(server, box)) for _ in range(count)]
    for socket in sockets:
        await one_at_a_time(socket, clip.frames[:1])
    return sockets


def many_sessions():
    """Busy streams of 640x480 with a given box, as their number grows. Each does the same 20 frames."""
    clip = one_face(VGA)

    async def run(server, count):
        """Seconds a frame: on the clock, and of the server's CPU."""
        async with contextlib.AsyncExitStack() as stack:
            sockets = await _open_all(stack, server, clip, count, clip.box)
            began = time.perf_counter(), server.cpu_seconds()
            await asyncio.gather(*(one_at_a_time(socket, clip.frames[1:21]) for socket in sockets))
            return np.subtract((time.perf_counter(), server.cpu_seconds()), began) / (20 * count)

    with running_server() as server:
        costs = {
            count: np.mean([asyncio.run(run(server, count)) for _ in range(min(200 // count, 40))], axis=0)
            for count in (1, 2, 20, 200)
        }
    for count, (seconds, cpu) in costs.items():
        print(
            f"  {count}: {1 / seconds:.0f} frames a second in all;"
            f" {cpu * 1000:.2f} ms of CPU each, {cpu / costs[1][1]:.2f} times linear"
        )


async def _holds(server, clip, count, box):
    """Whether so many streams at 30 fps, evenly out of step, keep the 99th percentile under the bound."""
    frames = list(clip.looped(_SETTLING_FRAMES + _TRIAL_SECONDS * _FPS))
    async with contextlib.AsyncExitStack() as stack:
        sockets = await _open_all(stack, server, clip, count, box)
        start = time.perf_counter()
        streams = [_paced(socket, frames, _FPS, start + n / count / _FPS) for n, socket in enumerate(sockets)]
        answers = await asyncio.gather(*streams)
    lags = [lag for stream in answers for _, lag in stream[_SETTLING_FRAMES:]]
    return np.percentile(lags, 99) < _SLOWEST_PERCENTILE


async def _most_streams(server, clip, box):
    """Start from what a few busy streams' frame rate would allow, and come down."""
    async with contextlib.AsyncExitStack() as stack:
        sockets = await _open_all(stack, server, clip, 2, box)
        frames = list(clip.looped(2 * len(clip.frames) - 2))
        began = time.perf_counter()
        await asyncio.gather(*(one_at_a_time(socket, frames) for socket in sockets))
        count = math.ceil(2 * len(frames) / (time.perf_counter() - began) / _FPS)
    while count and not await _holds(server, clip, count, box):
        count = min(count - 1, int(count * 0.92))
    return count


def streams_a_core():
    """30 fps streams of one face that one core holds, with the 99th percentile under 50 ms."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        print("  This needs a second core, for the clients.")
        return
    pinned = ["taskset", "--cpu-list", str(cores[0]), sys.executable, "-m"]
    os.sched_setaffinity(0, cores[1:])
    with (
        running_server(command=[*pinned, "followspot", "serve"], threads=1) as ours,
        running_server(command=[*pinned, "tests.benchmarks.serving.nanotrack_service"]) as theirs,
    ):
        for size in SIZES:
            clip = one_face(size)
            cases = [(ours, clip.box), (ours, None), (theirs, clip.box)]
            given, detecting, peer = (asyncio.run(_most_streams(server, clip, box)) for server, box in cases)
            print(
                f"  {label(size)}: {given} with a given box, {detecting} detecting; NanoTrack {peer}",
                flush=True,
            )
    os.sched_setaffinity(0, cores)
