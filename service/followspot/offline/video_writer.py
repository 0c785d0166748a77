"""Videos that ordinary players and browsers open: 8-bit 4:2:0, an even size, each frame at its own time."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import cv2
from av.video.reformatter import (
    ColorPrimaries,
    ColorRange,
    Colorspace,
    ColorTrc,
    Interpolation,
    VideoReformatter,
)

from followspot.errors import InvalidFileError
from followspot.jit import Bytes

_H264 = ("libx264", {"preset": "veryfast", "crf": "20"})
_VP9 = ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "7", "crf": "30", "b": "0"})
_INDEX_FIRST = {"movflags": "+faststart"}  # so that a browser can play it before it has all of it
FORMATS = {
    ".mp4": (_H264, _INDEX_FIRST),
    ".mov": (_H264, _INDEX_FIRST),
    ".mkv": (_H264, {}),
    ".webm": (_VP9, {}),
}
_TICK = Fraction(1, 90_000)  # seconds; the usual frame rates divide it
_LEAST_TICKS = 90  # between frames: Matroska counts in milliseconds


class VideoWriter:
    """Frames of another size than the first are fitted into it."""

    def __init__(self, path: Path, width: int, height: int, fps: float) -> None:
        (codec, options), container_options = FORMATS[path.suffix.lower()]
        self._container = av.open(str(path.absolute()), "w", container_options=dict(container_options))
        rate = Fraction(fps).limit_denominator(1001)
        stream = cast(av.VideoStream, self._container.add_stream(codec, rate, dict(options)))
        context = stream.cctx
        context.width, context.height, context.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        stream.time_base = context.time_base = _TICK
        context.thread_type = "FRAME"
        context.colorspace, context.color_range = Colorspace.ITU709, ColorRange.MPEG
        context.color_primaries, context.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        self._path, self._stream, self._failed = path, stream, False
        self._converter = VideoReformatter()
        self._ticks = -_LEAST_TICKS

    def write(self, pixels: Bytes, timestamp: float) -> None:
        frame = self._converter.reformat(
            av.VideoFrame.from_numpy_buffer(self._fitted(pixels), "bgr24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=Interpolation.BILINEAR | Interpolation.ACCURATE_RND,
            threads=1,
        )
        self._ticks = max(round(timestamp / _TICK), self._ticks + _LEAST_TICKS)
        frame.pts, frame.time_base = self._ticks, _TICK
        with self._explained():
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._explained(), self._container:
            # FFmpeg crashes the process if a file that failed, as on a full disk, is written to again.
            if not self._failed:
                self._container.mux(self._stream.encode(None))

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            self._failed = True
            cause = error.strerror if isinstance(error, OSError) else "its encoder refuses these frames"
            raise InvalidFileError(f"{self._path} cannot be written: {cause}.") from error

    def _fitted(self, pixels: Bytes) -> Bytes:
        width, height = self._stream.cctx.width, self._stream.cctx.height
        rows, columns = pixels.shape[:2]
        if (columns, rows) == (width, height):
            return pixels
        if (columns + columns % 2, rows + rows % 2) == (width, height):
            return cast(Bytes, cv2.copyMakeBorder(pixels, 0, rows % 2, 0, columns % 2, cv2.BORDER_REPLICATE))
        factor = min(width / columns, height / rows)
        columns, rows = max(round(columns * factor), 1), max(round(rows * factor), 1)
        resized = cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA)
        top, left = (height - rows) // 2, (width - columns) // 2
        margins = top, height - rows - top, left, width - columns - left
        return cast(Bytes, cv2.copyMakeBorder(resized, *margins, cv2.BORDER_CONSTANT))
