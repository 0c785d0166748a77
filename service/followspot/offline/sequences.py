"""Labelled sequences: a folder with footage and its labels."""

from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted

from followspot.errors import InvalidFileError
from followspot.offline.labels import Boxes, Tracks, read_boxes, read_tracks
from followspot.offline.sources import Source, open_source

_ONE_TARGET_LABELS = "groundtruth_rect.txt"
_MANY_TARGET_LABELS = ("gt.txt", "gt/gt.txt")


@dataclass(frozen=True)
class OneTargetSequence:
    name: str
    source: Source
    boxes: Boxes


@dataclass(frozen=True)
class ManyTargetSequence:
    name: str
    source: Source
    tracks: Tracks


LabelledSequence = OneTargetSequence | ManyTargetSequence


def find_sequences(folder: Path) -> list[LabelledSequence]:
    """The sequence in a folder, or else those in the folders directly inside it."""
    inside = natsorted((path for path in folder.iterdir() if path.is_dir()), key=lambda path: path.name)
    if sequence := _read_sequence(folder):
        return [sequence]
    if sequences := [sequence for path in inside if (sequence := _read_sequence(path))]:
        return sequences
    raise InvalidFileError(f"Neither {folder} nor a folder in it has a {_ONE_TARGET_LABELS} or a gt.txt.")


def _read_sequence(folder: Path) -> LabelledSequence | None:
    name = folder.resolve().name
    if (folder / _ONE_TARGET_LABELS).is_file():
        return OneTargetSequence(name, open_source(folder), read_boxes(folder / _ONE_TARGET_LABELS))
    for labels in _MANY_TARGET_LABELS:
        if (folder / labels).is_file():
            return ManyTargetSequence(name, open_source(folder), read_tracks(folder / labels))
    return None
