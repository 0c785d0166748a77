"""`detect_faces` beside OpenCV's `detectMultiScale`, and the poses, sizes and light that both miss.

    python -m tests.benchmarks.detection [speed] [misses]

Both run one cascade on one thread, from 24 px at a scale step of 1.1; OpenCV with minNeighbors 6.
Times are CPU time on BGR arrays.
"""

import itertools
import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from followspot import Box, detect_faces
from followspot.cascade.model import default_cascade
from followspot.geometry import Region
from followspot.offline.sequences import find_sequences
from tests.benchmarks.accuracy import print_table, timed
from tests.footage import DATA, overlap
from tests.head_pose import stills

FACE_FILE = Path(cv2.data.haarcascades) / "haarcascade_frontalface_alt.xml"
SAME_FACE = 0.5  # IoU between the two detectors' boxes
ON_LABEL = 0.3  # IoU with a labelled box


class OpenCv:
    def __init__(self):
        self.classifier = cv2.CascadeClassifier(str(FACE_FILE))

    def __call__(self, image):
        """Its windows, cut to the shape of our boxes."""
        windows = self.classifier.detectMultiScale(image, 1.1, 6, minSize=(24, 24))
        boxes = (Box(x=x, y=y, width=width, height=height) for x, y, width, height in windows)
        return [default_cascade().object_in(Region.from_box(box)).to_box() for box in boxes]


def every(folder, step):
    return [
        frame.pixels()
        for sequence in find_sequences(DATA / folder)
        for frame in itertools.islice(sequence.source.frames(), 0, None, step)
    ]


def matched(faces, others):
    return sum(any(overlap(face, other) > SAME_FACE for other in others) for face in faces)


def speed():
    sets = {
        "faces": every("faces", 15),
        "crowd": every("crowd", 8),
        "head_pose": [still.pixels() for still in stills()[::4]],
        "no_faces": [cv2.imread(str(path)) for path in sorted((DATA / "no_faces/photos").iterdir())[::4]],
    }
    opencv, totals = OpenCv(), {}
    detect_faces(sets["faces"][0])
    for name, images in sets.items():
        totals[name] = np.zeros(6)
        for image in tqdm(images, name, leave=False, disable=None):
            ((ours,), (our_time,)), ((theirs,), (their_time,)) = (
                timed(detector, [image]) for detector in (detect_faces, opencv)
            )
            totals[name] += 1, our_time, their_time, len(ours), len(theirs), matched(theirs, ours)
    totals["All"] = sum(totals.values())
    print_table(
        ["Set", "Pictures", "Our ms", "OpenCV's ms", "Ratio", "Our faces", "OpenCV's", "Of those, we find"],
        [
            [
                name,
                (count, ".0f"),
                (1000 * our_time / count, ".1f"),
                (1000 * their_time / count, ".1f"),
                (their_time / our_time, ".1f"),
                (ours, ".0f"),
                (theirs, ".0f"),
                (shared / theirs if theirs else np.nan, ".1%"),
            ]
            for name, (count, our_time, their_time, ours, theirs, shared) in totals.items()
        ],
    )


def as_it_is(still):
    return still.pixels(), still.box


def rolled(degrees, still):
    image = still.pixels()
    turn = cv2.getRotationMatrix2D(Region.from_box(still.box)[:2], degrees, 1)
    return cv2.warpAffine(image, turn, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE), still.box


def shrunk(height, still):
    factor = height / still.box.height
    image = cv2.resize(still.pixels(), None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    return image, Region.from_box(still.box).scaled(factor).to_box()


def exposed(gain, still):
    return cv2.convertScaleAbs(still.pixels(), alpha=gain), still.box


def side_lit(share, still):
    """The light falls across the middle of the face, to that share."""
    image, (x, _, width, _) = still.pixels(), Region.from_box(still.box)
    gains = np.interp(np.arange(image.shape[1]), [x - width / 8, x + width / 8], [1, share])
    return (image * gains[:, None]).astype(np.uint8), still.box


def blurred(share, still):
    return cv2.GaussianBlur(still.pixels(), (0, 0), share * still.box.height), still.box


def covered(share, still):
    """Grey from the chin up."""
    image, box = still.pixels(), still.box
    image[round(box.y + (1 - share) * box.height) :] = 128
    return image, box


def misses():
    everyone, opencv = stills(), OpenCv()
    frontal = [still for still in everyone if still.pitch == 0 and abs(still.yaw) <= 15]
    level = [still for still in everyone if still.pitch == 0]
    cases = {
        f"Yaw {yaw}°": (as_it_is, [still for still in level if abs(still.yaw) == yaw])
        for yaw in range(0, 91, 15)
    }
    for pitch in (-30, -15, 15, 30):
        cases[f"Pitch {pitch}°"] = as_it_is, [still for still in everyone if still.pitch == pitch]
    for title, change, amounts in [
        ("Roll {}°", rolled, (10, 20, 30, 45)),
        ("Face {} px high", shrunk, (48, 32, 24, 20)),
        ("Exposure times {}", exposed, (3, 0.5, 0.25, 0.125)),
        ("One side lit at {:.0%}", side_lit, (0.5, 0.25, 0.1)),
        ("Blur of {:.0%} of the face", blurred, (0.03, 0.06)),
        ("Lowest {:.0%} covered", covered, (0.25, 0.45)),
    ]:
        cases |= {title.format(amount): (partial(change, amount), frontal) for amount in amounts}
    rows = []
    for name, (change, chosen) in tqdm(cases.items(), "misses", leave=False, disable=None):
        found = [
            [any(overlap(face, box) > ON_LABEL for face in find(image)) for find in (detect_faces, opencv)]
            for image, box in map(change, chosen)
        ]
        rows.append([name, (len(found), "d"), *((share, ".0%") for share in np.mean(found, axis=0))])
    print_table(["head_pose", "Pictures", "We find", "OpenCV finds"], rows)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for part in sys.argv[1:] or ("speed", "misses"):
        {"speed": speed, "misses": misses}[part]()
