"""Real servers for tests, each a process on a free loopback port."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
import time

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

COMPILE_SECONDS = 600
WAIT_SECONDS = 60


def wait_until(condition, seconds=WAIT_SECONDS):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def environment(**settings):
    """Ours, with these as the only FOLLOWSPOT_* variables."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("FOLLOWSPOT_")}
    return inherited | {
        f"FOLLOWSPOT_{name.upper()}": json.dumps(value) if isinstance(value, list | dict) else str(value)
        for name, value in settings.items()
    }


class Endpoint:
    """A plain client of a server or a load balancer. `http` and `stream` send the key, if there is one."""

    def __init__(self, url, api_key=None):
        self.url, self.ws_url = url, url.replace("http", "ws", 1)
        self.headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self.http = httpx.Client(base_url=url, headers=self.headers, timeout=WAIT_SECONDS, trust_env=False)

    def create(self, **settings):
        """A new session's path."""
        return "/v1/sessions/" + self.http.post("/v1/sessions", json=settings).raise_for_status().json()["id"]

    def stream(self, path, **options):
        defaults = {"additional_headers": self.headers, "proxy": None, "max_size": None, "close_timeout": 1}
        return connect(f"{self.ws_url}{path}/stream", open_timeout=WAIT_SECONDS, **defaults | options)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").raise_for_status().text)
        samples = [sample for family in families for sample in family.samples]
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


class Server(Endpoint):
    """`followspot serve`, with FOLLOWSPOT_* settings as lower-case keywords. `log` holds its output."""

    def __init__(self, command=(sys.executable, "-m", "followspot", "serve"), popen=None, **settings):
        options = {"env": environment(**{"port": 0} | settings)} | (popen or {})
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
        )
        self.log = []
        self._api_key = settings.get("api_key")
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()

    def wait_until_ready(self):
        wait_until(lambda: self.events("ready") or not self._reader.is_alive(), COMPILE_SECONDS)
        assert self.events("ready"), "".join(self.log)
        super().__init__(self.events("ready")[0]["url"], self._api_key)
        return self

    def events(self, kind):
        return [json.loads(line) for line in list(self.log) if f'"event": "{kind}"' in line]

    def cpu_seconds(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def check_log(self):
        assert [line for line in self.log if "Traceback" in line] == []

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(WAIT_SECONDS)
        finally:
            self.process.kill()
        self._reader.join()
        if hasattr(self, "http"):
            self.http.close()

    def _read_log(self):
        with self.process.stdout as lines:
            for line in lines:
                self.log.append(line)


@contextlib.contextmanager
def running_server(**settings):
    """A ready server. A traceback in its log fails the test."""
    server = Server(**settings)
    try:
        yield server.wait_until_ready()
    finally:
        server.stop()
    server.check_log()


@pytest.fixture(scope="session")
def server():
    """A keyless server with the default settings, shared by all tests."""
    with running_server() as running:
        yield running
