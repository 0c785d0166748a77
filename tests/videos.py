"""Videos and labelled sequences for tests, and the command run in this process."""

import sys
from fractions import Fraction
from typing import NamedTuple

import av
import cv2
import numpy as np
import pytest

from followspot.cli import main
from tests.footage import jpeg, scene


def walk(count=20):
    """Frames of a face that moves to the right, and its box in each."""
    return tuple(zip(*(scene(110 + 2 * step, 120, 320, 240) for step in range(count)), strict=True))


def write_video(path, frames, milliseconds=None, prepare=lambda stream: None, codec="libx264", **options):
    """At 25 frames a second, unless each frame's time is given."""
    with av.open(str(path), "w", container_options=options) as container:
        stream = container.add_stream(
            codec, 25, {"preset": "ultrafast", "crf": "12"} if "264" in codec else {}
        )
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.time_base = Fraction(1, 1000)
        prepare(stream)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
            frame.pts = milliseconds[index] if milliseconds else 40 * index
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def write_frames(folder, frames):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames, 1):
        (folder / f"{number}.jpg").write_bytes(jpeg(frame))
    return folder


def label(box):
    """As label files have it, counting from 1."""
    return f"{box.x + 1},{box.y + 1},{box.width},{box.height}"


def detail_left(original, shown, box):
    """How much of the fine detail inside a box is still there: about 1 if untouched, and 0 if blurred."""
    area = np.s_[
        max(round(box.y), 0) : round(box.y + box.height), max(round(box.x), 0) : round(box.x + box.width)
    ]
    before, after = (picture[area].mean(axis=2) for picture in (original, shown))
    before, after = (grey - cv2.blur(grey, (7, 7)) for grey in (before, after))
    return (before * after).sum() / (before * before).sum()


class Outcome(NamedTuple):
    status: int | str
    """A refusal's message, which Python prints before it exits with 1."""
    out: str
    err: str


@pytest.fixture
def followspot(monkeypatch, capfd):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["followspot", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Outcome(ended.value.code, *capfd.readouterr())

    return run
