"""More frames than the server can take. The serving benchmark times these; here only the answers count."""

import asyncio
import threading
import time
from contextlib import contextmanager, suppress

from websockets.exceptions import ConnectionClosed

from followspot.server.workers import Lane, Workers
from tests.server.talk import ask, frame, receive, send
from tests.servers import WAIT_SECONDS

LARGE = {"width": 1920, "height": 1080}


@contextmanager
def flooding(server, mode):
    """A stream that sends large frames without pause. Yields it, and the count of frames sent so far."""
    with server.stream(server.create(mode=mode), max_queue=None) as socket:
        sent, stop = [0], threading.Event()

        def flood():
            with suppress(ConnectionClosed):
                while not stop.is_set() and sent[0] < 5000:
                    socket.send(frame(**LARGE))
                    sent[0] += 1

        thread = threading.Thread(target=flood)
        thread.start()
        try:
            yield socket, sent
        finally:
            stop.set()
            thread.join()


def test_a_live_stream_answers_every_frame_and_tracks_the_last(server):
    drops = server.metric("followspot_dropped_frames_total")
    with server.stream(server.create(mode="live"), max_queue=None) as socket:
        send(socket, *[frame(**LARGE)] * 200)
        answers = [receive(socket) for _ in range(200)]
    assert [answer["frame"] for answer in answers] == list(range(200))
    kinds = [answer["type"] for answer in answers]
    assert (set(kinds), kinds[-1]) == ({"result", "dropped"}, "result")
    assert server.metric("followspot_dropped_frames_total") - drops == kinds.count("dropped")


def test_a_live_streams_clock_is_arrival_time(server):
    with server.stream(server.create(mode="live", fps=10_000)) as socket:
        ask(socket, frame())
        time.sleep(0.1)
        assert ask(socket, frame())["timestamp"] >= 0.1


def test_a_lossless_stream_holds_its_sender_back(server):
    with flooding(server, "lossless") as (socket, sent):
        answers = [receive(socket) for _ in range(100)]
        ahead = sent[0] - server.http.get(socket.request.path.removesuffix("/stream")).json()["next_frame"]
    assert [(answer["type"], answer["frame"]) for answer in answers] == [("result", n) for n in range(100)]
    assert ahead * len(frame(**LARGE)) < 64e6  # What the system's socket buffers hold, at most.


def test_under_overload_pings_health_and_other_sessions_are_answered(server):
    with flooding(server, "live") as (live, _), flooding(server, "lossless"), flooding(server, "lossless"):
        assert live.ping().wait(WAIT_SECONDS)
        assert server.http.get("/healthz").status_code == 200
        with server.stream(server.create()) as socket:
            assert [ask(socket, frame(step))["frame"] for step in range(20)] == list(range(20))


def test_slow_sessions_cannot_take_every_thread():
    release = threading.Event()

    def burn():
        began = time.thread_time()
        while time.thread_time() - began < 0.02:
            pass

    async def scenario():
        workers = Workers(threads=1)
        slow, quick = Lane(workers), Lane(workers)
        await slow.run(burn)
        stuck = slow.run(lambda: release.wait(WAIT_SECONDS))
        await quick.run(release.set)
        return await stuck

    assert asyncio.run(scenario())
