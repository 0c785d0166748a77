"""Two replicas, called directly, so that each test picks which one gets a call."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from followspot import Session
from tests.deployment.stack import needs, running_stack
from tests.server.talk import add_target, ask, box, close_code, frame, numbered, refusal, send, untimed
from tests.servers import Server, free_port, wait_until

pytestmark = needs("valkey-server")


@pytest.fixture(scope="module")
def stack():
    with running_stack() as stack:
        stack.add_replicas(2)
        yield stack


@pytest.fixture
def pair(stack):
    return list(stack.running().values())


def undisturbed(count):
    session = Session()
    return [untimed(session.process(frame(step)).model_dump(mode="json")) for step in range(count)]


def test_any_replica_answers_any_call_on_a_streaming_session(pair):
    owner, other = pair
    path = other.create(detect_faces=False)
    with owner.stream(path) as socket:
        assert other.http.post(f"{path}/targets", json={"box": box()}).json() == {"id": 1}
        result = ask(socket, frame())
        assert other.http.get(path).json()["latest_result"] == result
        assert other.http.get(f"{path}/targets/1").json() == owner.http.get(f"{path}/targets/1").json()
        assert Session.restore(other.http.get(f"{path}/snapshot").content).next_frame == 1
        assert path.rpartition("/")[2] in other.http.get("/v1/sessions").text

        assert refusal(other.http.delete(f"{path}/targets/7")) == (404, "unknown_target")
        not_finite = json.dumps({"box": box() | {"x": float("nan")}})
        assert refusal(other.http.post(f"{path}/targets", content=not_finite)) == (422, "invalid_box")
        assert refusal(other.http.post(f"{path}/frames", content=frame())) == (409, "stream_open")

        assert other.http.delete(path).status_code == 204
        assert close_code(socket) == 4404
    for replica in pair:
        assert refusal(replica.http.get(path)) == (404, "unknown_session")
        assert path.rpartition("/")[2] not in replica.http.get("/v1/sessions").text


def test_a_token_from_one_replica_opens_its_session_on_another(pair):
    created = pair[0].http.post("/v1/sessions").json()
    bearer = {"Authorization": f"Bearer {created['token']}"}
    assert pair[1].http.get(f"/v1/sessions/{created['id']}", headers=bearer).status_code == 200


def test_frames_posted_to_each_in_turn_give_undisturbed_results(pair):
    path = pair[0].create()
    results = [pair[step % 2].http.post(f"{path}/frames", content=frame(step)).json() for step in range(20)]
    assert list(map(untimed, results)) == undisturbed(20)


def test_frames_posted_to_both_at_once_are_each_tracked_once(pair):
    path = pair[0].create()
    with ThreadPoolExecutor(4) as pool:
        responses = pool.map(lambda n: pair[n % 2].http.post(f"{path}/frames", content=frame()), range(24))
        assert sorted(response.json()["frame"] for response in responses) == list(range(24))


def test_a_socket_elsewhere_replaces_the_old_one_and_gets_the_kept_answers(pair):
    path = pair[0].create()
    with pair[0].stream(path) as old:
        ack, result = ask(old, add_target(request_id="a")), ask(old, *numbered(0))
        with pair[1].stream(path) as new:
            assert close_code(old) == 4409
            assert (ask(new, add_target(request_id="a")), ask(new, *numbered(0))) == (ack, result)


def test_a_replica_that_stalls_past_its_lease_loses_the_session_and_answers_no_more(pair):
    stalled, other = pair
    path, ended = stalled.create(detect_faces=False), stalled.create()
    with stalled.stream(path) as old:
        ask(old, add_target())
        ask(old, *numbered(0))
        stalled.process.send_signal(signal.SIGSTOP)
        try:
            with other.stream(path) as new:
                assert ask(new, add_target())["target"] == 2
            assert other.http.delete(ended).status_code == 204
            send(old, *numbered(1))
        finally:
            stalled.process.send_signal(signal.SIGCONT)
        with pytest.raises(Exception, match="1013"):
            old.recv(60)
    assert stalled.http.get(path).json()["target_count"] == 2
    assert refusal(stalled.http.get(ended)) == (404, "unknown_session")


def test_streams_go_on_while_valkey_is_away_and_owners_write_their_sessions_again(stack, pair):
    owner, other = pair
    streaming, idle = owner.create(), owner.create()
    with owner.stream(streaming) as socket:
        results = [ask(socket, frame(step)) for step in range(5)]
        stack.valkey.stop()
        try:
            results += [ask(socket, frame(step)) for step in range(5, 15)]
        finally:
            stack.valkey.start()
        assert other.http.get(idle).status_code == 200
        with other.stream(streaming) as moved:
            results += [ask(moved, frame(step)) for step in range(15, 20)]
    assert list(map(untimed, results)) == undisturbed(20)
    assert refusal(other.http.get("/v1/sessions/none")) == (404, "unknown_session")


def test_everything_in_valkey_expires_and_nothing_is_on_disk(stack, pair):
    pair[0].create()
    client = stack.valkey.client
    assert [key for key in client.scan_iter() if client.pttl(key) == -1] == [b"followspot:sessions"]
    stack.valkey.stop()
    stack.valkey.start()
    assert list(Path(stack.valkey.folder).iterdir()) == []
    wait_until(lambda: client.exists("followspot:setup"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"api_key": "another"}, "another API key"),
        ({"valkey_url": "localhost"}, "must look like"),
        ({"valkey_url": "redis://:SECRET@127.0.0.1:PORT"}, "Valkey cannot be used"),
    ],
)
def test_a_set_up_that_cannot_work_is_refused_at_start(stack, change, cause):
    change = {name: value.replace("PORT", str(free_port())) for name, value in change.items()}
    replica = Server(**stack.settings | {"port": 0} | change)
    try:
        assert replica.process.wait(60) == 1
    finally:
        replica.stop()
    [line] = replica.log
    assert cause in line
    assert "SECRET" not in line
