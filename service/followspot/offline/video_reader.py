"""Videos and streams as a player shows them: upright, with square pixels, each frame at its own time."""

import contextlib
from collections.abc import Iterator
from typing import cast

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from followspot.errors import InvalidFileError
from followspot.imaging.decoding import check_pixels
from followspot.jit import Bytes
from followspot.session.config import DEFAULT_LIMITS

_TIMEOUT_SECONDS = 10
_USUAL_FPS = 30  # for a stream that has neither timestamps nor a rate
_MISSING_SECONDS = 1.0  # a file that ends this much sooner than its header says was cut short


def probe_video(address: str, name: str) -> tuple[int | None, float | None]:
    """The number of frames and their mean rate, as far as the header tells."""
    with _opened(address, name) as (container, stream):
        fps = float(stream.average_rate or 0)
        return stream.frames or round((container.duration or 0) / av.time_base * fps) or None, fps or None


def read_video(address: str, name: str) -> Iterator[tuple[Bytes, float]]:
    """BGR pixels, and seconds from the first frame. Damage is raised after all that can be read."""
    with _opened(address, name) as (container, stream):
        converter = VideoReformatter()
        period = 1 / float(stream.guessed_rate or _USUAL_FPS)
        start, timestamp = None, -period
        for frame in _decoded(container, stream, name):
            if start is None:
                start = frame.time or 0.0
            given = timestamp if frame.time is None else frame.time - start
            # Joined recordings and some cameras repeat a time or go back.
            timestamp = given if given > timestamp else timestamp + period
            width = round(frame.width * (stream.sample_aspect_ratio or 1))
            check_pixels(width, frame.height, DEFAULT_LIMITS.max_pixels)
            pixels = converter.reformat(frame, width, format="bgr24", threads=1).to_ndarray()
            yield _upright(cast(Bytes, pixels), frame), timestamp
        if start is None:
            raise InvalidFileError(f"{name} has no frames.")


@contextlib.contextmanager
def _opened(address: str, name: str) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    options = {"rtsp_flags": "prefer_tcp"}
    try:
        with av.open(address, options=options, timeout=_TIMEOUT_SECONDS) as opened:
            streams = [
                found for found in opened.streams.video if Disposition.attached_pic not in found.disposition
            ]
            # FFmpeg would play a text file as a scrolling terminal.
            if not streams or opened.format.name == "tty":
                raise InvalidFileError(f"{name} has no video in it.")
            if streams[0].cctx is None:
                raise InvalidFileError(f"{name} is in a video coding that cannot be decoded.")
            check_pixels(streams[0].cctx.width, streams[0].cctx.height, DEFAULT_LIMITS.max_pixels)
            yield opened, streams[0]
    except av.ExitError:
        raise InvalidFileError(f"{name} sent no video for {_TIMEOUT_SECONDS} seconds.") from None
    except av.FFmpegError as error:
        raise InvalidFileError(f"{name} cannot be read as a video: {error.strerror}.") from None


def _decoded(container: InputContainer, stream: av.VideoStream, name: str) -> Iterator[av.VideoFrame]:
    stream.cctx.thread_type = "AUTO"
    damaged, reached = 0, 0.0
    for packet in container.demux():
        if packet.pts is not None:
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream is stream:
            try:
                yield from stream.decode(packet)
            except av.InvalidDataError:
                damaged += 1
    # A live stream has no duration, and is usually joined at a frame that cannot be decoded.
    if container.duration:
        seconds = container.duration / av.time_base
        if 0 < reached < seconds - _MISSING_SECONDS:
            raise InvalidFileError(f"{name} is cut short: it ends at {reached:.1f} of {seconds:.1f} seconds.")
        if damaged:
            raise InvalidFileError(f"{name} is damaged: {damaged} of its frames could not be decoded.")


def _upright(pixels: Bytes, frame: av.VideoFrame) -> Bytes:
    """Apply the quarter turns and mirroring with which a phone marks its videos."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return pixels
    # A stored point (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        pixels, a, d = cast(Bytes, cv2.transpose(pixels)), c, b
    if a < 0:
        pixels = cast(Bytes, cv2.flip(pixels, 1))
    return cast(Bytes, cv2.flip(pixels, 0)) if d < 0 else pixels
