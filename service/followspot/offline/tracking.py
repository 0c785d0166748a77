"""One pass of a session over a source, into output files."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from followspot.errors import FrameTooLargeError, InvalidBoxError, InvalidFileError, UndecodableFrameError
from followspot.geometry import Box
from followspot.offline.exports import Export
from followspot.offline.outputs import Outputs
from followspot.offline.recipe import Recipe
from followspot.offline.sources import SourceFrame
from followspot.session.results import Result
from followspot.session.session import Session


class Summary(NamedTuple):
    frames: int
    targets: int


def track_frame(session: Session, frame: SourceFrame) -> Result:
    """A refusal names the frame."""
    try:
        return session.process(frame.image, frame.timestamp)
    except (UndecodableFrameError, FrameTooLargeError) as error:
        raise InvalidFileError(f"{frame.origin}: {error}") from error


def track_into(
    outputs: Outputs,
    frames: Iterable[SourceFrame],
    recipe: Recipe,
    boxes: Sequence[Box] = (),
    fps: float | None = None,
) -> Summary:
    """Track every frame that can be read. Whatever ends the run, the outputs are left complete and valid."""
    session = recipe.session()
    given = {session.add_target(box): box for box in boxes}
    exports: list[Export] = []
    tracked = found = refused = 0
    first_refusal = ""
    with ExitStack() as stack:
        for frame in frames:
            try:
                result = track_frame(session, frame)
            except InvalidFileError as refusal:
                refused, first_refusal = refused + 1, first_refusal or str(refusal)
                continue
            if not exports:
                _check_started(given, result)
                exports = outputs.open(stack, result, fps or recipe.config.fps, recipe, given)
            for export in exports:
                export.write(frame, result)
            tracked += 1
            found += sum(event.type == "found" for event in result.events)
    if refused:
        raise InvalidFileError(f"{first_refusal} Frames left out: {refused} of {refused + tracked}.")
    return Summary(tracked, found)


def _check_started(given: dict[int, Box], first: Result) -> None:
    for missing in given.keys() - {target.id for target in first.targets}:
        raise InvalidBoxError(
            f"The box lies outside the {first.width}x{first.height} frame: got {given[missing]}."
        )
