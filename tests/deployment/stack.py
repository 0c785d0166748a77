"""Compose's deployment without containers: its configuration files, and replicas on loopback addresses."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import httpx
import pytest
import redis
from dnslib import QTYPE, RR, A
from dnslib.server import BaseResolver, DNSLogger, DNSServer

from followspot import warm_up
from tests.servers import Endpoint, Server, free_port, wait_until

DOCKER = Path(__file__).resolve().parents[2] / "docker"
KEY = "a-key-for-tests"


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    reason = f"needs {' and '.join(missing)}, which .ci/install-servers installs"
    return pytest.mark.skipif(bool(missing) and not os.environ.get("CI"), reason=reason)


class Valkey:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", self.folder]
        self.process = subprocess.Popen(
            ["valkey-server", DOCKER / "valkey.conf", *options], stdout=subprocess.DEVNULL
        )
        wait_until(self._answers)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def _answers(self):
        with contextlib.suppress(redis.ConnectionError):
            return self.client.ping()


class Stack(BaseResolver):
    """Valkey and replicas. It also stands in for Docker's name server, which is how HAProxy finds them."""

    def __init__(self, cleanup, settings):
        self.valkey = Valkey(cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.valkey.start()
        cleanup.callback(self.valkey.stop)
        self.settings = {"api_key": KEY, "valkey_url": self.valkey.url, "port": free_port()} | settings
        self.replicas = {}
        self._cleanup = cleanup

    def add_replicas(self, count):
        hosts = [f"127.0.0.{len(self.replicas) + 2 + index}" for index in range(count)]
        for host in hosts:
            self.replicas[host] = Server(host=host, **self.settings)
            self._cleanup.callback(self.replicas[host].stop)
        return [self.replicas[host].wait_until_ready() for host in hosts]

    def running(self):
        return {
            host: replica for host, replica in list(self.replicas.items()) if replica.process.poll() is None
        }

    def add_haproxy(self):
        names = DNSServer(self, "127.0.0.1", 0, logger=DNSLogger(logf=lambda line: None))
        names.start_thread()
        self._cleanup.callback(names.server.server_close)
        self._cleanup.callback(names.stop)
        port = free_port()
        variables = {
            "LISTEN": f"127.0.0.1:{port}",
            "NAMESERVER": f"127.0.0.1:{names.server.server_address[1]}",
            "REPLICA_PORT": str(self.settings["port"]),
        }
        self.haproxy_log = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory())) / "haproxy.log"
        with self.haproxy_log.open("w") as log:
            command = ["haproxy", "-db", "-f", DOCKER / "haproxy.cfg"]
            process = subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log)
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.terminate)
        front = Endpoint(f"http://127.0.0.1:{port}", KEY)
        self._cleanup.callback(front.http.close)
        wait_until(lambda: _is_ready(front))
        return front

    def resolve(self, request, handler):
        reply = request.reply()
        if request.q.qtype == QTYPE.A:
            reply.add_answer(*[RR(request.q.qname, rdata=A(host), ttl=1) for host in self.running()])
        return reply


def _is_ready(endpoint):
    with contextlib.suppress(httpx.TransportError):
        return endpoint.http.get("/readyz").is_success


@contextlib.contextmanager
def running_stack(**settings):
    warm_up()  # or each replica would compile the kernels, all at once
    with contextlib.ExitStack() as cleanup:
        stack = Stack(cleanup, settings)
        yield stack
    for replica in stack.replicas.values():
        replica.check_log()
