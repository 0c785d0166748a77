"""A session run over a labelled sequence, and scored."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from followspot.errors import InvalidBoxError, InvalidFileError
from followspot.geometry import Box
from followspot.offline.exports import seen_boxes
from followspot.offline.labels import Tracks
from followspot.offline.recipe import Recipe
from followspot.offline.scores import ManyTargetScores, OneTargetScores, score_many_targets, score_one_target
from followspot.offline.sequences import LabelledSequence, ManyTargetSequence, OneTargetSequence
from followspot.offline.sources import SourceFrame
from followspot.offline.tracking import track_frame


class Evaluation(NamedTuple):
    name: str
    frames: int
    ms_per_frame: float
    """The mean time of tracking, without decoding."""
    scores: OneTargetScores | ManyTargetScores


def evaluate(
    sequence: LabelledSequence, recipe: Recipe, on_frame: Callable[[], object] = lambda: None
) -> Evaluation:
    def frames() -> Iterator[SourceFrame]:
        with closing(sequence.source.frames()) as all_frames:
            for frame in all_frames:
                yield frame
                on_frame()

    if isinstance(sequence, OneTargetSequence):
        return _one_target(sequence, frames(), recipe)
    return _many_targets(sequence, frames(), recipe)


def _one_target(sequence: OneTargetSequence, frames: Iterator[SourceFrame], recipe: Recipe) -> Evaluation:
    """One pass from the first label, with no restarts."""
    labels = sequence.boxes
    first = int(np.isnan(labels[:, 0]).argmin())
    x, y, width, height = labels[first]
    session = recipe.preferring(detect_faces=False).session()
    try:
        target_id = session.add_target(Box(x=x, y=y, width=width, height=height))
    except InvalidBoxError as error:
        raise InvalidFileError(f"{sequence.name}, first label: {error}") from error
    found, times, count = np.full_like(labels, np.nan), [], 0
    for count, frame in enumerate(frames, 1):
        if first < count <= len(labels):
            result = track_frame(session, frame)
            times.append(result.timing_ms.track)
            for target in result.targets:
                if target.id == target_id and (box := target.box):
                    found[count - 1] = box.x, box.y, box.width, box.height
    if count != len(labels):
        raise InvalidFileError(
            f"{sequence.name} has {count} frames but {len(labels)} rows of labels. "
            "Give each frame a row; 0,0,0,0 marks one with no label."
        )
    return Evaluation(sequence.name, len(times), float(np.mean(times)), score_one_target(found, labels))


def _many_targets(sequence: ManyTargetSequence, frames: Iterator[SourceFrame], recipe: Recipe) -> Evaluation:
    """No first box: the session finds its targets."""
    session = recipe.session()
    found: Tracks = {}
    times = []
    for frame in frames:
        result = track_frame(session, frame)
        times.append(result.timing_ms.track)
        found[result.frame] = {target.id: box for target, box in seen_boxes(result)}
    if (last := max(sequence.tracks) + 1) > len(times):
        raise InvalidFileError(f"{sequence.name} has {len(times)} frames, but labels up to frame {last}.")
    return Evaluation(
        sequence.name, len(times), float(np.mean(times)), score_many_targets(found, sequence.tracks)
    )
