"""Timing rivals side by side: they take turns in short rounds, and the median round counts."""

import statistics
import time

from followspot import Box, Session, SessionConfig


def cases(clip):
    return {"a given box": clip.box, "detection on": None}


def library(box, *more):
    """A session that follows the boxes alone if any is given, and otherwise finds faces."""
    session = Session(SessionConfig(detect_faces=box is None))
    for given in filter(None, (box, *more)):
        session.add_target(Box(**given))
    return session


def each(process):
    return lambda frames: [process(frame) for frame in frames]


def race(clip, *rivals, clocks=None, rounds=7, laps=1):
    """Each rival's milliseconds a frame. A lap goes to the clip's end and back, so the next follows on."""
    frames = list(clip.looped(laps * (2 * len(clip.frames) - 2)))
    times = [[] for _ in rivals]
    for _ in range(rounds):
        for rival, own, clock in zip(rivals, times, clocks or [time.perf_counter] * len(rivals), strict=True):
            began = clock()
            rival(frames)
            own.append((clock() - began) * 1000 / len(frames))
    return [statistics.median(own) for own in times]
