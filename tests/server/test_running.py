import json
import os
import signal
import subprocess
import sys

import pytest

from followspot.errors import InvalidSettingsError
from followspot.server.settings import read_settings
from tests.server.talk import ask, close_code, frame
from tests.servers import WAIT_SECONDS, environment, running_server


def refused_start(*arguments, **settings):
    command = [sys.executable, "-m", "followspot", "serve", *arguments]
    run = subprocess.run(
        command, env=environment(**settings), capture_output=True, text=True, timeout=WAIT_SECONDS
    )
    assert run.returncode == 1
    [line] = run.stderr.splitlines()
    return line


@pytest.fixture
def variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("FOLLOWSPOT_")]:
        monkeypatch.delenv(name)
    return monkeypatch.setenv


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "tracker.example", ""])
def test_with_no_key_only_loopback_is_allowed(variables, host):
    variables("FOLLOWSPOT_API_KEY", "")
    with pytest.raises(InvalidSettingsError, match="FOLLOWSPOT_API_KEY"):
        read_settings(host=host)
    assert read_settings(host=host, api_key="key").host == host


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("MAX_SESSIONS", "0", "FOLLOWSPOT_MAX_SESSIONS"),
        ("CASCADES", "a=b", "JSON"),
        ("API_KEY", "my key", "spaces"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(variables, name, value, cause):
    variables(f"FOLLOWSPOT_{name}", value)
    with pytest.raises(InvalidSettingsError, match=cause) as refusal:
        read_settings()
    assert value not in str(refusal.value)


def test_a_key_file_is_read_as_an_editor_saves_it(variables, tmp_path):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfsesame\r\n")
    variables("FOLLOWSPOT_API_KEY_FILE", str(tmp_path / "key"))
    assert read_settings().api_key.get_secret_value() == "sesame"


def test_a_port_in_use_is_one_line(server):
    assert "in use" in refused_start("--port", str(server.http.base_url.port))


def test_a_missing_cascade_is_one_line(tmp_path):
    assert "cat.xml" in refused_start(port=0, cascades={"cat": str(tmp_path / "cat.xml")})


def test_it_says_what_it_prepares_and_logs_json(server):
    messages = [json.loads(line)["message"] for line in server.log if line.startswith("{")]
    assert any("tracker" in message for message in messages)
    assert server.http.get("/readyz").status_code == 200


def test_metrics_count_frames_stages_and_errors(server):
    def counts():
        return [
            server.metric("followspot_frames_total"),
            server.metric("followspot_frame_seconds_count", stage="decode"),
            server.metric("followspot_errors_total", code="undecodable_frame"),
            server.metric("followspot_errors_total", code="unknown_session"),
        ]

    before = counts()
    with server.stream(server.create()) as socket:
        for data in (frame(), frame(), b""):
            ask(socket, data)
    server.http.get("/v1/sessions/none")
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [2, 2, 1, 1]


def test_ctrl_c_closes_streams_as_draining():
    with running_server() as server, server.stream(server.create()) as socket:
        server.process.send_signal(signal.SIGINT)
        assert close_code(socket) == 1012
        server.process.wait(WAIT_SECONDS)
