"""`followspot track` beside a bare loop of decoding and the library, and how well `--blur` covers faces.

python -m tests.benchmarks.command_line speed
python -m tests.benchmarks.command_line blur
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from followspot.geometry import Box
from followspot.offline.sequences import OneTargetSequence, find_sequences
from followspot.offline.sources import open_source
from followspot.offline.video_writer import VideoWriter
from tests.benchmarks.accuracy import print_table
from tests.footage import DATA, jpeg
from tests.videos import detail_left

FOLLOWSPOT = (sys.executable, "-m", "followspot")
SIZES = {"320x240": (320, 240, 3000), "640x480": (640, 480, 1500), "1080p": (1920, 1080, 500)}
BARE_LOOP = """
import os
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import pathlib, sys, cv2
from followspot import Session
session, source = Session(), pathlib.Path(sys.argv[1])
if source.is_dir():
    for file in sorted(source.iterdir()):
        session.process(file.read_bytes())
else:
    video = cv2.VideoCapture(source)
    while (frame := video.read()[1]) is not None:
        session.process(frame)
"""
LEAKED = 0.2  # the share of a face's fine detail from which it counts as not blurred


def seconds_for(*command):
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def make_footage(folder, width, height, count):
    """David, forwards and backwards, as a video and as a folder of JPEGs."""
    frames = [frame.pixels() for frame in open_source(DATA / "faces" / "David").frames()]
    (folder / "frames").mkdir(parents=True)
    with closing(VideoWriter(folder / "video.mp4", width, height, 30)) as video:
        for number, frame in zip(range(count), itertools.cycle(frames + frames[::-1])):
            pixels = cv2.resize(frame[: 320 * height // width], (width, height))
            video.write(pixels, number / 30)
            (folder / "frames" / f"{number:05}.jpg").write_bytes(jpeg(pixels, 85))
    return {"video": folder / "video.mp4", "JPEGs": folder / "frames"}


def speed(scratch, only, repeats):
    """Whole processes, start-up included, taken in turn; the best time of each."""
    rows = []
    for size in only or SIZES:
        for kind, source in make_footage(scratch / size, *SIZES[size]).items():
            bare = (sys.executable, "-c", BARE_LOOP, source)
            track = (*FOLLOWSPOT, "track", source, "--out", scratch / "out.jsonl")
            times = [[seconds_for(*bare), seconds_for(*track)] for _ in range(repeats)]
            loop, ours = SIZES[size][2] / np.min(times, axis=0)
            rows.append([f"{size}, {kind}", (loop, ".0f"), (ours, ".0f"), (ours / loop, ".2f")])
    print_table(["Frames a second", "Bare loop", "track", "Ratio"], rows)


def labelled_faces(sequence, number):
    if isinstance(sequence, OneTargetSequence):
        rows = [sequence.boxes[number]]
    else:
        rows = sequence.tracks.get(number, {}).values()
    return [Box(x=x, y=y, width=width, height=height) for x, y, width, height in rows]


def blur(scratch, only, _):
    """With no first box. A labelled face may be turned away or hidden, so not every one left is a leak."""
    rows = []
    for sequence in find_sequences(DATA / "faces") + find_sequences(DATA / "crowd"):
        if only and sequence.name not in only:
            continue
        source = sequence.source.files[0].parent
        seconds = seconds_for(*FOLLOWSPOT, "track", source, "--blur", "--out", scratch / "out.mp4")
        shown = open_source(scratch / "out.mp4").frames()
        left = [
            [detail_left(frame.pixels(), out.image, box) > LEAKED for box in labelled_faces(sequence, number)]
            for number, (frame, out) in enumerate(zip(sequence.source.frames(), shown, strict=True))
        ]
        counts = sum(map(len, left)), sum(map(sum, left))
        rows.append([sequence.name, *((count, "d") for count in counts), (len(left) / seconds, ".0f")])
    print_table(["--blur", "Labelled faces", "Not blurred", "Frames a second"], rows)


def main():
    parts = {"speed": speed, "blur": blur}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=parts, help="both, if none is named")
    parser.add_argument("--only", nargs="+", metavar="SIZE_OR_SEQUENCE")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for name in [arguments.part] if arguments.part else parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), arguments.only, arguments.repeats)


if __name__ == "__main__":
    main()
