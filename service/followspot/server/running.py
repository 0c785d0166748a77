"""The server process: listening, warming up and shutting down."""

import asyncio
import gc
import socket
import sys
import threading
import time
from contextlib import suppress

import cv2
import uvicorn
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from followspot.errors import InvalidSettingsError
from followspot.server.app import Service
from followspot.server.logs import configure_logs, log
from followspot.server.messages import MAX_JSON_BYTES
from followspot.server.settings import ServerSettings
from followspot.session.warmup import warm_up

_OPEN_FILES = 10_240
_SHUTDOWN_SECONDS = 5  # for requests in hand to finish
_LINGER_SECONDS = 5
_KEEP_ALIVE_SECONDS = 75  # longer than clients and proxies keep an idle connection, so that they close first


def run_server(settings: ServerSettings) -> None:
    configure_logs(settings.log_format)
    cv2.setNumThreads(1)  # Threads go across sessions.
    _allow_many_sockets()
    with _listen(settings.host, settings.port) as listener:
        _Server(Service(settings), settings).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise InvalidSettingsError(f"Cannot listen on {host}, port {port}: {cause}.") from None
    # Connections inherit these.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    return listener


def _allow_many_sockets() -> None:
    """The usual soft limit on open files, 256 or 1,024, is below the limit on sessions."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # macOS reports no hard limit, and has one
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))


class _ImpatientProtocol(WebSocketsSansIOProtocol):
    """Cuts off a client that stops reading. Closing is not enough: it waits for unsent bytes for ever."""

    _cut_off: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.transport.set_write_buffer_limits(0)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._cut_off = self.loop.call_later(self.config.ws_ping_timeout or 0, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._cut_off:
            self._cut_off.cancel()

    def handle_parser_exception(self) -> None:
        """Send the close code at once, but close later.

        Closing while the client still sends, as it does in the middle of a huge message, resets the
        connection, and the client may never read the code. What arrives meanwhile is discarded.
        """
        if not self.close_sent:
            self.close_sent = self.disconnected = True
            self.transport.write(b"".join(self.conn.data_to_send()))
            self.transport.write_eof()
            self.close_timer = self.loop.call_later(_LINGER_SECONDS, self.transport.abort)


class _Server(uvicorn.Server):
    def __init__(self, service: Service, settings: ServerSettings) -> None:
        config = uvicorn.Config(
            service.app,
            ws=_ImpatientProtocol,
            # Up to twice the limit, a frame gets an error and the socket stays open.
            ws_max_size=2 * max(settings.max_frame_bytes, MAX_JSON_BYTES),
            ws_per_message_deflate=False,  # It saves nothing on JPEG, and costs more than tracking.
            ws_ping_interval=settings.client_timeout_seconds,
            ws_ping_timeout=settings.client_timeout_seconds,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            workers=1,
        )
        super().__init__(config)
        self._service = service
        self._failure: BaseException | None = None

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        super().run(sockets)
        if self._failure:
            raise self._failure

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        assert sockets
        host, port = sockets[0].getsockname()[:2]
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        await self._service.registry.start()
        self._upkeep = asyncio.create_task(self._maintain())
        await super().startup(sockets)
        log.info("Listening on %s", url, extra={"event": "listening", "url": url})
        # A daemon, so that Ctrl-C need not wait for the compiler.
        threading.Thread(target=self._warm_up, args=[url], daemon=True).start()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("Shutting down", extra={"event": "draining"})
        await self._service.registry.drain()
        await super().shutdown(sockets)
        self._upkeep.cancel()

    async def _maintain(self) -> None:
        try:
            await self._service.registry.maintain()
        except Exception as error:
            self._failure, self.should_exit = error, True

    def _warm_up(self, url: str) -> None:
        began = time.monotonic()
        gc.freeze()
        gc.enable()
        log.info("Loading kernels. The first start compiles them, which can take a minute.")
        try:
            warm_up(lambda step: log.info("Preparing %s", step))
        except Exception as error:
            self._failure, self.should_exit = error, True
            return
        gc.freeze()  # or the collector would stall every stream each time that it walked numba's objects
        self._service.warm = True
        seconds = round(time.monotonic() - began, 1)
        log.info("Ready after %s s: open %s", seconds, url, extra={"event": "ready", "url": url})
