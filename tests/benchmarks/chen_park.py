"""Chen and Park's Table 1 and Figs. 3, 5 and 6, and what each of our departures is worth.

python -m tests.benchmarks.chen_park [OUT_DIR]
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from tqdm import tqdm

from followspot.fisher import printed, tuned
from followspot.fisher.discriminant import Discriminant, moments
from followspot.fisher.features import describe, measure
from followspot.fisher.model import Match
from followspot.geometry import Box, Region
from followspot.imaging.frame import frame_from_array
from followspot.offline.scores import centre_errors, overlaps, score_one_target
from followspot.offline.sequences import find_sequences
from followspot.trackers.fisher import FisherSettings
from tests.benchmarks.accuracy import Ours, follow, print_table, recipe_for, timed, trials
from tests.footage import DATA

DAVID_SEEDS = 10
OTHER_SEEDS = 3
FEATURE_GROUPS = 20  # of Fig. 6
HEAVIEST = 4


class CompressiveModel(printed.PrintedModel):
    """Zhang, Zhang and Yang's naive Bayes classifier, on the same features, samples and search."""

    OLD_SHARE = 0.85

    def start(self, frame, region):
        self.means, self.variances = self.fit(printed.patch_table(frame, region), printed.MIDDLE)

    def fit(self, table, window):
        """Means and variances, each as classes by features by 1."""
        samples = self.samples(table, window)
        fits = [moments(samples, chosen) for chosen in (printed.POSITIVE_COLUMNS, printed.NEGATIVE_COLUMNS)]
        return np.transpose(fits, (1, 0, 2))[..., None]

    def search(self, frame, around):
        table, variances = printed.patch_table(frame, around), self.variances + 1e-2
        values = measure(table, self.features, printed.SEARCHED)
        target, background = -((values - self.means) ** 2 / variances + np.log(variances)).sum(axis=1)
        window = int(np.where(printed.IN_REACH, target - background, -np.inf).argmax())
        return Match(printed.shifted(around, window), 1.0, window, table)

    def learn(self, match):
        (means, variances), old, new = (
            self.fit(match.evidence, match.window),
            self.OLD_SHARE,
            1 - self.OLD_SHARE,
        )
        self.variances = old * self.variances + new * variances + old * new * (self.means - means) ** 2
        self.means = old * self.means + new * means


class Bare:
    """A model in the paper's Algorithm 1 and nothing else: it never decides that its target is lost."""

    def __init__(self, kind, seed):
        self.model = kind(kind.defaults, seed)

    def start(self, frame, box):
        self.region = region_of(box)
        self.model.start(frame_from_array(frame), self.region)

    def update(self, frame):
        if match := self.model.search(frame_from_array(frame), self.region):
            self.model.learn(match)
            self.region = match.region
        return tuple(self.region.to_box().model_dump().values())


class Without(Ours):
    """The tuned preset with one function replaced."""

    def __init__(self, seed, *replacement):
        super().__init__(recipe_for("fisher", f"seed={seed}"))
        self.patch = mock.patch.object(*replacement)

    def update(self, frame):
        with self.patch:
            return super().update(frame)


def preset(*settings):
    return lambda seed: Ours(recipe_for("fisher", f"seed={seed}", *(f"fisher.{each}" for each in settings)))


MAIN = {
    "Compressive Tracking": lambda seed: Bare(CompressiveModel, seed),
    "paper": preset("preset=paper"),
    "tuned": preset(),
}
VARIANTS = {
    "paper, never lost": lambda seed: Bare(printed.PrintedModel, seed),
    "paper, tuned rates": preset("preset=paper", "template_rate=0.06", "weight_rate=0.1"),
    "tuned, printed rates": preset("template_rate=0.85", "weight_rate=0.85"),
    "tuned, 100 features": preset("feature_count=100"),
    "tuned, no weights": lambda seed: Without(
        seed, Discriminant, "scales", lambda self: np.ones_like(self.weights)
    ),
    "tuned, no PCA": lambda seed: Without(seed, tuned, "component_basis", lambda templates: templates[:0]),
    "tuned, never lost": lambda seed: Bare(tuned.TunedModel, seed),
}


def region_of(box):
    return Region.from_box(Box(**dict(zip(Box.model_fields, box, strict=True))))


def passes(make, trial):
    """Seeds by frames by (x, y, width, height). A tracker that gives no box keeps its last."""
    found = []
    for seed in range(DAVID_SEEDS):
        tracker, boxes = make(seed), [trial.box]
        tracker.start(trial.frames[0], trial.box.tolist())
        for box in timed(tracker.update, trial.frames[1:])[0]:
            boxes.append(box or boxes[-1])
        found.append(boxes)
    return np.array(found)


def table_1(david, contenders):
    found = {
        name: passes(make, david)
        for name, make in tqdm(contenders.items(), "david_462", leave=False, disable=None)
    }
    aucs = defaultdict(list)
    for folder in ("faces", "objects"):
        for sequence in tqdm(find_sequences(DATA / folder), folder, leave=False, disable=None):
            (trial,) = trials(sequence)
            for name, make in contenders.items():
                aucs[name, folder] += [follow(make(seed), trial)[0].auc for seed in range(OTHER_SEEDS)]
    rows = []
    for name, runs in found.items():
        success, error = np.transpose([score_one_target(boxes, david.labels)[1:3] for boxes in runs])
        others = [(np.mean(aucs[name, folder]), ".3f") for folder in ("faces", "objects")]
        rows.append([name, (success.mean(), ".1%"), (success.min(), ".0%"), (error.mean(), ".2f"), *others])
    print(f"Chen and Park's Table 1, as means of {DAVID_SEEDS} seeds; AUC as means of {OTHER_SEEDS}.\n")
    print_table(
        ["Tracker", "Successes", "Worst seed", "Centre error, px", "AUC, faces", "AUC, objects"], rows
    )
    return found


def figure_3(david, found, path):
    figure = Figure(figsize=(9, 6), layout="constrained")
    labelled = np.flatnonzero(~np.isnan(david.labels[:, 0]))
    measures = {"IoU": overlaps, "Centre error, px": centre_errors}
    for axes, (title, compare) in zip(figure.subplots(2, sharex=True), measures.items(), strict=True):
        for name in MAIN:
            axes.plot(
                labelled, compare(found[name][:, labelled], david.labels[labelled]).mean(axis=0), label=name
            )
        axes.set(xlabel="Frame", ylabel=title)
    axes.legend(title=f"Mean of {DAVID_SEEDS} seeds")
    figure.savefig(path)


def started(frame, box, seed):
    """The printed model of one labelled frame, and a fresh draw of its target and background samples."""
    model, frame, region = FisherSettings(preset="paper").model(seed), frame_from_array(frame), region_of(box)
    model.start(frame, region)
    return model, model.samples(printed.patch_table(frame, region), printed.MIDDLE)


def weightings(model):
    weights = model.discriminant.weights
    return {"Uniform": np.full_like(weights, 1 / len(weights)), "Fisher": weights}


def figure_5(david, path):
    """The paper shows one frame; the table counts, over all labelled ones, how well the scores separate."""
    inside = defaultdict(list)
    for seed, index in enumerate(np.flatnonzero(~np.isnan(david.labels[:, 0]))):
        model, samples = started(david.frames[index], david.labels[index], seed)
        for name, weights in weightings(model).items():
            positives, negatives = (
                weights @ samples[:, chosen]
                for chosen in (printed.POSITIVE_COLUMNS, printed.NEGATIVE_COLUMNS)
            )
            inside[name].append(((positives.min() <= negatives) & (negatives <= positives.max())).mean())
    print("Fig. 5, over every labelled frame.\n")
    rows = [[name, (np.mean(shares), ".1%")] for name, shares in inside.items()]
    print_table(["Weights", "Negatives that score within the positives' range"], rows)

    figure = Figure(figsize=(9, 6), layout="constrained")
    model, samples = started(david.frames[0], david.box, 0)
    for (top, bottom), (name, weights) in zip(
        figure.subplots(2, 2, sharey="row").T, weightings(model).items(), strict=True
    ):
        top.bar(range(len(weights)), weights)
        top.set(title=f"{name} weights", xlabel="Feature")
        scores = weights @ samples
        scores = (scores - scores[printed.POSITIVE_COLUMNS].mean()) / scores[printed.POSITIVE_COLUMNS].std()
        bottom.plot(scores[printed.POSITIVE_COLUMNS], "o", fillstyle="none", label="Target")
        bottom.plot(scores[printed.NEGATIVE_COLUMNS], "*", label="Background")
        bottom.set(xlabel="Sample", ylabel="Score, in deviations of the target's")
    bottom.legend()
    figure.savefig(path)


def figure_6(david, path):
    figure = Figure(figsize=(10, 10), layout="constrained")
    x, y, width, height = david.box.round().astype(int)
    face = cv2.cvtColor(david.frames[0][y : y + height, x : x + width], cv2.COLOR_BGR2GRAY)
    for seed, axes in enumerate(figure.subplots(4, FEATURE_GROUPS // 4).flat):
        model, _ = started(david.frames[0], david.box, seed)
        axes.imshow(face, "gray", extent=(0, 1, 1, 0), aspect=height / width)
        axes.set_axis_off()
        features = describe(model.features)
        for rank, feature in enumerate(np.argsort(-model.discriminant.weights)[:HEAVIEST]):
            for part in features[feature]:
                axes.add_patch(
                    Rectangle((part.x, part.y), part.width, part.height, fill=False, color=f"C{rank}")
                )
    figure.suptitle(f"The {HEAVIEST} heaviest of 100 features, in {FEATURE_GROUPS} draws")
    figure.savefig(path)


def main(out_dir: Path):
    (david,) = trials(find_sequences(DATA / "david_462")[0])
    figure_3(david, table_1(david, MAIN | VARIANTS), out_dir / "chen-park-3.png")
    figure_5(david, out_dir / "chen-park-5.png")
    figure_6(david, out_dir / "chen-park-6.png")


def run(*experiments):
    """The plots show the footage, so by default they go to a new folder outside the checkout."""
    out_dir = Path(sys.argv[1] if len(sys.argv) > 1 else tempfile.mkdtemp(prefix="followspot-papers-"))
    out_dir.mkdir(parents=True, exist_ok=True)
    for experiment in experiments:
        experiment(out_dir)
    print(f"The plots are in {out_dir}.")


if __name__ == "__main__":
    run(main)
