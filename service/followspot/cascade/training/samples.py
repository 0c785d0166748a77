"""Folders of pictures to training samples."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np
from natsort import natsorted

from followspot.cascade.training.settings import WINDOW_SIDES, TrainingSettings
from followspot.errors import InvalidFileError
from followspot.jit import Bytes

FEWEST_POSITIVES = 20
_FEWEST_BACKGROUNDS = 2  # one to train on, and one to hold back
_SUFFIXES = {
    ".jpg",
    ".jpeg",
    ".png",
    ".webp",
    ".bmp",
    ".pbm",
    ".pgm",
    ".ppm",
    ".tif",
    ".tiff",
    ".gif",
    ".avif",
    ".heic",
}
_USUAL_SIDE = 24  # pixels, of a window
_LARGEST_BACKGROUND = 640 * 480  # pixels
_ALL_BACKGROUNDS = 400_000_000  # pixels: with many backgrounds, each is kept smaller

# The most by which augmentation changes a positive, either way.
_TURN = 8.0  # degrees
_ZOOM = 0.07  # logarithm
_SHIFT = 0.035  # windows

Size = tuple[int, int]
Warn = Callable[[str], None]


class Pictures(NamedTuple):
    """Grey pictures. Positives are twice the window's size, so that a warp does not blur them."""

    positives: list[Bytes]
    backgrounds: list[Bytes]


class Samples(NamedTuple):
    window: Size
    training: Pictures
    held_back: Pictures


def read_samples(
    positives: Path, backgrounds: Sequence[Path], settings: TrainingSettings, warn: Warn
) -> Samples:
    """Read the folders and those inside them. `warn` is told of each file that is skipped."""
    files = [_files(folder) for folder in backgrounds]
    positive_files = _files(positives)
    if both := {path.resolve() for found in files for path in found} & {
        path.resolve() for path in positive_files
    }:
        raise InvalidFileError(f"{min(both)} is both a positive and a background; keep the folders apart.")

    largest = (2 * max(settings.window or (_USUAL_SIDE,))) ** 2
    crops = [_at_most(picture, largest) for _, picture in _pictures(positive_files, warn)]
    if len(crops) < FEWEST_POSITIVES:
        raise InvalidFileError(
            f"Training needs at least {FEWEST_POSITIVES} positives; {positives} has {len(crops)} usable."
        )
    window = settings.window or _usual_window(crops)
    crops, held_crops = _split(
        [resized(crop, (2 * window[0], 2 * window[1])) for crop in crops], settings.held_back
    )

    largest = min(_LARGEST_BACKGROUND, _ALL_BACKGROUNDS // max(sum(map(len, files)), 1))
    scenes: list[Bytes] = []
    held_scenes: list[Bytes] = []
    for found in files:
        kept, held = _split(list(_backgrounds(found, window, largest, warn)), settings.held_back)
        scenes, held_scenes = scenes + kept, held_scenes + held
    if not held_scenes:
        raise InvalidFileError(
            f"Training needs a folder with at least {_FEWEST_BACKGROUNDS} backgrounds; "
            f"found {len(scenes)} that can be used in {', '.join(map(str, backgrounds))}."
        )
    return Samples(window, Pictures(crops, scenes), Pictures(held_crops, held_scenes))


def resized(picture: Bytes, size: Size) -> Bytes:
    return cast(Bytes, cv2.resize(picture, size, interpolation=cv2.INTER_AREA))


def augment(random: np.random.Generator, positives: Sequence[Bytes], count: int, mirror: bool) -> Bytes:
    """Each positive at the window's size, then slightly turned, zoomed and shifted ones, up to `count`."""
    height, width = (side // 2 for side in positives[0].shape)
    windows = np.empty((max(count, len(positives)), height, width), np.uint8)
    changes = random.uniform(-1, 1, (len(windows), 5))
    changes[: len(positives)] = 0
    for index, (turn, zoom, across, down, flip) in enumerate(changes.tolist()):
        warp = cv2.getRotationMatrix2D((width - 0.5, height - 0.5), turn * _TURN, math.exp(zoom * _ZOOM) / 2)
        warp[:, 2] += (across * _SHIFT - 0.5) * width, (down * _SHIFT - 0.5) * height
        window = cv2.warpAffine(
            positives[index % len(positives)], warp, (width, height), borderMode=cv2.BORDER_REPLICATE
        )
        windows[index] = window[:, ::-1] if mirror and flip < 0 else window
    return windows


def _files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InvalidFileError(f"{folder} is not a folder.")
    found = (path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES)
    return natsorted(
        path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts)
    )


def _pictures(files: Sequence[Path], warn: Warn) -> Iterator[tuple[Path, Bytes]]:
    for path in files:
        try:
            picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
        except (OSError, cv2.error):
            picture = None
        if picture is None:
            warn(f"Skipped {path}: it cannot be read as an image.")
        else:
            yield path, cast(Bytes, picture)


def _backgrounds(files: Sequence[Path], window: Size, largest: int, warn: Warn) -> Iterator[Bytes]:
    for path, picture in _pictures(files, warn):
        if picture.shape[1] < window[0] or picture.shape[0] < window[1]:
            warn(f"Skipped {path}: it is smaller than the {window[0]}x{window[1]} window.")
        else:
            yield _at_most(picture, largest, window)


def _at_most(picture: Bytes, pixels: int, least: Size = (1, 1)) -> Bytes:
    height, width = picture.shape
    factor = max(min(math.sqrt(pixels / picture.size), 1), least[0] / width, least[1] / height)
    return resized(picture, (round(width * factor), round(height * factor)))


def _usual_window(crops: Sequence[Bytes]) -> Size:
    height, width = np.median([crop.shape for crop in crops], axis=0).tolist()
    factor = min(_USUAL_SIDE / max(width, height), 1)
    return max(round(width * factor), WINDOW_SIDES[0]), max(round(height * factor), WINDOW_SIDES[0])


def _split(pictures: list[Bytes], share: float) -> tuple[list[Bytes], list[Bytes]]:
    """Hold back the last ones: neighbours by name are often near copies, which flatter a random draw."""
    kept = max(len(pictures) - math.ceil(len(pictures) * share), 1)
    return pictures[:kept], pictures[kept:]
