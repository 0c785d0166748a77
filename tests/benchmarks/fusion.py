"""What each part of the default tracker earns, what its confidence means, and how often it starts on nothing.

python -m tests.benchmarks.fusion
python -m tests.benchmarks.fusion --write-baseline    # after a change that is meant to alter accuracy
"""

import argparse
import dataclasses
import json
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from followspot import Session, warm_up
from followspot.offline.sequences import find_sequences
from followspot.offline.sources import open_source
from tests.benchmarks import absence
from tests.benchmarks.accuracy import (
    STARTS,
    Ours,
    decoded,
    mean_auc,
    ms_per_frame,
    print_table,
    recipe_for,
    run_crowd,
    run_one_target,
)
from tests.footage import DATA

BASELINE = Path(__file__).with_name("baseline.json")
FOLDERS = ("faces", "objects")
PARTS = {
    "Colour table": "colour=false",
    "Size and aspect ratio": "scale=false",
    "Roll": "roll=false",
    "Kalman filters": "kalman=false",
    "Cascade": "cascade=false",
    "Warping": "warping=false",
    "MI selection": "selection.rule=off",
    "Fisher templates": "appearance=false",
    "Roaming": "roaming=false",
}
COLUMNS = {
    "faces": ("AUC, faces", ".3f"),
    "objects": ("AUC, objects", ".3f"),
    "crowd": ("IDF1, crowd", ".3f"),
    "false": ("Tracked while away", ".0%"),
    "back": ("Held once back", ".0%"),
    "ms": ("ms a frame, faces", ".2f"),
}


def crowds():
    """The doorway as it is, mirrored, at 640x480, and from a later frame, each with its labels."""
    (sequence,) = find_sequences(DATA / "crowd")
    frames = decoded(sequence)

    def relabelled(change, skipped=0):
        tracks = {
            frame - skipped: {face: change(*box) for face, box in boxes.items()}
            for frame, boxes in sequence.tracks.items()
        }
        return dataclasses.replace(sequence, tracks=tracks)

    yield sequence, frames
    width = frames[0].shape[1]
    yield relabelled(lambda x, y, w, h: (width - x - w, y, w, h)), [cv2.flip(frame, 1) for frame in frames]
    smaller = [cv2.resize(frame, None, fx=0.8, fy=0.8, interpolation=cv2.INTER_AREA) for frame in frames]
    yield relabelled(lambda *box: tuple(0.8 * value for value in box)), smaller
    yield relabelled(lambda *box: box, skipped=3), frames[3:]


def sequences():
    return [sequence for folder in FOLDERS for sequence in find_sequences(DATA / folder)]


def measure(recipes):
    """For each named recipe, the figures of COLUMNS. Each is a mean over many starts."""
    figures, idf1s, outcomes = defaultdict(dict), defaultdict(list), defaultdict(list)
    contenders = {name: partial(Ours, recipe) for name, recipe in recipes.items()}
    for folder in FOLDERS:
        for name, runs in run_one_target(contenders, folder, STARTS).items():
            figures[name][folder] = mean_auc(runs)
            figures[name].setdefault("ms", ms_per_frame(runs))
    for sequence, frames in crowds():
        for name, recipe in recipes.items():
            idf1s[name].append(run_crowd(recipe, sequence, frames)["idf1"])
    every = sequences()
    elsewhere = decoded(every[-1])
    for sequence in every:
        frames = decoded(sequence)
        for clip in absence.clips(frames, sequence.boxes, elsewhere):
            for name, recipe in recipes.items():
                outcomes[name] += filter(None, [absence.outcome(recipe, *clip)])
        elsewhere = frames
    for name in recipes:
        false, back = np.mean(outcomes[name], axis=0).tolist()
        figures[name] |= {"crowd": float(np.mean(idf1s[name])), "false": false, "back": back}
    return figures


def false_starts():
    """The targets that start in the video with no faces, and the photos that start one in a second."""

    def starts(frames):
        session = Session()
        return sum(event.type == "found" for frame in frames for event in session.process(frame).events)

    video = open_source(DATA / "no_faces" / "bottle-detection.mp4").frames()
    photos = sorted((DATA / "no_faces" / "photos").glob("*.jpg"))
    in_photos = sum(starts([cv2.imread(str(photo))] * 30) > 0 for photo in photos)
    return starts(frame.pixels() for frame in video), in_photos


def print_confidence():
    """Over frames that have a box, from the first, the middle and the last label of every sequence."""
    rows, recipe = [], recipe_for("fusion")
    for sequence in sequences():
        frames, labels = decoded(sequence), sequence.boxes
        for part in np.s_[:], np.s_[len(labels) // 2 :], np.s_[::-1]:
            rows.append(absence.follow(recipe, frames[part], labels[part][0], labels[part]))
    _, confidence, overlap = np.hstack(rows)
    table = []
    for low, high in (0, 0.25), (0.25, 0.5), (0.5, 0.8), (0.8, 0.9), (0.9, 1):
        chosen = overlap[(confidence > low) & (confidence <= high)]
        table.append([f"{low} to {high}", (len(chosen), ",d"), (np.mean(chosen > 0.5), ".0%")])
    print_table(["Confidence", "Frames", "IoU over 0.5"], table)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--write-baseline", action="store_true")
    cv2.setNumThreads(1)
    warm_up()
    recipes = {"Nothing": recipe_for("fusion")}
    if parser.parse_args().write_baseline:
        (figures,) = measure(recipes).values()
        kept = {key: round(value, 3) for key, value in figures.items() if key != "ms"}
        BASELINE.write_text(json.dumps(kept, indent=2) + "\n")
        return
    recipes |= {name: recipe_for("fusion", f"fusion.{setting}") for name, setting in PARTS.items()}
    print_table(
        ["Switched off", *(title for title, _ in COLUMNS.values())],
        [
            [name, *((row[key], form) for key, (_, form) in COLUMNS.items())]
            for name, row in measure(recipes).items()
        ],
    )
    print_confidence()
    print("Targets in the video with no faces: {}. Photos that start one: {}.".format(*false_starts()))


if __name__ == "__main__":
    main()
