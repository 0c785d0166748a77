"""Where frames come from: a folder of images, a video file, a stream address or a webcam."""

import contextlib
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast
from urllib.parse import urlsplit

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from natsort import natsorted, ns

from followspot.errors import InvalidFileError
from followspot.imaging.decoding import check_pixels, decode, read_header
from followspot.jit import Bytes

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp"})
VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".wmv"})
STREAM_TIMEOUT_SECONDS = 10.0
MAX_PIXELS = 8192 * 8192


class SourceFrame(NamedTuple):
    image: bytes | Bytes
    """As a session takes it: an image file's bytes, or upright BGR pixels."""
    timestamp: float | None
    """Seconds, always rising; None where the source has no clock."""
    origin: str
    """How to name this frame in a message."""

    def pixels(self) -> Bytes:
        if not isinstance(self.image, bytes):
            return self.image
        header = read_header(self.image)
        check_pixels(header.width, header.height, MAX_PIXELS)
        return decode(self.image, header).pixels


@dataclass(frozen=True)
class Source:
    name: str
    """Safe to show: an address has lost its password and query."""
    frames: Callable[[], Generator[SourceFrame]]
    """Each call starts again at the first frame, or at the present for a live source."""
    frame_count: int | None = None
    """For progress bars only: a video's header may be wrong about it."""
    files: tuple[Path, ...] = ()
    """The files that it reads; none for a webcam or a stream."""


def open_source(source: str | Path) -> Source:
    """A path, an address such as rtsp://camera/live, or a webcam's number."""
    text, path = str(source), Path(source)
    if "://" in text:
        parts = urlsplit(text)
        name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        return Source(name, lambda: _video_frames(text, name))
    if text.isdecimal() and not path.exists():
        return Source(f"webcam {text}", lambda: _webcam_frames(int(text)))
    return _folder(path) if path.is_dir() else _video_file(path)


def files_in(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    """In numeric order, without hidden files such as the ._ companions that macOS writes."""
    found = (path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != ".")
    return natsorted(found, key=lambda path: path.name, alg=ns.IGNORECASE)


def _folder(folder: Path) -> Source:
    files = tuple(files_in(folder, IMAGE_SUFFIXES))
    if not files:
        raise InvalidFileError(f"{folder} holds no JPEG, PNG or WebP frames.")
    return Source(
        str(folder),
        lambda: (SourceFrame(file.read_bytes(), None, str(file)) for file in files),
        len(files),
        files,
    )


def _video_file(path: Path) -> Source:
    if not path.stat().st_size:
        raise InvalidFileError(f"{path} is empty.")
    # FFmpeg would take a relative name with a colon in it for a protocol.
    address = str(path.absolute())
    with _open_video(address, str(path)) as container:
        stream = container.streams.video[0]
        estimate = (container.duration or 0) / av.time_base * (stream.average_rate or 0)
        count = stream.frames or round(estimate) or None
    return Source(str(path), lambda: _video_frames(address, str(path)), count, (path,))


@contextlib.contextmanager
def _open_video(address: str, name: str) -> Iterator[InputContainer]:
    try:
        with av.open(address, timeout=STREAM_TIMEOUT_SECONDS, metadata_errors="replace") as container:
            if not container.streams.video:
                raise InvalidFileError(f"{name} has no video in it.")
            yield container
    except av.FFmpegError as error:
        raise InvalidFileError(f"{name} cannot be read as a video: {error.strerror}.") from None


def _video_frames(address: str, name: str) -> Generator[SourceFrame]:
    with _open_video(address, name) as container:
        stream = container.streams.video[0]
        converter = VideoReformatter()
        for number, frame in enumerate(container.decode(stream)):
            pixels = cast(Bytes, converter.reformat(frame, format="bgr24").to_ndarray())
            upright = np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
            yield SourceFrame(upright, frame.time, f"{name}, frame {number}")


def _webcam_frames(index: int) -> Generator[SourceFrame]:
    camera = cv2.VideoCapture(index)
    try:
        if not camera.isOpened():
            raise InvalidFileError(f"Webcam {index} cannot be opened: it is missing, in use or not allowed.")
        start = time.monotonic()
        while (grabbed := camera.read())[0]:
            yield SourceFrame(cast(Bytes, grabbed[1]), time.monotonic() - start, f"webcam {index}")
        raise InvalidFileError(f"Webcam {index} stopped giving frames.")
    finally:
        camera.release()
