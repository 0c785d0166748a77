"""Short ways to play frames to a session, and to read what it said."""

import numpy as np

from followspot import Session, SessionConfig
from tests.footage import backdrop, overlap, paste

# A target is either given as a box with the finder off, or found by the finder.
STARTS = ("given", "detected")


def frame_with(*faces, size=(640, 480)):
    """A frame and its faces' boxes. Each face is x, y and then any keywords of `paste`."""
    frame = backdrop(*size)
    return frame, [paste(frame, x, y, **(pose[0] if pose else {})) for x, y, *pose in faces]


def begin(start, *boxes, **settings):
    session = Session(SessionConfig(detect_faces=start == "detected", **settings))
    for box in boxes if start == "given" else ():
        session.add_target(box)
    return session


def play(session, frames):
    return [session.process(frame) for frame in frames]


def noisy(frame, random, deviation=3):
    noise = random.integers(-2 * deviation, 2 * deviation + 1, frame.shape, np.int16)
    return np.clip(frame + noise, 0, 255).astype(np.uint8)


def events(results):
    return [(event.type, event.target) for result in results for event in result.events]


def tracking(result):
    return [target for target in result.targets if target.state == "tracking"]


def ids_on(result, box):
    return [target.id for target in tracking(result) if overlap(target.box, box) > 0.5]


def untimed(results):
    return [result.model_dump(exclude={"timing_ms"}) for result in results]
