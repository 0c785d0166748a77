"""Webcams, video files and stream addresses, read on the client's side. It needs the `video` extra."""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Generator
from pathlib import Path
from urllib.parse import urlsplit

from followspot_client.errors import SourceError
from followspot_client.frames import Frame

try:
    import cv2
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError("Reading video needs OpenCV: install followspot-client[video].") from missing

_FALLBACK_FPS = 30.0
_NETWORK_TIMEOUT = 10_000  # milliseconds


def read_video(source: int | str | os.PathLike[str], *, live: bool | None = None) -> Generator[Frame]:
    """Upright BGR frames with timestamps, from a camera's number, a file, or an address such as rtsp://...

    A `live` source is read on all the time, and gives its newest frame, so a slow consumer never falls
    behind. Cameras and every address but http(s) are live unless you say otherwise.
    """
    name = str(source)
    # OpenCV and FFmpeg would print their own lines before the one that SourceError gives.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    log_level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        capture, label, is_live = _open(name)
    finally:
        cv2.utils.logging.setLogLevel(log_level)
    if not capture.isOpened():
        raise _unreadable(f"Cannot open {label}.")
    frames = _read(capture, label, is_camera=name.isdecimal())
    return _newest(frames) if (is_live if live is None else live) else frames


def _open(name: str) -> tuple[cv2.VideoCapture, str, bool]:
    """The capture, its name for messages, and whether it is live."""
    if name.isdecimal():
        return cv2.VideoCapture(int(name)), f"camera {name}", True
    if "://" in name:
        address = urlsplit(name)
        limits = [
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
            _NETWORK_TIMEOUT,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC,
            _NETWORK_TIMEOUT,
        ]
        label = f"the stream at {address.scheme}://{address.netloc.rpartition('@')[2]}"  # no password
        return cv2.VideoCapture(name, cv2.CAP_FFMPEG, limits), label, not address.scheme.startswith("http")
    path = Path(name)
    if not path.exists():
        raise _unreadable(f"There is no file {name}.")
    if path.is_file() and not path.stat().st_size:
        raise _unreadable(f"{name} is empty.")
    return cv2.VideoCapture(str(path.absolute())), f"{name} as a video", path.is_char_device()


def _read(capture: cv2.VideoCapture, label: str, *, is_camera: bool) -> Generator[Frame]:
    fps = capture.get(cv2.CAP_PROP_FPS)
    period = 1 / (fps if 0 < fps < math.inf else _FALLBACK_FPS)
    began, latest = time.monotonic(), None
    try:
        while (read := capture.read())[0]:
            seconds = time.monotonic() - began if is_camera else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            # Some files have no times, or times that restart; the server refuses one that goes back.
            latest = seconds if latest is None or seconds > latest else latest + period
            yield Frame(read[1], latest)
    finally:
        capture.release()
    if latest is None:
        raise _unreadable(f"Cannot read {label}: it gave no frames.")
    if is_camera:
        raise _unreadable(f"Cannot read {label}: it stopped giving frames.")


def _newest(frames: Generator[Frame]) -> Generator[Frame]:
    waiting: deque[Frame] = deque(maxlen=1)
    ending: list[Exception | None] = []
    changed = threading.Condition()
    stop = threading.Event()

    def read_on() -> None:
        failure = None
        try:
            for frame in frames:
                with changed:
                    waiting.append(frame)
                    changed.notify()
                # A program that forgets to close the source must still be able to exit.
                if stop.is_set() or not threading.main_thread().is_alive():
                    break
        except Exception as error:
            failure = error
        frames.close()
        with changed:
            ending.append(failure)
            changed.notify()

    threading.Thread(target=read_on, name="followspot-video", daemon=False).start()
    try:
        while True:
            with changed:
                changed.wait_for(lambda: waiting or ending)
                if not waiting:
                    break
                frame = waiting.pop()
            yield frame
    finally:
        stop.set()
    if ending[0] is not None:
        raise ending[0]


def _unreadable(message: str) -> SourceError:
    return SourceError(message, "unreadable_source")
