import json

import cv2
import motmetrics
import numpy as np
import pytest

from tests.footage import DATA, needs_data
from tests.videos import label, walk, write_frames, write_video

FRAMES, BOXES = walk()
LABELS = [label(box) for box in BOXES]


def one_target(folder, labels=LABELS):
    write_frames(folder / "img", FRAMES)
    (folder / "groundtruth_rect.txt").write_text("\n".join(labels))
    return folder


def many_targets(folder, labels=LABELS):
    folder.mkdir(exist_ok=True)
    write_video(folder / "video.mp4", FRAMES)
    (folder / "gt.txt").write_text("\n".join(f"{frame},1,{row},1,1,1" for frame, row in enumerate(labels, 1)))
    return folder


def test_a_folder_of_sequences_gives_tables_and_a_plot(followspot, tmp_path):
    for name in ("walk [red]", "$x^$"):
        one_target(tmp_path / name)
    many_targets(tmp_path / "door")
    status, out, err = followspot("eval", tmp_path, "--plot", tmp_path / "success.png")
    assert (status, err) == (0, "")
    names = [line.split("  ")[0] for line in out.splitlines()]
    assert names == ["Sequence", "$x^$", "walk [red]", "Overall", "Sequence", "door"]
    assert "AUC" in out
    assert "IDF1" in out
    assert cv2.imread(str(tmp_path / "success.png")).std() > 10


def test_scores_follow_the_labels(followspot, tmp_path):
    good = one_target(tmp_path / "good")
    wrong = one_target(tmp_path / "wrong", LABELS[:10] + ["280,1,30,30"] * 10)
    late = one_target(tmp_path / "late", ["0,0,0,0"] * 15 + LABELS[15:])
    report = json.loads(followspot("eval", good, wrong, late, "--json").out)["one_target"]
    assert [(row["name"], row["frames"], row["success"]) for row in report["sequences"]] == [
        ("good", 20, 1),
        ("wrong", 20, 0.5),
        ("late", 5, 1),
    ]
    assert (report["overall"]["frames"], report["overall"]["success"]) == (45, pytest.approx(2.5 / 3))


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [
        (lambda folder: None, "has a groundtruth_rect.txt or a gt.txt"),
        (lambda folder: folder.rmdir(), "No such file"),
        (lambda folder: (folder / "groundtruth_rect.txt").write_text(LABELS[0]), "holds no JPEG"),
        (lambda folder: one_target(folder, LABELS[5:]), "20 frames but 15 rows"),
        (lambda folder: one_target(folder, LABELS * 2), "20 frames but 40 rows"),
        (lambda folder: one_target(folder, ["5,5,2,2"] * 20), "first label: A box must be at least"),
        (lambda folder: (one_target(folder) / "img" / "7.jpg").write_text(""), "7.jpg: The frame is empty"),
        (lambda folder: many_targets(folder, LABELS * 2), "20 frames, but labels up to frame 40"),
    ],
)
def test_a_sequence_that_cannot_be_scored_says_why(followspot, tmp_path, prepare, cause):
    prepare(tmp_path)
    status, out, err = followspot("eval", tmp_path)
    assert cause in status
    assert (out, err) == ("", "")


def test_the_plot_never_overwrites_a_frame(followspot, tmp_path):
    assert (
        "is an input" in followspot("eval", one_target(tmp_path), "--plot", tmp_path / "img" / "1.jpg").status
    )


@needs_data
@pytest.mark.filterwarnings("ignore:::motmetrics")
def test_an_outside_library_scores_the_export_of_a_crowd_as_eval_does(followspot, tmp_path, monkeypatch):
    crowd, export = DATA / "crowd", tmp_path / "crowd.txt"
    followspot("track", crowd / "video.mp4", "--out", export)
    ours = json.loads(followspot("eval", crowd, "--json").out)["many_targets"]["overall"]

    # The library's own reader and overlaps, which eval does not use. They predate NumPy 2.
    monkeypatch.setattr(np, "asfarray", lambda values: np.asarray(values, float), raising=False)
    matches = motmetrics.utils.compare_to_groundtruth(*map(motmetrics.io.loadtxt, (crowd / "gt.txt", export)))
    theirs = motmetrics.metrics.create().compute(matches, metrics=["idf1", "mota", "num_switches"])
    assert [ours["idf1"], ours["mota"], ours["id_switches"]] == pytest.approx(theirs.iloc[0].tolist())
    assert ours["idf1"] > 0.5
