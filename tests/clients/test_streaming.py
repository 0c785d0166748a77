"""Each story runs through all three clients, against a real server behind a proxy that fails."""

import asyncio
import json
from pathlib import Path

import pytest

from followspot_client import AsyncClient, Client, FollowspotError
from tests.clients.tools import needs_node, output_of, walk
from tests.servers import running_server

CUP = {"x": 20, "y": 20, "width": 50, "height": 40}


def play_blocking(url, session_id, script, timeout):
    seen = []

    def frames(session):
        for step in script:
            if isinstance(step, bytes):
                yield step
            else:
                session.add_target(step)

    with Client(url, timeout=timeout) as client:
        session = client.get_session(session_id)
        try:
            for result in session.stream(frames(session), on_error=note_in(seen)):
                seen.append(result.model_dump())
        except FollowspotError as error:
            seen.append({"raised": error.code})
    return seen


def play_asyncio(url, session_id, script, timeout):
    seen = []

    async def frames(session):
        for step in script:
            if isinstance(step, bytes):
                yield step
            else:
                await session.add_target(step)

    async def play():
        async with AsyncClient(url, timeout=timeout) as client:
            session = await client.get_session(session_id)
            async for result in session.stream(frames(session), on_error=note_in(seen)):
                seen.append(result.model_dump())

    try:
        asyncio.run(play())
    except FollowspotError as error:
        seen.append({"raised": error.code})
    return seen


def play_node(url, session_id, script, timeout):
    steps = [step.hex() if isinstance(step, bytes) else step for step in script]
    given = json.dumps({"url": url, "id": session_id, "script": steps, "timeout": timeout})
    return json.loads(output_of("node", Path(__file__).with_name("play.mjs"), input=given))


def note_in(seen):
    return lambda error: seen.append({"frame": error.frame, "code": error.code})


def without_timing(answers):
    return [{name: value for name, value in answer.items() if name != "timing_ms"} for answer in answers]


def new_session(server):
    return server.create().rpartition("/")[2]


@pytest.fixture(params=[play_blocking, play_asyncio, pytest.param(play_node, marks=needs_node)])
def play(request):
    def play(url, session_id, script, timeout=30):
        return without_timing(request.param(url, session_id, script, timeout))

    return play


@pytest.fixture(scope="module")
def script():
    """A face is found by itself, and a box is added before frame 30. Its `ack` is the 31st answer."""
    jpegs = walk()[1]
    return [*jpegs[:30], CUP, *jpegs[30:]]


@pytest.fixture(scope="module")
def undisturbed(server, script):
    """What plain REST calls give for the script."""
    path, results = server.create(), []
    for step in script:
        if isinstance(step, bytes):
            results.append(server.http.post(f"{path}/frames", content=step).json())
        else:
            server.http.post(f"{path}/targets", json={"box": step}).raise_for_status()
    assert [[target["id"] for target in results[frame]["targets"]] for frame in (29, 30)] == [[1], [1, 2]]
    return without_timing(results)


def test_a_stream_gives_what_rest_gives(server, play, script, undisturbed):
    assert play(server.url, new_session(server), script) == undisturbed


def test_cuts_lose_no_frame_and_apply_nothing_twice(server, proxy, play, script, undisturbed):
    # A lost answer is counted again when it is sent again, so the 33rd is the command's.
    proxy.faults = dict.fromkeys([1, 12, 33, 34, 65], lambda link: link.cut())
    assert play(proxy.url, new_session(server), script) == undisturbed
    assert proxy.sockets == 6


@pytest.mark.parametrize("code", [1012, 1013])
def test_a_drain_and_a_proxys_refusals_are_sat_out(server, proxy, play, script, undisturbed, code):
    def drain(link):
        proxy.statuses += [503, 502, None, 504]
        link.close_with(code)

    proxy.faults[20] = drain
    assert play(proxy.url, new_session(server), script) == undisturbed
    assert (proxy.sockets, proxy.statuses) == (2, [])


def test_a_session_that_falls_back_to_a_snapshot_is_brought_up_to_date(
    server, proxy, play, script, undisturbed
):
    session_id, restored = new_session(server), {}

    def keep_snapshot(link):
        snapshot = server.http.get(f"/v1/sessions/{session_id}/snapshot").content
        restored.update(server.http.post("/v1/sessions/restore", content=snapshot).json())
        return True

    def kill(link):
        proxy.renamed[session_id] = restored["id"]
        link.cut()

    proxy.faults = {5: keep_snapshot, 40: kill}
    assert play(proxy.url, session_id, script) == undisturbed
    assert restored["next_frame"] < 30  # so the snapshot lacked the box
    assert server.http.get(f"/v1/sessions/{restored['id']}").json()["next_frame"] == 60


def test_a_connection_that_falls_silent_is_replaced(server, proxy, play, script, undisturbed):
    proxy.faults[50] = lambda link: link.fall_silent()
    assert play(proxy.url, new_session(server), script, timeout=2) == undisturbed
    assert not proxy.faults


def test_a_server_that_stays_away_ends_the_stream_after_the_results_so_far(server, proxy, play, undisturbed):
    def vanish(link):
        proxy.statuses += [503] * 1000
        link.close_with(1012)

    proxy.faults[4] = vanish
    seen = play(proxy.url, new_session(server), walk()[1][:4], timeout=1.5)
    assert seen == [*undisturbed[:3], {"raised": "unavailable"}]


@pytest.mark.parametrize(
    ("code", "raised"), [(4401, "unauthorized"), (4404, "unknown_session"), (4409, "replaced")]
)
def test_a_final_close_is_not_fought(server, proxy, play, undisturbed, code, raised):
    proxy.faults[3] = lambda link: link.close_with(code)
    assert play(proxy.url, new_session(server), walk()[1][:3]) == [*undisturbed[:2], {"raised": raised}]
    assert proxy.sockets == 1


def test_a_second_stream_goes_on_where_the_first_ended(server, play, script, undisturbed):
    session_id = new_session(server)
    assert (
        play(server.url, session_id, script[:30]) + play(server.url, session_id, script[30:]) == undisturbed
    )


def test_no_frames_give_no_results(server, play):
    assert play(server.url, new_session(server), []) == []


@pytest.fixture(scope="module")
def strict_server():
    with running_server(max_frame_bytes=100_000) as server:
        yield server


def test_refused_frames_cost_only_themselves(strict_server, play):
    good = walk()[1]
    script = [
        good[0],
        b"",
        good[1],
        good[2][:600],
        bytes(150_000),
        good[3],
        bytes(8_000_000),
        bytes(300_000),
        good[4],
    ]
    seen = play(strict_server.url, new_session(strict_server), script)
    bad, large = "undecodable_frame", "frame_too_large"
    assert [answer.get("code") for answer in seen] == [None, bad, None, bad, large, None, large, large, None]
    assert [answer["frame"] for answer in seen] == list(range(9))
