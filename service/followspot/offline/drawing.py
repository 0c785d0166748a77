"""A video with each target's box and id drawn on it."""

import colorsys

import cv2

from followspot.jit import Bytes
from followspot.offline.sources import SourceFrame
from followspot.offline.video_writer import VideoWriter
from followspot.session.results import Result, Target

_HUE_STEP = 0.618  # of a turn from one id to the next, so that no two near ids look alike
_PIXELS_A_STROKE = 360  # of the frame's shorter side, for each pixel of line width
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class DrawnVideo:
    def __init__(self, video: VideoWriter) -> None:
        self._video = video

    def write(self, frame: SourceFrame, result: Result) -> None:
        pixels = frame.pixels().copy()
        for target in result.targets:
            _draw(pixels, target)
        self._video.write(pixels, result.timestamp)

    def close(self) -> None:
        self._video.close()


def _draw(pixels: Bytes, target: Target) -> None:
    if (box := target.box) is None:
        return
    colour = [255 * part for part in colorsys.hsv_to_rgb(target.id * _HUE_STEP % 1, 0.7, 1)]
    stroke = max(round(min(pixels.shape[:2]) / _PIXELS_A_STROKE), 1)
    seen = target.state == "tracking"
    left, top = round(box.x), round(box.y)
    corner = round(box.x + box.width), round(box.y + box.height)
    cv2.rectangle(pixels, (left, top), corner, colour, 2 * stroke if seen else stroke)

    text, size, margin = f"{target.id}" if seen else f"{target.id} coasting", 0.45 * stroke, 3 * stroke
    (width, height), _ = cv2.getTextSize(text, _FONT, size, stroke)
    bottom = max(top, height + 2 * margin)
    cv2.rectangle(
        pixels, (left, bottom - height - 2 * margin), (left + width + 2 * margin, bottom), colour, -1
    )
    cv2.putText(pixels, text, (left + margin, bottom - margin), _FONT, size, (0, 0, 0), stroke, cv2.LINE_AA)
