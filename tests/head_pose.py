"""The Pointing'04 stills in the shared data: ten people, twice each, at known angles."""

import csv
from typing import NamedTuple

import cv2

from followspot import Box
from tests.footage import DATA


class Still(NamedTuple):
    file: str
    sitting: tuple[int, int]
    """The person, and which of their two series."""
    pitch: int
    yaw: int
    box: Box

    def pixels(self):
        return cv2.imread(str(DATA / "head_pose" / "img" / self.file))


def stills():
    with (DATA / "head_pose" / "labels.csv").open(newline="") as file:
        return [
            Still(
                row["file"],
                (int(row["person"]), int(row["series"])),
                int(row["pitch"]),
                int(row["yaw"]),
                Box(**{name: row[name] for name in Box.model_fields}),
            )
            for row in csv.DictReader(file)
        ]
