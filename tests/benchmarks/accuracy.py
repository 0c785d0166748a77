"""Our trackers beside the peers, in one run: accuracy, and time as a ratio.

    python -m tests.benchmarks.accuracy
    python -m tests.benchmarks.accuracy --other-starts --trackers fusion
    python -m tests.benchmarks.accuracy --no-peers --trackers fisher --variant paper fisher.preset=paper

Times are one thread's CPU time in the tracking call, on frames that are already decoded.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import argparse
import json
import time
import zlib
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple, get_args

import cv2
import numpy as np
from tqdm import tqdm

from followspot import Box, SessionConfig, warm_up
from followspot.offline.exports import seen_boxes
from followspot.offline.recipe import Recipe
from followspot.offline.scores import score_many_targets, score_one_target
from followspot.offline.sequences import find_sequences
from tests.benchmarks import peers
from tests.footage import DATA

TRACKERS = get_args(SessionConfig.model_fields["tracker"].annotation)
SETS = ("faces", "objects", "crowd")
STARTS = ("first", "later", "jittered", "mirrored", "reversed")
JITTER = 0.1  # the most that a first box is moved and resized, as a share of its size


class Ours:
    """A session behind the peers' two calls."""

    def __init__(self, recipe):
        self.session = recipe.detecting(False).session()

    def start(self, frame, box):
        self.session.add_target(Box(**dict(zip(Box.model_fields, box, strict=True))))
        self.session.process(frame)

    def update(self, frame):
        targets = self.session.process(frame).targets
        box = targets[0].box if targets else None
        return box and (box.x, box.y, box.width, box.height)


class Trial(NamedTuple):
    """Frames to follow from the first, their labels, and the box that the tracker is given."""

    start: str
    frames: list
    labels: np.ndarray
    box: np.ndarray


class Run(NamedTuple):
    folder: str
    sequence: str
    start: str
    auc: float
    frames: int
    seconds: float


def recipe_for(tracker, *assignments):
    return Recipe.read([f"tracker={tracker}", *assignments])


def decoded(sequence):
    return [frame.pixels() for frame in sequence.source.frames()]


def trials(sequence, starts=("first",)):
    """`later` starts a third and two thirds in, and `jittered` twice; the other starts are one trial each."""
    frames, labels = decoded(sequence), sequence.boxes
    if "first" in starts:
        yield Trial("first", frames, labels, labels[0])
    if "later" in starts:
        for first in (len(frames) // 3, 2 * len(frames) // 3):
            yield Trial("later", frames[first:], labels[first:], labels[first])
    if "jittered" in starts:
        random = np.random.default_rng(zlib.crc32(sequence.name.encode()))
        for moved, grown in random.uniform(-JITTER, JITTER, (2, 2, 2)) * labels[0, 2:]:
            yield Trial("jittered", frames, labels, labels[0] + [*moved - grown / 2, *grown])
    if "mirrored" in starts:
        mirrored = labels.copy()
        mirrored[:, 0] = frames[0].shape[1] - labels[:, 0] - labels[:, 2]
        yield Trial("mirrored", [cv2.flip(frame, 1) for frame in frames], mirrored, mirrored[0])
    if "reversed" in starts:
        yield Trial("reversed", frames[::-1], labels[::-1], labels[-1])


def timed(call, frames):
    """What `call` returns for each frame, and the seconds of CPU that each took."""
    answers, seconds = [], []
    for frame in frames:
        began = time.thread_time()
        answers.append(call(frame))
        seconds.append(time.thread_time() - began)
    return answers, np.array(seconds)


def follow(tracker, trial):
    """One pass with no restarts: the scores, and the seconds for each frame after the first."""
    tracker.start(trial.frames[0], trial.box.tolist())
    boxes, seconds = timed(tracker.update, trial.frames[1:])
    found = np.array([trial.box, *((np.nan,) * 4 if box is None else box for box in boxes)])
    return score_one_target(found, trial.labels), seconds


def run_one_target(contenders, folder, starts=("first",), only=()):
    """For each name in `contenders`, which maps names to makers of trackers: its runs on a folder of DATA."""
    runs = defaultdict(list)
    sequences = [each for each in find_sequences(DATA / folder) if not only or each.name in only]
    for sequence in tqdm(sequences, folder, leave=False, disable=None):
        for trial in trials(sequence, starts):
            for name, make in contenders.items():
                scores, seconds = follow(make(), trial)
                runs[name].append(
                    Run(folder, sequence.name, trial.start, scores.auc, len(seconds), seconds.sum())
                )
    return runs


def mean_auc(runs, **matching):
    """Over the runs whose fields match, such as `folder="faces"`; NaN if there are none."""
    chosen = [run.auc for run in runs if matching.items() <= run._asdict().items()]
    return float(np.mean(chosen)) if chosen else np.nan


def ms_per_frame(runs):
    return 1000 * sum(run.seconds for run in runs) / sum(run.frames for run in runs)


def crowd_figures(found, seconds, sequence):
    """Busy frames are those with a labelled face. Without `found`, only the times."""
    busy = seconds[sorted(sequence.tracks)]
    times = {"ms": 1000 * seconds.mean(), "p99_over_median": np.percentile(busy, 99) / np.median(busy)}
    return (score_many_targets(found, sequence.tracks)._asdict() if found else {}) | times


def run_crowd(recipe, sequence, frames):
    session = recipe.session()
    results, seconds = timed(session.process, frames)
    found = {result.frame: {target.id: box for target, box in seen_boxes(result)} for result in results}
    return crowd_figures(found, seconds, sequence)


def run_crowd_yunet(sequence, frames, bytetrack_python=None):
    """The time is the detector's alone."""
    detections, seconds = timed(peers.YuNet().detect, frames)
    return crowd_figures(
        bytetrack_python and peers.bytetrack(detections, bytetrack_python), seconds, sequence
    )


def print_table(head, rows):
    """As Markdown. A cell is text, or a number and its format; a missing number is left blank."""

    def text(cell):
        return cell if isinstance(cell, str) else "" if np.isnan(cell[0]) else format(*cell)

    lines = [head, ["---"] * len(head), *([text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
    print(flush=True)


def print_one_target(runs, starts):
    every = [run for each in runs.values() for run in each]
    folders = list(dict.fromkeys(run.folder for run in every))
    nanotrack = ms_per_frame(runs["NanoTrack"]) if "NanoTrack" in runs else np.nan
    print_table(
        ["Tracker", *(f"AUC, {folder}" for folder in folders), "ms a frame", "NanoTrack's time over it"],
        [
            [
                name,
                *((mean_auc(each, folder=folder, start="first"), ".3f") for folder in folders),
                (ms_per_frame(each), ".2f"),
                (np.nan if name == "Still" else nanotrack / ms_per_frame(each), ".1f"),
            ]
            for name, each in runs.items()
        ],
    )
    slices = {name: {"sequence": name, "start": "first"} for name in (run.sequence for run in every)}
    if len(starts) > 1:
        for folder in folders:
            slices |= {f"{folder}, {start}": {"folder": folder, "start": start} for start in starts}
            slices[f"{folder}, all starts"] = {"folder": folder}
    print_table(
        ["AUC", *runs],
        [
            [name, *((mean_auc(each, **matching), ".3f") for each in runs.values())]
            for name, matching in slices.items()
        ],
    )


def print_crowd(crowd):
    columns = {"idf1": ".3f", "mota": ".3f", "id_switches": "d", "ms": ".2f", "p99_over_median": ".2f"}
    yunet = crowd["YuNet"]["ms"] if "YuNet" in crowd else np.nan
    print_table(
        ["crowd", "IDF1", "MOTA", "Id switches", "ms a frame", "p99 over median", "YuNet's time over it"],
        [
            [
                name,
                *((row.get(key, np.nan), form) for key, form in columns.items()),
                (yunet / row["ms"], ".1f"),
            ]
            for name, row in crowd.items()
        ],
    )


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trackers", nargs="+", choices=TRACKERS, default=TRACKERS)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--only", nargs="+", default=(), metavar="SEQUENCE")
    parser.add_argument("--other-starts", action="store_true", help=f"also: {', '.join(STARTS[1:])}")
    parser.add_argument(
        "--variant",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "SETTING=VALUE"),
        help="one more row: the first of the trackers, with these settings",
    )
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument(
        "--bytetrack", metavar="PYTHON", help="one with the trackers package, for YuNet's IDF1"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every run here")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    cv2.setNumThreads(1)
    recipes = {tracker: recipe_for(tracker) for tracker in arguments.trackers}
    recipes |= {name: recipe_for(arguments.trackers[0], *settings) for name, *settings in arguments.variant}
    starts = STARTS if arguments.other_starts else STARTS[:1]
    warm_up()

    runs, crowd = defaultdict(list), {}
    for folder in (folder for folder in arguments.sets if folder != "crowd"):
        contenders = {name: partial(Ours, recipe) for name, recipe in recipes.items()}
        if not arguments.no_peers:
            contenders |= {"NanoTrack": peers.NanoTrack, "Still": peers.Still}
            contenders |= {"CSRT": peers.Csrt} if peers.Csrt.available else {}
            contenders |= {"YuNet": peers.YuNet} if folder == "faces" else {}
        for name, each in run_one_target(contenders, folder, starts, arguments.only).items():
            runs[name] += each
    if runs:
        print_one_target(runs, starts)
    if "crowd" in arguments.sets:
        (sequence,) = find_sequences(DATA / "crowd")
        frames = decoded(sequence)
        crowd = {name: run_crowd(recipe, sequence, frames) for name, recipe in recipes.items()}
        if not arguments.no_peers:
            crowd["YuNet"] = run_crowd_yunet(sequence, frames, arguments.bytetrack)
        print_crowd(crowd)
    if arguments.json:
        listed = {name: [run._asdict() for run in each] for name, each in runs.items()}
        arguments.json.write_text(json.dumps({"one_target": listed, "crowd": crowd}, indent=1))


if __name__ == "__main__":
    main()
