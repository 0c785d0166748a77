"""Logs on standard error: lines of text for a terminal, JSON objects for anything else."""

import logging
import sys

from pythonjsonlogger.json import JsonFormatter

log = logging.getLogger("followspot.server")


def configure_logs(style: str) -> None:
    handler = logging.StreamHandler()
    if style == "text" or (style == "auto" and sys.stderr.isatty()):
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    else:
        handler.setFormatter(
            JsonFormatter(["levelname", "message"], rename_fields={"levelname": "level"}, timestamp=True)
        )
    # Other loggers stay at WARNING. At INFO, uvicorn writes each WebSocket's query string, where a
    # client may have put a secret.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    log.setLevel(logging.INFO)
