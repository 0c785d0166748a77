"""Leung and Gong's Table 1, Figs. 5 to 9 and Experiment 7, and the warp against known angles.

python -m tests.benchmarks.leung_gong [OUT_DIR]
"""

from collections import defaultdict
from functools import partial
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from followspot import detect_faces
from followspot.geometry import Region
from followspot.offline.scores import overlaps, score_one_target
from followspot.offline.sequences import find_sequences
from followspot.trackers import cascade
from tests.benchmarks.accuracy import STARTS, Ours, Trial, print_table, recipe_for, trials
from tests.benchmarks.chen_park import run
from tests.footage import DATA, overlap
from tests.head_pose import stills

HELD = 0.3  # IoU
PATIENCE = 15  # frames in a row without a hold that make a failure
START_GAP = 25  # frames
FRAMES_A_POSE = 10
YAWS = range(0, 91, 15)
SMALL_FACE = 19  # pixels

PAPER = "preset=paper"
OFF = "selection.rule=off"


class Follower(Ours):
    """A `cascade` session that keeps what it said of its target."""

    def __init__(self, *settings, groups=cascade._GROUPS):
        super().__init__(recipe_for("cascade", *(f"cascade.{setting}" for setting in settings)))
        self.groups = groups

    def start(self, frame, box):
        with mock.patch.object(cascade, "_GROUPS", self.groups):
            super().start(frame, box)
        (self.target,) = self.session.last_result.targets

    def update(self, frame):
        """The box, only if the target was seen."""
        box = super().update(frame)
        (self.target,) = self.session.last_result.targets
        return box if self.target.state == "tracking" else None


def variants(*base):
    make = partial(partial, Follower, *base)
    return {
        "neither": make(OFF, "warping=false", groups=1),
        "as many square windows": make(OFF, "warping=false"),
        "warping": make(OFF),
        "warping, variance": make("selection.rule=variance"),
        "warping, relative_variance": make("selection.rule=relative_variance"),
        "warping, signed_information": make("selection.rule=signed_information"),
    }


PRESETS = {"paper": variants(PAPER), "tuned": variants()}


def follow(tracker, trial):
    """The shares of frames that are held and that are seen in a wrong place, and the AUC."""
    tracker.start(trial.frames[0], trial.box.tolist())
    found = np.array([trial.box, *(tracker.update(frame) or (np.nan,) * 4 for frame in trial.frames[1:])])
    overlap = overlaps(found, trial.labels)
    return (overlap > HELD).mean(), (overlap <= HELD).mean(), score_one_target(found, trial.labels).auc


def detected_starts(whole):
    """As in the paper, the detector starts each trial: from evenly spaced frames, forwards and backwards."""
    for first in range(0, len(whole.frames), START_GAP):
        faces = [np.array(list(face.model_dump().values())) for face in detect_faces(whole.frames[first])]
        for box in [box for box in faces if overlaps(box, whole.labels[first]) > HELD][:1]:
            for way in (1, -1):
                yield Trial("detected", whole.frames[first::way], whole.labels[first::way], box)


def frames_tracked(tracker, trial):
    tracker.start(trial.frames[0], trial.box.tolist())
    last_held = 0
    for index in range(1, len(trial.frames)):
        box = tracker.update(trial.frames[index])
        if box and overlaps(np.array(box), trial.labels[index]) > HELD:
            last_held = index
        elif index - last_held >= PATIENCE:
            break
    return last_held + 1


def table_1(contenders):
    tracked, scores, head = defaultdict(list), defaultdict(list), []
    for sequence in tqdm(find_sequences(DATA / "faces"), "faces", leave=False, disable=None):
        given = list(trials(sequence, STARTS))
        detected = list(detected_starts(given[0]))
        head += [f"{sequence.name} ({len(detected)})"] * bool(detected)
        for name, make in contenders.items():
            scores[name] += [follow(make(), trial) for trial in given]
            if detected:
                tracked[name].append(np.mean([frames_tracked(make(), trial) for trial in detected]))
    print(f"Leung and Gong's Table 1: mean frames tracked until {PATIENCE} in a row are missed (trials).\n")
    print_table(
        ["Search", *head, "Mean"],
        [[name, *((frames, ".0f") for frames in (*row, np.mean(row)))] for name, row in tracked.items()],
    )
    print(f"Whole sequences from a given box, over these starts: {', '.join(STARTS)}.\n")
    print_table(
        ["Search", "Held", "Seen in a wrong place", "AUC"],
        [
            [name, *zip(np.mean(rows, axis=0), (".1%", ".1%", ".3f"), strict=True)]
            for name, rows in scores.items()
        ],
    )


def figures_5_to_9(path):
    (david,) = trials(find_sequences(DATA / "faces" / "David")[0])
    figure, rows = Figure(figsize=(9, 7), layout="constrained"), []
    rejected_axes, changed_axes, accepted_axes = figure.subplots(3, sharex=True)
    # A search ends once it has enough windows, so counts say little above this.
    enough = cascade._ENOUGH
    for name, make in list(PRESETS["tuned"].items())[2:]:
        tracker, rejected, accepted = make(), [], []
        tracker.start(david.frames[0], david.box.tolist())
        for frame in david.frames[1:]:
            tracker.update(frame)
            rejected.append(set(tracker.target.rejected_features))
            accepted.append(tracker.session.inspect_target(tracker.target.id).selection.accepted_windows)
        changed = [len(now - before) for before, now in zip(rejected, rejected[30:], strict=False)]
        rejected_axes.plot(list(map(len, rejected)), label=name)
        changed_axes.plot(range(30, len(rejected)), changed)
        accepted_axes.plot(np.convolve(np.minimum(accepted, enough), np.ones(15) / 15, "valid"))
        rows.append([name, (len(rejected[-1]), "d"), (np.mean(np.less(accepted, 3)), ".1%")])
    rejected_axes.set(title="David", ylabel="Rejected features")
    changed_axes.set(ylabel="New in 30 frames")
    accepted_axes.set(xlabel="Frame", ylabel=f"Accepted windows,\nup to {enough}; smoothed")
    rejected_axes.legend()
    figure.savefig(path, dpi=80)
    print("Figs. 5 to 9, on David.\n")
    print_table(["Search", "Rejected at the end", "Frames with under 3 accepted windows"], rows)


def turns():
    """For each sitting and side, the stills from frontal to profile."""
    level = {(still.sitting, still.yaw): still for still in stills() if still.pitch == 0}
    sittings = sorted({sitting for sitting, _ in level})
    return [[level[sitting, side * yaw] for yaw in YAWS] for sitting in sittings for side in (-1, 1)]


def against_yaw(contenders, path):
    """Each still is shown for some frames, as if the head turned in steps."""
    held, warps = defaultdict(list), defaultdict(list)
    for turn in tqdm(turns(), "head_pose", leave=False, disable=None):
        frames = [still.pixels() for still in turn]
        for name, make in contenders.items():
            tracker = make()
            tracker.start(frames[0], list(turn[0].box.model_dump().values()))
            for still, frame in zip(turn, frames, strict=True):
                seen = [tracker.update(frame) for _ in range(FRAMES_A_POSE)][-1]
                holds = bool(seen) and overlap(tracker.target.box, still.box) > HELD
                held[name, abs(still.yaw)].append(holds)
                warps[name, abs(still.yaw)] += [tracker.target.warp] * holds
    shares = {name: [np.mean(held[name, yaw]) for yaw in YAWS] for name in contenders}
    means = {name: [np.mean(warps[name, yaw] or np.nan) for yaw in YAWS] for name in contenders}
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, title, curves, form in zip(
        figure.subplots(1, 2), ("Held", "Mean warp"), (shares, means), (".0%", ".2f"), strict=True
    ):
        print_table(
            [f"{title}, by yaw", *(f"{yaw}°" for yaw in YAWS)],
            [[name, *((value, form) for value in curve)] for name, curve in curves.items()],
        )
        for name, curve in curves.items():
            axes.plot(YAWS, curve, "o-", label=name)
        axes.set(xlabel="Yaw, degrees", ylabel=title, xticks=YAWS)
    figure.axes[0].legend()
    figure.savefig(path, dpi=80)


def two_faces(near, far):
    """One still with another, shrunk, in its top left corner; and both faces' boxes."""
    frame, factor = near.pixels(), SMALL_FACE / Region.from_box(far[0].box).size
    small = cv2.resize(far[1].pixels(), None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    frame[: small.shape[0], : small.shape[1]] = small
    return frame, (near.box, Region.from_box(far[1].box).scaled(factor).to_box())


def experiment_7():
    """Two people turn their heads, with no box given. A face counts only under the id that it first had."""
    everyone, held = turns(), defaultdict(list)
    for near, far in zip(everyone, np.roll(range(len(everyone)), 4), strict=True):
        session, ids = recipe_for("cascade", "min_size=16").session(), {}
        for yaw, still, other in zip(YAWS, near, everyone[far], strict=True):
            frame, boxes = two_faces(still, (everyone[far][0], other))
            targets = [session.process(frame) for _ in range(FRAMES_A_POSE * (1 if yaw else 3))][-1].targets
            for face, box in zip(("Large", f"{SMALL_FACE} px"), boxes, strict=True):
                on_it = [t.id for t in targets if t.state == "tracking" and overlap(t.box, box) > HELD]
                held[face].append(bool(on_it) and ids.setdefault(face, on_it[0]) in on_it)
    print(f"Experiment 7, over {len(everyone)} pairs.\n")
    print_table(
        ["Held, by yaw", *(f"{yaw}°" for yaw in YAWS)],
        [
            [face, *((share, ".0%") for share in np.reshape(holds, (-1, len(YAWS))).mean(axis=0))]
            for face, holds in held.items()
        ],
    )


def main(out_dir: Path):
    table_1({f"{preset}: {name}": make for preset, each in PRESETS.items() for name, make in each.items()})
    figures_5_to_9(out_dir / "leung-gong-selection.png")
    against_yaw(PRESETS["tuned"], out_dir / "leung-gong-yaw.png")
    experiment_7()


if __name__ == "__main__":
    run(main)
