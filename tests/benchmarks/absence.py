"""Labelled footage with its target taken away for a while: does a tracker say so, and find it again?"""

from typing import NamedTuple

import cv2
import numpy as np

from followspot import Box
from followspot.offline.scores import overlaps

BEFORE, AWAY, AFTER = 25, 45, 40  # frames
GRACE = 5  # frames that a tracker may take to notice
HELD = 0.3  # IoU
MARGIN = 0.2  # of the box, removed with it on each side


class Outcome(NamedTuple):
    false: float
    """The share of frames without the target in which it was reported as `tracking`."""
    back: float
    """The share of frames after its return in which it was tracked, with its id."""


def clips(frames, labels, elsewhere):
    """For each of two moments, three clips: a cut to `elsewhere`; the target painted out; and covered."""
    length = BEFORE + AWAY + AFTER
    for first in (0, len(frames) // 2) if len(frames) > 2 * length else (0,):
        part, boxes = frames[first : first + length], labels[first : first + length]
        away = list(zip(part, boxes, strict=True))[BEFORE : BEFORE + AWAY]
        x, _, width, _ = boxes[BEFORE]
        shift = round(1.6 * width) * (-1 if x < part[0].shape[1] / 2 else 1)
        for middle in (
            [cv2.resize(frame, part[0].shape[1::-1]) for frame in elsewhere[:AWAY]],
            [_replaced(frame, box, _painted_out) for frame, box in away],
            [_replaced(frame, box, lambda image, _, by=shift: np.roll(image, by, 1)) for frame, box in away],
        ):
            yield [*part[:BEFORE], *middle, *part[BEFORE + AWAY :]], boxes


def _replaced(frame, box, fill):
    mask, (x, y, width, height) = np.zeros(frame.shape[:2], np.uint8), box
    corners = np.array([x, y]) + np.array([[-MARGIN], [1 + MARGIN]]) * [width, height]
    cv2.rectangle(mask, *corners.astype(int).tolist(), 255, cv2.FILLED)
    return np.where(mask[..., None], fill(frame, mask), frame)


def _painted_out(frame, mask):
    small, hole = (cv2.resize(image, None, fx=0.25, fy=0.25) for image in (frame, mask))
    return cv2.resize(cv2.inpaint(small, hole, 3, cv2.INPAINT_TELEA), frame.shape[1::-1])


def follow(recipe, frames, box, labels):
    """For each frame: whether the target was `tracking`, its confidence, and its IoU with the label."""
    session, rows = recipe.detecting(False).session(), []
    session.add_target(Box(**dict(zip(Box.model_fields, box, strict=True))))
    for frame, label in zip(frames, labels, strict=True):
        target = next(iter(session.process(frame).targets), None)
        box = target and target.box
        overlap = overlaps(np.array([value for _, value in box]), label) if box else 0.0
        rows.append((bool(target) and target.state == "tracking", target.confidence if box else 0.0, overlap))
    return np.array(rows).T


def outcome(recipe, frames, labels):
    """None if the tracker had lost the target before it was taken away."""
    tracking, _, overlap = follow(recipe, frames, labels[0], labels)
    if overlap[BEFORE - 1] <= HELD:
        return None
    held = tracking * (overlap > HELD)
    return Outcome(tracking[BEFORE + GRACE : BEFORE + AWAY].mean(), held[BEFORE + AWAY + GRACE :].mean())
