"""The SDKs beside bare WebSocket loops, on one server: python -m tests.benchmarks.sdks

Each way streams the same JPEGs to a new session, in turns. A figure is the median over the rounds.
"""

import argparse
import asyncio
import itertools
import json
import statistics
import subprocess
import time
from collections import namedtuple
from pathlib import Path

from tqdm import tqdm

from followspot_client import AsyncClient, Client
from tests import footage
from tests.servers import running_server

IN_FLIGHT = 16  # the SDKs' default
POSES = 40
# Width, height, targets, and whether faces are looked for.
CASES = {
    "320x240": (320, 240, 1, False),
    "640x480": (640, 480, 1, True),
    "1080p": (1920, 1080, 1, True),
    "4K": (3840, 2160, 1, True),
    "100 targets": (640, 480, 100, False),
}
PAIRS = [
    ("Client", "bare, one at a time"),
    ("Client", "bare, 16 in flight"),
    ("AsyncClient", "bare, 16 in flight"),
    ("JavaScript", "bare Node, 16 in flight"),
    ("Client, arrays", "bare with cv2.imencode"),
    ("Client.process", "bare httpx"),
]

Footage = namedtuple("Footage", "order jpegs arrays")


def bare(server, path, frames, in_flight):
    with server.stream(path, compression=None) as socket:
        waiting = 0
        for frame in frames:
            socket.send(frame)
            if (waiting := waiting + 1) == in_flight:
                assert json.loads(socket.recv())["type"] == "result"
                waiting -= 1
        for _ in range(waiting):
            assert json.loads(socket.recv())["type"] == "result"


def blocking(client, path, frames):
    assert sum(1 for _ in client.get_session(path.rpartition("/")[2]).stream(frames)) == len(frames)


async def asynchronous(client, path, frames):
    session = await client.get_session(path.rpartition("/")[2])
    assert sum([1 async for _ in session.stream(frames)]) == len(frames)


def bare_rest(server, path, frames):
    for frame in frames:
        assert server.http.post(f"{path}/frames", content=frame).json()["type"] == "result"


def sdk_rest(client, path, frames):
    session = client.get_session(path.rpartition("/")[2])
    for frame in frames:
        session.process(frame)


def ask(node, **request):
    print(json.dumps(request), file=node.stdin, flush=True)
    assert node.stdout.readline() == "done\n"


def measure(server, ways, case, node, rounds, seconds):
    """Each way's frames a second, round by round."""
    width, height, targets, detect = case
    scenes = [
        footage.scene(width / 2 + pose, height / 2, width, height, scale=height / 400)
        for pose in range(POSES)
    ]
    jpegs = [footage.jpeg(frame, 85) for frame, _ in scenes]
    # The face, and then patches of the whole picture.
    boxes = [scenes[0][1].model_dump()] + [
        {"x": column * width / 10, "y": row * height / 10, "width": width / 10, "height": height / 10}
        for row, column in itertools.product(range(10), repeat=2)
    ]
    ask(node, jpegs=[jpeg.hex() for jpeg in jpegs])

    def rate(way, count):
        path = server.create(detect_faces=detect)
        for box in boxes[:targets]:
            server.http.post(f"{path}/targets", json={"box": box}).raise_for_status()
        order = [POSES - 1 - abs(index % (2 * POSES - 2) - POSES + 1) for index in range(count)]  # to and fro
        began = time.perf_counter()
        way(path, Footage(order, [jpegs[pose] for pose in order], [scenes[pose][0] for pose in order]))
        elapsed = time.perf_counter() - began
        server.http.delete(path)
        return count / elapsed

    count = max(2 * IN_FLIGHT, round(seconds * rate(next(iter(ways.values())), 2 * IN_FLIGHT)))
    rates = {name: [] for name in ways}
    for _ in tqdm(range(rounds), leave=False, disable=None):
        for name, way in ways.items():
            rates[name].append(rate(way, count))
    return rates


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.6, help="of one way in one round")
    arguments = parser.parse_args()
    script = Path(__file__).with_suffix(".mjs")
    with (
        running_server() as server,
        Client(server.url) as client,
        asyncio.Runner() as runner,
        subprocess.Popen(
            ["node", script, server.url], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as node,
    ):
        async_client = AsyncClient(server.url)
        ways = {
            "bare, 16 in flight": lambda path, clip: bare(server, path, clip.jpegs, IN_FLIGHT),
            "Client": lambda path, clip: blocking(client, path, clip.jpegs),
            "AsyncClient": lambda path, clip: runner.run(asynchronous(async_client, path, clip.jpegs)),
            "bare, one at a time": lambda path, clip: bare(server, path, clip.jpegs, 1),
            "bare Node, 16 in flight": lambda path, clip: ask(
                node, path=path, order=clip.order, bare=IN_FLIGHT
            ),
            "JavaScript": lambda path, clip: ask(node, path=path, order=clip.order),
            "bare with cv2.imencode": lambda path, clip: bare(
                server, path, (footage.jpeg(array, 85) for array in clip.arrays), IN_FLIGHT
            ),
            "Client, arrays": lambda path, clip: blocking(client, path, clip.arrays),
            "bare httpx": lambda path, clip: bare_rest(server, path, clip.jpegs),
            "Client.process": lambda path, clip: sdk_rest(client, path, clip.jpegs),
        }
        for case in arguments.cases:
            rates = measure(server, ways, CASES[case], node, arguments.rounds, arguments.seconds)
            print(case)
            for sdk, plain in PAIRS:
                ratio = statistics.median(
                    ours / theirs for ours, theirs in zip(rates[sdk], rates[plain], strict=True)
                )
                ours, theirs = statistics.median(rates[sdk]), statistics.median(rates[plain])
                print(f"  {sdk:15}{ours:6.0f} fps {ratio:5.0%} of {plain} ({theirs:.0f} fps)", flush=True)
        runner.run(async_client.close())


if __name__ == "__main__":
    main()
