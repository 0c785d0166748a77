"""ByteTrack with its defaults, as a filter: each frame's detections in, each frame's ids and boxes out."""

import json
import sys

import numpy as np
import supervision
from trackers import ByteTrackTracker

tracker = ByteTrackTracker()
linked = []
for faces in json.load(sys.stdin):
    rows = np.array(faces).reshape(-1, 5)
    corners = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])
    tracks = tracker.update(supervision.Detections(corners, confidence=rows[:, 4]))
    pairs = zip(tracks.tracker_id.tolist(), tracks.xyxy.tolist(), strict=True)
    linked.append([(key, x, y, right - x, bottom - y) for key, (x, y, right, bottom) in pairs if key >= 0])
json.dump(linked, sys.stdout)
