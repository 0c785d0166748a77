"""How well `Appearance` tells a face that it has learnt from strangers and from the background.

python -m tests.benchmarks.appearance
"""

import csv
from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np

from followspot.fisher.appearance import Appearance
from followspot.imaging.frame import frame_from_array
from followspot.offline.scores import overlaps
from followspot.offline.sequences import find_sequences
from tests.benchmarks.accuracy import decoded, print_table
from tests.benchmarks.chen_park import region_of
from tests.footage import DATA

LEARNT = np.s_[-56::5]  # of the frames before a loss
LATER = np.s_[10:90]  # of the frames after it
DRAWS = 8  # of each kind, for each loss
SHIFT, ZOOM = 0.04, 0.06  # deviations of a tested box from its label, in box sizes


class View(NamedTuple):
    image: np.ndarray
    box: np.ndarray
    faces: np.ndarray
    """Every labelled box in the picture."""


def losses(tracks, every):
    """What was learnt, the same face later, and strangers, for losses along each face's list of views."""
    for index, track in enumerate(tracks):
        strangers = [view for other in tracks[:index] + tracks[index + 1 :] for view in other]
        for loss in range(15, len(track) - 15, every):
            yield track[:loss][LEARNT], track[loss:][LATER], strangers


def faces():
    sequences = find_sequences(DATA / "faces")
    return losses(
        [
            [View(image, box, box[None]) for image, box in zip(decoded(each), each.boxes, strict=True)]
            for each in sequences
        ],
        30,
    )


def crowd():
    (sequence,) = find_sequences(DATA / "crowd")
    frames, tracks = decoded(sequence), defaultdict(list)
    for number, boxes in sorted(sequence.tracks.items()):
        for person, box in boxes.items():
            tracks[person].append(View(frames[number], np.array(box), np.array(list(boxes.values()))))
    return losses(list(tracks.values()), 12)


def head_pose(random):
    """Three poses are learnt. Other poses, and other people before the same wall, come at other exposures."""
    sittings = defaultdict(list)
    for row in csv.DictReader((DATA / "head_pose" / "labels.csv").read_text().splitlines()):
        if abs(int(row["yaw"])) <= 45:
            image = cv2.imread(str(DATA / "head_pose" / "img" / row["file"]))
            box = np.array([float(row[key]) for key in ("x", "y", "width", "height")])
            exposed = cv2.convertScaleAbs(image, alpha=random.uniform(0.6, 1.2))
            sittings[row["person"], row["series"]].append(View(exposed, box, box[None]))
    for (person, _), views in list(sittings.items()) * 3:
        own = [views[index] for index in random.permutation(len(views))]
        yield (
            own[:3],
            own[3:],
            [view for key, others in sittings.items() if key[0] != person for view in others],
        )


def jittered(random, view):
    region = region_of(view.box).grown(float(np.exp(random.normal(0, ZOOM))))
    across, down = (random.normal(0, SHIFT, 2) * view.box[2:]).tolist()
    return frame_from_array(view.image), region._replace(x=region.x + across, y=region.y + down)


def elsewhere(random, view):
    """The one of some random places that is least on a face."""
    corners = random.random((20, 2)) * (view.image.shape[1::-1] - view.box[2:])
    boxes = np.hstack([corners, np.tile(view.box[2:], (20, 1))])
    return frame_from_array(view.image), region_of(
        boxes[overlaps(boxes[:, None], view.faces).max(axis=1).argmin()]
    )


def main():
    random, rows = np.random.default_rng(0), []
    for name, cases in {"faces": faces, "head_pose": lambda: head_pose(random), "crowd": crowd}.items():
        scores = {True: [], False: []}
        for seed, (learnt, later, strangers) in enumerate(cases()):
            appearance = Appearance(seed)
            for view in learnt:
                appearance.learn(frame_from_array(view.image), region_of(view.box))
            for _ in range(DRAWS):
                own, other = later[random.integers(len(later))], strangers[random.integers(len(strangers))]
                tested = jittered(random, own), jittered(random, other), elsewhere(random, own)
                for face, found in scores.items():
                    found.append([appearance.similarity(*each, face=face) for each in tested])
        for face, found in scores.items():
            same, stranger, _ = kinds = np.transpose(found)
            accepted = [((kind >= 0.5).mean(), ".0%") for kind in kinds]
            rows.append(
                [
                    name,
                    "head and shoulders" if face else "box",
                    ((same[:, None] > stranger).mean(), ".2f"),
                    *accepted,
                ]
            )
    print_table(["Footage", "Looks at", "AUC", "Same accepted", "Strangers", "Background"], rows)


if __name__ == "__main__":
    main()
