"""The Python SDK's calls, frames and errors. test_streaming.py has the stories of failing connections."""

import asyncio
import inspect
import io
import itertools
import queue
import re
import socket
import sys
import threading

import numpy as np
import PIL.Image
import pytest

import followspot_client
from followspot_client import (
    AccessError,
    AsyncClient,
    AsyncSession,
    Box,
    Client,
    ConflictError,
    FollowspotError,
    Frame,
    InvalidInputError,
    NotFoundError,
    ServerError,
    Session,
    UnavailableError,
)
from followspot_client.errors import error_for
from followspot_client.frames import encode
from tests.clients.tools import KEY, ROOT, output_of, walk
from tests.footage import overlap
from tests.servers import WAIT_SECONDS, free_port, wait_until

FRAMES, JPEGS, BOXES = walk()


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def session(client):
    with client.create_session() as session:
        yield session


def test_the_blocking_classes_have_every_call():
    for blocking, inner in [(Client, AsyncClient), (Session, AsyncSession)]:
        calls = [name for name in vars(inner) if not name.startswith("_")]
        assert {name: list(inspect.signature(getattr(blocking, name)).parameters) for name in calls} == {
            name: list(inspect.signature(getattr(inner, name)).parameters) for name in calls
        }


def test_it_imports_neither_the_tracker_nor_its_heavy_dependencies():
    code = "import sys, followspot_client; print({'followspot', 'numba', 'cv2'} & set(sys.modules))"
    assert output_of(sys.executable, "-c", code) == "set()\n"


def test_every_documented_code_has_a_class():
    table = (ROOT / "docs" / "protocol.md").read_text("utf-8").partition("## Errors")[2]
    codes = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)))
    assert len(codes) > 15
    for code in codes:
        kind = type(error_for(code, ""))
        assert kind is not FollowspotError and kind.__name__ in followspot_client.__all__, code


def test_a_sessions_life(client):
    with client.create_session(tracker="fisher", detect_faces=False) as session:
        assert session.settings.tracker == "fisher"
        assert session.id in [listed.id for listed in client.list_sessions()]
        target = session.add_target(BOXES[0])
        first = session.process(JPEGS[0], 5.0, number=10)
        assert (first.frame, first.timestamp, first.targets[0].id) == (10, 5.0, target)
        assert client.get_session(session.id).info().latest_result == first
        assert session.inspect_target(target).fisher.weights

        with client.restore_session(session.snapshot()) as twin:
            assert twin.process(JPEGS[1]).targets == session.process(JPEGS[1]).targets

        session.correct_target(target, np.array([10, 20, 40, 30]))
        assert session.process(JPEGS[2]).targets[0].box == Box(x=10, y=20, width=40, height=30)
        session.remove_target(target)
        assert session.info().target_count == 0
        session.add_target({"x": 10, "y": 20, "width": 40, "height": 30})
        session.reset()
        assert session.info().target_count == 0
    with pytest.raises(NotFoundError):
        session.info()


def test_the_servers_own_calls(client):
    assert client.is_alive() and client.is_ready()
    assert "followspot_" in client.metrics()
    assert len(client.get_cascade().features) == client.list_cascades()[0].feature_count


def test_sessions_are_listed_across_pages(client):
    sessions = [client.create_session() for _ in range(101)]
    assert {session.id for session in sessions} <= {listed.id for listed in client.list_sessions()}
    for session in sessions:
        session.end()


def test_a_key_opens_all_and_a_token_one_session(keyed_server, monkeypatch):
    monkeypatch.delenv("FOLLOWSPOT_API_KEY", raising=False)
    with Client(keyed_server.url) as stranger, pytest.raises(AccessError):
        stranger.create_session()
    monkeypatch.setenv("FOLLOWSPOT_API_KEY", f"{KEY}\n")
    with Client(keyed_server.url) as owner, owner.create_session() as session:
        assert len(list(session.stream(JPEGS[:2]))) == 2
        with Client(keyed_server.url, api_key=session.token) as guest:
            assert [result.frame for result in guest.get_session(session.id).stream(JPEGS[:1])] == [2]
            with pytest.raises(AccessError):
                guest.list_sessions()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda client, _: client.create_session(tracker="best"), "tracker"),
        (lambda client, _: client.create_session(fps=object()), "not JSON serializable"),
        (lambda client, _: client.restore_session(b"no"), "snapshot"),
        (lambda _, session: session.add_target((1, 2, 3)), "four finite numbers"),
        (lambda _, session: session.add_target((1, 2, 30, float("nan"))), "four finite numbers"),
        (lambda _, session: session.add_target((1, 2, 0, 0)), "at least"),
        (lambda _, session: session.process(np.zeros((9, 9, 3))), "not float64"),
        (lambda _, session: session.process(np.zeros((0, 9), np.uint8)), "shape"),
        (lambda _, session: session.process(np.zeros((1, 70_000), np.uint8)), "shape"),
        (lambda _, session: session.process(PIL.Image.new("RGB", (9, 9))), "not Image"),
        (lambda _, session: session.process("face.jpg"), "not str"),
        (lambda _, session: list(session.stream("video.mp4")), "read_video"),
        (lambda _, session: list(session.stream(JPEGS, in_flight=0)), "in_flight"),
        (lambda *_: Client("localhost:8000"), "http://HOST:PORT"),
        (lambda *_: Client(api_key="clé"), "ASCII"),
    ],
)
def test_bad_input_is_named(client, session, call, cause):
    with pytest.raises(InvalidInputError, match=cause):
        call(client, session)


@pytest.mark.parametrize("session_id", ["", "..", "nobody", "a?b"])
def test_an_id_names_a_session_or_nothing(client, session_id):
    with pytest.raises(NotFoundError):
        client.get_session(session_id)


def test_a_server_that_is_down_is_named_without_its_password():
    address = f"127.0.0.1:{free_port()}"
    with Client(f"http://me:secret@{address}") as client:
        assert not client.is_ready()
        with pytest.raises(UnavailableError) as raised:
            client.create_session()
    assert str(raised.value) == f"Cannot reach http://{address}: the connection was refused."


def test_a_server_that_never_answers_times_out():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        client = Client(f"http://127.0.0.1:{mute.getsockname()[1]}", timeout=0.2)
        with client, pytest.raises(UnavailableError, match=r"within 0\.2 s"):
            client.create_session()


def test_a_call_is_tried_again_only_where_it_cannot_apply_twice(proxy):
    with Client(proxy.url) as client:
        proxy.statuses += [503, 503]
        session = client.create_session()
        proxy.statuses += [502, None, 504]
        assert session.info().next_frame == 0

        proxy.lose_responses = 1
        assert session.process(JPEGS[0], number=0).frame == 0
        proxy.lose_responses = 1
        with pytest.raises(UnavailableError):
            session.add_target((5, 5, 30, 30))
        info = session.info()
        assert (info.next_frame, info.target_count - len(info.latest_result.targets)) == (1, 1)

        for status in (200, 418):
            proxy.statuses.append(status)
            with pytest.raises(ServerError):
                session.info()


@pytest.mark.parametrize(
    "convert",
    [
        lambda bgr: bgr,
        lambda bgr: np.asfortranarray(bgr),
        lambda bgr: bgr[:, ::-1].copy()[:, ::-1],
        lambda bgr: np.dstack([bgr, bgr[..., 0]]),
        lambda bgr: np.frombuffer(bgr.tobytes(), np.uint8).reshape(bgr.shape),
    ],
)
def test_every_layout_of_a_picture_is_sent_with_its_colours(convert):
    sent = np.asarray(PIL.Image.open(io.BytesIO(encode(convert(FRAMES[0]))[0])))
    assert np.abs(sent[..., ::-1].astype(int) - FRAMES[0]).mean() < 5


@pytest.mark.parametrize("grey", [False, True])
def test_arrays_are_tracked_even_from_a_reused_buffer(session, grey):
    def camera():
        buffer = np.empty_like(FRAMES[0])
        for frame in FRAMES:
            buffer[:] = frame
            yield buffer[..., 1] if grey else buffer

    results = list(session.stream(camera()))
    assert min(overlap(result.targets[0].box, BOXES[result.frame]) for result in results[20:]) > 0.5


def test_what_cannot_be_encoded_is_logged_and_the_stream_goes_on(session, caplog):
    frames = [
        Frame(JPEGS[0], np.float32(1)),
        None,
        Frame(JPEGS[1], float("nan")),
        Frame(JPEGS[2], 0),
        Frame(JPEGS[3], 2),
    ]
    pairs = list(session.stream_with_frames(frames))
    assert [(frame, result.frame) for frame, result in pairs] == [(frames[0], 0), (frames[4], 4)]
    assert [re.search(r"frame (\d)", line)[1] for line in caplog.messages] == ["1", "2", "3"]
    assert "NoneType" in caplog.messages[0]


def test_raising_in_on_error_ends_the_stream_and_not_the_session(session):
    def stop(error):
        raise error

    with pytest.raises(InvalidInputError, match="empty"):
        list(session.stream([b"", *JPEGS], on_error=stop))
    assert len(list(session.stream(JPEGS[:3]))) == 3


@pytest.mark.parametrize("in_flight", [1, 5])
def test_no_more_than_in_flight_frames_are_drawn_ahead(session, in_flight):
    drawn = []
    source = (drawn.append(None) or jpeg for jpeg in itertools.cycle(JPEGS))
    for result in itertools.islice(session.stream(source, in_flight=in_flight), 4):
        wait_until(lambda: session.info().next_frame >= result.frame + in_flight)  # noqa: B023
        assert len(drawn) == result.frame + in_flight


def test_a_result_does_not_wait_for_the_next_frame(session):
    source = queue.SimpleQueue()
    source.put(JPEGS[0])
    for result in session.stream(iter(lambda: source.get(timeout=WAIT_SECONDS), None)):
        source.put(JPEGS[0] if result.frame < 3 else None)
    assert result.frame == 3


def test_a_failing_source_gives_its_results_first(session):
    def source():
        yield from JPEGS[:5]
        raise OSError("unplugged")

    seen = []
    with pytest.raises(OSError, match="unplugged"):
        seen.extend(result.frame for result in session.stream(source()))
    assert seen == list(range(5))


def test_targets_can_be_changed_from_the_loop(client):
    with client.create_session(detect_faces=False) as session:
        ids = []
        for result in session.stream(JPEGS[:6], in_flight=1):
            ids.append([target.id for target in result.targets])
            match result.frame:
                case 0 | 1:
                    session.add_target((40 * result.frame, 10, 30, 30))
                case 2:
                    session.remove_target(1)
                    with pytest.raises(NotFoundError):
                        session.correct_target(1, BOXES[0])
                    with pytest.raises(ConflictError):
                        session.process(JPEGS[0])
                case 3:
                    session.reset()
    assert ids == [[], [1], [1, 2], [2], [], []]


def test_breaking_off_frees_the_session_and_leaves_no_thread(server):
    before = set(threading.enumerate())
    with Client(server.url) as client, client.create_session() as session:
        for _ in range(3):
            for _ in session.stream(itertools.cycle(JPEGS), on_error=pytest.fail):
                break
        wait_until(lambda: not session.info().streaming)
        assert session.process(JPEGS[0]).frame >= 3
        forgotten = session.stream(itertools.cycle(JPEGS))
        next(forgotten)
    wait_until(lambda: set(threading.enumerate()) <= before)
    forgotten.close()
    with pytest.raises(FollowspotError, match="closed"):
        session.info()


def test_a_program_that_closes_nothing_still_exits(server):
    code = f"""
import itertools, followspot_client, numpy
session = followspot_client.Client({server.url!r}).create_session()
results = session.stream(itertools.repeat(numpy.zeros((48, 64), "uint8")))
print(next(results).frame)
"""
    assert output_of(sys.executable, "-c", code) == "0\n"


def test_a_live_stream_leaves_out_dropped_frames(client):
    with client.create_session(mode="live") as session:
        numbers = [result.frame for result in session.stream(JPEGS * 5, in_flight=64, on_error=pytest.fail)]
    assert numbers == sorted(set(numbers)) and numbers[-1] == 299


def test_one_async_client_carries_many_streams_and_survives_a_cancelled_one(server):
    async def follow(client, frames):
        async with await client.create_session() as session:
            return [result.targets async for result in session.stream(frames)]

    async def stalled(started):
        yield FRAMES[0]
        started.set()
        await asyncio.Event().wait()

    async def main():
        async with AsyncClient(server.url) as client:
            before = {listed.id for listed in await client.list_sessions()}
            stuck = asyncio.create_task(follow(client, stalled(started := asyncio.Event())))
            await started.wait()
            stuck.cancel()
            runs = await asyncio.gather(*(follow(client, FRAMES[:20]) for _ in range(4)))
            await asyncio.wait([stuck])
            assert {listed.id for listed in await client.list_sessions()} <= before
        assert asyncio.all_tasks() == {asyncio.current_task()}
        return runs

    first, *others = asyncio.run(main())
    assert first[-1] and others == [first] * 3
