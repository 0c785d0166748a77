"""Writes a square video that pans and zooms to keep the faces in view, as a camera operator would."""

import argparse
import contextlib
import sys
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from followspot_client import Client, FollowspotError, Result
from followspot_client.video import read_video

SIDE = 480  # pixels of the output
FPS = 30  # of the output
ROOM = 2.0  # the view's side over the faces' extent
LAG = 0.25  # seconds that the view takes to cover most of a move


def wanted_view(result: Result) -> NDArray[np.float64]:
    """The centre and side of a square in the frame: around all faces, or else as wide as can be."""
    widest = min(result.width, result.height)
    corners = [(b.x, b.y, b.x + b.width, b.y + b.height) for target in result.targets if (b := target.box)]
    if not corners:
        return np.array([result.width / 2, result.height / 2, widest])
    low, high = np.min(corners, axis=0)[:2], np.max(corners, axis=0)[2:]
    side = min(ROOM * max(high - low), widest)
    centre = np.clip((low + high) / 2, side / 2, np.array([result.width, result.height]) - side / 2)
    return np.array([*centre, side])


def follow(source: str, output: Path, server: str) -> None:
    writer, view, written = cv2.VideoWriter(), None, 0
    with Client(server) as client, client.create_session() as session, contextlib.suppress(KeyboardInterrupt):
        for frame, result in session.stream_with_frames(read_video(source)):
            if view is None:
                view = wanted_view(result)
                if not writer.open(str(output), cv2.VideoWriter.fourcc(*"mp4v"), FPS, (SIDE, SIDE)):
                    sys.exit(f"Cannot write {output}.")
            while written <= result.timestamp * FPS + 0.5:  # the source's own frame rate may differ
                view += (wanted_view(result) - view) / (LAG * FPS)
                x, y, side = view
                crop = cv2.getRectSubPix(np.asarray(frame.image), (round(side), round(side)), (x, y))
                writer.write(cv2.resize(crop, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
                written += 1
    writer.release()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a video file, a camera's number or a stream address")
    parser.add_argument("output", type=Path, help="an .mp4 file to create")
    parser.add_argument("--server", default="http://127.0.0.1:8000")
    arguments = parser.parse_args()
    if arguments.output.exists():
        sys.exit(f"{arguments.output} exists already.")
    try:
        follow(arguments.source, arguments.output, arguments.server)
    except FollowspotError as error:
        sys.exit(str(error))
