"""The files that a run writes: checked before it starts, and opened once there is a result to put in them."""

import os
import sys
from collections.abc import Container, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from followspot.errors import InvalidFileError
from followspot.offline.blurring import BlurredVideo
from followspot.offline.drawing import DrawnVideo
from followspot.offline.exports import Cvat, Export, JsonLines, MotChallenge
from followspot.offline.recipe import Recipe
from followspot.offline.video_writer import FORMATS as VIDEO_FORMATS
from followspot.offline.video_writer import VideoWriter
from followspot.session.results import Result

_SUFFIXES = (".jsonl", ".txt", ".xml", *VIDEO_FORMATS)


def check_output(path: Path, suffixes: Sequence[str], inputs: Iterable[Path]) -> None:
    """Refuse now what would fail after a long run, or would destroy what the run reads."""
    if path.exists() and any(path.samefile(source) for source in inputs):
        raise InvalidFileError(f"{path} is an input, and is never overwritten; name another file.")
    if path.suffix.lower() not in suffixes:
        raise InvalidFileError(
            f"{path}: the extension picks the format, and must be one of {' '.join(suffixes)}."
        )
    if not path.parent.is_dir():
        raise InvalidFileError(f"{path} cannot be written: there is no folder {path.parent}.")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InvalidFileError(f"{path} cannot be written: it is a folder, or permission is denied.")


@dataclass(frozen=True)
class Outputs:
    paths: Sequence[Path]
    """With none, JSON Lines go to standard output."""
    blur: bool = False

    def check(self, inputs: Sequence[Path]) -> None:
        for path in self.paths:
            check_output(path, _SUFFIXES, inputs)
        if len({path.resolve() for path in self.paths}) < len(self.paths):
            raise InvalidFileError("The same output file is named twice.")
        if self.blur and not any(path.suffix.lower() in VIDEO_FORMATS for path in self.paths):
            raise InvalidFileError("Blurring needs a video to write, such as --out blurred.mp4.")

    def open(
        self, stack: ExitStack, first: Result, fps: float, recipe: Recipe, given: Container[int]
    ) -> list[Export]:
        """The exports, which leaving `stack` completes."""

        def export(path: Path) -> Export:
            suffix = path.suffix.lower()
            if suffix in VIDEO_FORMATS:
                video = VideoWriter(path, first.width, first.height, fps)
                return BlurredVideo(video, recipe) if self.blur else DrawnVideo(video)
            file = stack.enter_context(path.open("w", encoding="utf-8", newline="\n"))
            if suffix == ".xml":
                return Cvat(file, given)
            return JsonLines(file) if suffix == ".jsonl" else MotChallenge(file)

        return [stack.enter_context(closing(export(path))) for path in self.paths] or [JsonLines(sys.stdout)]
