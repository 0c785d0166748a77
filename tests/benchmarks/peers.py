"""The trackers that ours are measured against, behind two calls. Their models are in ../shared/data/peers.

One target: `start(frame, box)`, then `update(frame)` gives a box or None. Boxes are x, y, width, height.
"""

import json
import subprocess
from pathlib import Path

import cv2
import numpy as np

from tests.footage import DATA

MODELS = DATA / "peers"


class Still:
    """Never moves its box. A tracker that cannot beat this does not track."""

    def start(self, frame, box):
        self.box = box

    def update(self, frame):
        return self.box


class _OpenCvTracker:
    def start(self, frame, box):
        self.tracker.init(frame, [round(value) for value in box])

    def update(self, frame):
        found, box = self.tracker.update(frame)
        return box if found else None


class NanoTrack(_OpenCvTracker):
    def __init__(self):
        parameters = cv2.TrackerNano.Params()
        parameters.backbone = str(MODELS / "nanotrack_backbone_sim.onnx")
        parameters.neckhead = str(MODELS / "nanotrack_head_sim.onnx")
        self.tracker = cv2.TrackerNano.create(parameters)


class Csrt(_OpenCvTracker):
    """Only in opencv-contrib-python-headless, which cannot share an environment with the plain wheel."""

    available = hasattr(cv2, "TrackerCSRT")

    def __init__(self):
        self.tracker = cv2.TrackerCSRT.create()


class YuNet:
    """A face detector. As a tracker of one target, it takes the detection nearest to its last box."""

    def __init__(self):
        model = str(MODELS / "face_detection_yunet_2023mar.onnx")
        self.detector = cv2.FaceDetectorYN.create(model, "", (320, 320), score_threshold=0.5)

    def detect(self, frame):
        """Rows of x, y, width, height and score."""
        self.detector.setInputSize(frame.shape[1::-1])
        faces = self.detector.detect(frame)[1]
        return np.empty((0, 5)) if faces is None else faces[:, [0, 1, 2, 3, -1]].astype(float)

    def start(self, frame, box):
        self.box = np.array(box)

    def update(self, frame):
        faces = self.detect(frame)[:, :4]
        if not len(faces):
            return None
        offsets = faces - self.box
        self.box = faces[np.linalg.norm(offsets[:, :2] + offsets[:, 2:] / 2, axis=1).argmin()]
        return self.box


def bytetrack(detections, python):
    """Link each frame's detections into tracks, with the `trackers` package that `python` has.

    That package requires another OpenCV wheel, so it lives in an environment of its own.
    """
    script = Path(__file__).with_name("bytetrack.py")
    given = json.dumps([faces.tolist() for faces in detections])
    linked = json.loads(subprocess.check_output([python, "-P", script], input=given, text=True))
    return {frame: {row[0]: tuple(row[1:]) for row in rows} for frame, rows in enumerate(linked)}
