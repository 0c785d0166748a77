"""A proxy on loopback that fails the way networks, load balancers and replicas do."""

import contextlib
import socket
import socketserver
import threading
from urllib.parse import urlsplit


class Proxy(socketserver.ThreadingTCPServer):
    """`faults[n](link)` runs in place of passing on the n-th stream answer, unless it returns true."""

    daemon_threads = True

    def __init__(self, server_url):
        super().__init__(("127.0.0.1", 0), _Link)
        self.upstream = ("127.0.0.1", urlsplit(server_url).port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.faults = {}
        self.statuses = []
        """The next requests are answered with these, and go no further. None hangs up."""
        self.lose_responses = 0
        """The next requests are served, but their answers are lost."""
        self.renamed = {}
        """Session ids to replace in requests."""
        self.answers = self.sockets = 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Link(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError), socket.create_connection(self.server.upstream) as self.upstream:
            for end in (self.request, self.upstream):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.is_stream = self.silent = False
            threading.Thread(target=self._pass_down, daemon=True).start()
            while (data := self.request.recv(1 << 16)) and (data := self._screen(data)):
                self.upstream.sendall(data)
            self.cut()

    def cut(self):
        for end in (self.request, self.upstream):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close_with(self, code):
        self.request.sendall(b"\x88\x02" + code.to_bytes(2))
        self.cut()

    def fall_silent(self):
        self.silent = True

    def _screen(self, data):
        proxy = self.server
        if self.is_stream or not data.startswith((b"GET /", b"POST /", b"PUT /", b"DELETE /")):
            return data
        if proxy.statuses:
            if status := proxy.statuses.pop(0):
                self.request.sendall(
                    b"HTTP/1.1 %d No\r\nContent-Length: 4\r\nConnection: close\r\n\r\noops" % status
                )
            return None
        self.is_stream = b"/stream " in data
        proxy.sockets += self.is_stream
        for old, new in proxy.renamed.items():
            data = data.replace(old.encode(), new.encode())
        return data

    def _pass_down(self):
        proxy = self.server
        with contextlib.suppress(OSError, ValueError), self.upstream.makefile("rb") as answers:
            while data := answers.read1():
                if proxy.lose_responses:
                    proxy.lose_responses -= 1
                    break
                self.request.sendall(data)
                if data.startswith(b"HTTP/1.1 101"):
                    self._pass_messages(answers)
        self.cut()

    def _pass_messages(self, answers):
        proxy = self.server
        while len(head := answers.read(2)) == 2:
            extended = answers.read({126: 2, 127: 8}.get(head[1], 0))
            message = head + extended + answers.read(int.from_bytes(extended) or head[1])
            fault = None
            if head[0] == 0x81 and not self.silent:
                proxy.answers += 1
                fault = proxy.faults.pop(proxy.answers, None)
            if (not fault or fault(self)) and not self.silent:
                self.request.sendall(message)
