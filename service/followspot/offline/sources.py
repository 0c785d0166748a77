"""Where frames come from: a folder of images, a video file, a stream address or a webcam."""

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast
from urllib.parse import urlsplit
from urllib.request import url2pathname

import cv2
from natsort import natsorted, ns

from followspot.errors import InvalidFileError
from followspot.imaging.decoding import decode, read_encoded
from followspot.jit import Bytes
from followspot.offline.video_reader import probe_video, read_video
from followspot.session.config import DEFAULT_LIMITS

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp"})
VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".wmv"})
_FRAME_FOLDERS = ("img", "img1")  # as the tracking benchmarks lay their sequences out


class SourceFrame(NamedTuple):
    image: bytes | Bytes
    """As a session takes it: an image file's bytes, or upright BGR pixels."""
    timestamp: float | None
    """Seconds from the first frame, always rising; None where the source has no clock."""
    origin: str
    """How to name this frame in a message."""

    def pixels(self) -> Bytes:
        """Upright BGR, not to be written to."""
        if not isinstance(self.image, bytes):
            return self.image
        data, header = read_encoded(self.image, DEFAULT_LIMITS.max_pixels)
        return decode(data, header._replace(grey=False)).pixels


@dataclass(frozen=True)
class Source:
    frames: Callable[[], Generator[SourceFrame]]
    """Each call starts again at the first frame, or at the present for a live source."""
    files: tuple[Path, ...] = ()
    """The files that it reads; none for a webcam or a stream."""
    frame_count: int | None = None
    """For progress bars only: a video's header may be wrong about it."""
    fps: float | None = None
    """The mean rate that a video's header gives."""


def open_source(source: str | Path) -> Source:
    """A path, an address such as rtsp://camera/live, or a webcam's number."""
    if isinstance(source, Path):
        return _folder(source) if source.is_dir() else _file(source)
    if not source:
        raise InvalidFileError("The source's name is empty.")
    if source.isdecimal() and len(source) <= 4 and not Path(source).exists():
        return Source(lambda: _webcam_frames(int(source)))
    if "://" not in source:
        return open_source(Path(source))
    try:
        parts = urlsplit(source)
    except ValueError:
        raise InvalidFileError("The stream's address is malformed.") from None
    if parts.scheme == "file":
        return open_source(Path(url2pathname(parts.path)))
    # Cameras take passwords and keys in any other part, so messages name the host alone.
    name = f"{parts.scheme}://{source.partition('://')[2].rpartition('@')[2].split('/')[0].split('?')[0]}"
    return Source(lambda: _video_frames(source, name))


def files_in(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    """In numeric order, without hidden files such as the ._ companions that macOS writes."""
    found = (path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != ".")
    return natsorted(found, key=lambda path: path.name, alg=ns.IGNORECASE)


def _folder(folder: Path) -> Source:
    """The frames in a folder or in its img/, or else its one video."""
    for inner in (folder / name for name in _FRAME_FOLDERS):
        if inner.is_dir() and (images := files_in(inner, IMAGE_SUFFIXES)):
            return _images(images)
    images, videos = files_in(folder, IMAGE_SUFFIXES), files_in(folder, VIDEO_SUFFIXES)
    # A lone picture beside a video is its thumbnail; a video beside many pictures was made from them.
    if len(images) > (1 if videos else 0):
        return _images(images)
    if len(videos) > 1:
        raise InvalidFileError(f"{folder} holds {len(videos)} videos, and only one can be its footage.")
    if not videos:
        raise InvalidFileError(f"{folder} holds no JPEG, PNG or WebP frames, and no video.")
    return _file(videos[0])


def _images(files: list[Path]) -> Source:
    def frames() -> Generator[SourceFrame]:
        return (SourceFrame(file.read_bytes(), None, str(file)) for file in files)

    return Source(frames, tuple(files), len(files))


def _file(path: Path) -> Source:
    if not path.stat().st_size:
        raise InvalidFileError(f"{path} is empty.")
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return _images([path])
    # FFmpeg would take a relative name with a colon in it for a protocol.
    address = str(path.absolute())
    return Source(lambda: _video_frames(address, str(path)), (path,), *probe_video(address, str(path)))


def _video_frames(address: str, name: str) -> Generator[SourceFrame]:
    for number, (pixels, timestamp) in enumerate(read_video(address, name)):
        yield SourceFrame(pixels, timestamp, f"{name}, frame {number}")


def _webcam_frames(index: int) -> Generator[SourceFrame]:
    camera = cv2.VideoCapture(index)
    try:
        if not camera.isOpened():
            raise InvalidFileError(f"Webcam {index} cannot be opened: it is missing, in use or not allowed.")
        start = time.perf_counter()
        while (grabbed := camera.read())[0]:
            yield SourceFrame(cast(Bytes, grabbed[1]), time.perf_counter() - start, f"webcam {index}")
        raise InvalidFileError(f"Webcam {index} stopped giving frames.")
    finally:
        camera.release()
