"""Results as text: JSON Lines, MOTChallenge and CVAT XML."""

import itertools
import sqlite3
from collections.abc import Container
from contextlib import closing
from typing import Protocol, TextIO

from followspot.offline.labels import Rectangle
from followspot.offline.sources import SourceFrame
from followspot.session.results import Result, Target


class Export(Protocol):
    def write(self, frame: SourceFrame, result: Result) -> None: ...

    def close(self) -> None:
        """Leave a whole, valid file of the frames written so far."""


def seen_boxes(result: Result) -> list[tuple[Target, Rectangle]]:
    """The boxes that are scored: those of targets in state `tracking`, to a hundredth of a pixel."""
    return [
        (target, (round(box.x, 2), round(box.y, 2), round(box.width, 2), round(box.height, 2)))
        for target in result.targets
        if target.state == "tracking" and (box := target.box)
    ]


class JsonLines:
    """Each result as the server would send it, flushed at once for a program that reads along."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, frame: SourceFrame, result: Result) -> None:
        self._file.write(result.model_dump_json() + "\n")
        self._file.flush()

    def close(self) -> None:
        pass


class MotChallenge:
    """Frames and pixels count from 1."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, frame: SourceFrame, result: Result) -> None:
        for target, (x, y, width, height) in seen_boxes(result):
            box = f"{x + 1:.2f},{y + 1:.2f},{width:.2f},{height:.2f}"
            self._file.write(f"{result.frame + 1},{target.id},{box},{target.confidence:.3f},-1,-1,-1\n")

    def close(self) -> None:
        pass


_CVAT_HEAD = """<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <task>
      <size>{frames}</size>
      <mode>interpolation</mode>
      <start_frame>0</start_frame>
      <stop_frame>{last}</stop_frame>
      <labels><label><name>face</name></label><label><name>object</name></label></labels>
      <original_size><width>{width}</width><height>{height}</height></original_size>
    </task>
  </meta>
"""
_CVAT_BOX = (
    '    <box frame="{}" outside="{}" occluded="{}" keyframe="1"'
    ' xtl="{:.2f}" ytl="{:.2f}" xbr="{:.2f}" ybr="{:.2f}" z_order="0"/>\n'
)


class Cvat:
    """CVAT for video 1.1. A coasting box is `occluded`; the `given` targets are objects and the rest faces.

    The format groups boxes by target, so they wait in a temporary database, which spills to disk.
    """

    def __init__(self, file: TextIO, given: Container[int]) -> None:
        self._file, self._given = file, given
        self._boxes = sqlite3.connect("")
        self._boxes.execute("CREATE TABLE boxes (id, frame, outside, occluded, xtl, ytl, xbr, ybr)")
        self._shown: dict[int, tuple[bool, float, float, float, float]] = {}
        self._head = {"frames": 0, "last": 0, "width": 0, "height": 0}

    def write(self, frame: SourceFrame, result: Result) -> None:
        shown = {
            target.id: (target.state == "coasting", box.x, box.y, box.x + box.width, box.y + box.height)
            for target in result.targets
            if (box := target.box)
        }
        # CVAT carries a track on until a box says that it is outside.
        rows = [
            (key, result.frame, int(key not in shown), *box) for key, box in (self._shown | shown).items()
        ]
        self._boxes.executemany("INSERT INTO boxes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self._shown = shown
        self._head.update(
            frames=result.frame + 1, last=result.frame, width=result.width, height=result.height
        )

    def close(self) -> None:
        self._file.write(_CVAT_HEAD.format(**self._head))
        with closing(self._boxes):
            rows = self._boxes.execute("SELECT * FROM boxes ORDER BY id, frame")
            for target, boxes in itertools.groupby(rows, key=lambda row: row[0]):
                label = "object" if target in self._given else "face"
                self._file.write(f'  <track id="{target}" label="{label}" source="auto">\n')
                self._file.writelines(_CVAT_BOX.format(*row[1:]) for row in boxes)
                self._file.write("  </track>\n")
        self._file.write("</annotations>\n")
