"""`followspot train`, on the small faces that scikit-image ships."""

import re
import shutil

import cv2
import numpy as np
import pytest
import skimage.data
from typer.testing import CliRunner

from followspot import Box, Session, SessionConfig
from followspot.cascade.model import load_cascade
from followspot.cascade.training.mining import stages_passed_by
from followspot.cli import app
from followspot.errors import FollowspotError
from tests.footage import backdrop, overlap

QUICK = ["--samples", "400", "--features", "1500"]
FACES = (skimage.data.lfw_subset()[:100] * 255).astype(np.uint8)


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    root = tmp_path_factory.mktemp("pictures")
    scenes = [
        backdrop(),
        skimage.data.rocket(),
        skimage.data.brick(),
        skimage.data.chelsea(),
        skimage.data.coins(),
    ]
    for name, images in {
        "faces": FACES,
        "scenes": [cv2.resize(scene, (240, 180)) for scene in scenes],
    }.items():
        (root / name).mkdir()
        for number, image in enumerate(images):
            cv2.imwrite(str(root / name / f"{number}.png"), image)
    return root


@pytest.fixture
def own(pictures, tmp_path):
    return shutil.copytree(pictures, tmp_path / "own", ignore=shutil.ignore_patterns("*.xml"))


def train(root, *options, out="cascade.xml"):
    arguments = ["train", root / "faces", root / "scenes", "--out", root / out, *QUICK, *options]
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def report(output):
    """Rows of weak classifiers, detection rate in percent, and false-positive rate."""
    return np.array(re.findall(r"^ +\d+ +(\d+) +([\d.]+)% +(\S+)$", output, re.MULTILINE), float)


@pytest.fixture(scope="module")
def trained(pictures):
    return train(pictures, "--window", "20x22", "--counts", "2,7,20,50,50"), pictures / "cascade.xml"


def test_stages_by_counts_find_held_back_faces_and_little_else(trained):
    result, path = trained
    assert report(result.stdout)[:, 0].tolist() == np.diff(load_cascade(path).stage_ends, prepend=0).tolist()
    assert report(result.stdout)[:4, 0].tolist() == [2, 7, 20, 50]
    assert "15 positives" in result.stdout
    assert report(result.stdout)[-1, 1] >= 70
    assert report(result.stdout)[-1, 2] < 0.04


def test_opencv_accepts_the_same_windows(trained):
    _, path = trained
    random, cascade, theirs = np.random.default_rng(0), load_cascade(path), cv2.CascadeClassifier(str(path))
    crops = [face[top:, left:] for face in FACES for top, left in random.integers(0, 7, (15, 2))]
    windows = np.stack([cv2.resize(crop, (20, 22)) for crop in crops])
    accepted = stages_passed_by(cascade, windows) == len(cascade.stage_ends)
    assert 0.1 < accepted.mean() < 0.9
    assert accepted.tolist() == [
        len(theirs.detectMultiScale(window, minNeighbors=0)) == 1 for window in windows
    ]


def test_a_session_finds_a_held_back_face_with_it(trained):
    frame = np.full((180, 240), 90, np.uint8)
    frame[60:120, 100:160] = cv2.resize(FACES[-1], (60, 60))
    config = SessionConfig(tracker="cascade", cascade_name="own", min_size=40)
    session = Session(config, cascades={"own": load_cascade(trained[1])})
    boxes = [target.box for target in [session.process(frame) for _ in range(30)][-1].targets]
    assert any(overlap(box, Box(x=100, y=60, width=60, height=60)) > 0.4 for box in boxes)


def test_stages_by_rates_and_the_same_file_again(own):
    options = "--stages", "3", "--false-positive-rate", "0.3"
    rows = report(train(own, *options).stdout)
    train(own, *options, out="again.xml")
    assert len(rows) == 3
    assert rows[-1, 2] < 0.1
    assert load_cascade(own / "cascade.xml")[:2] == (24, 24)
    assert (own / "again.xml").read_bytes() == (own / "cascade.xml").read_bytes()


def test_unusable_images_are_named_and_skipped(own):
    (own / "faces" / "empty.jpg").touch()
    (own / "faces" / "._0.png").write_text("a companion file")
    (own / "scenes" / "cut.png").write_bytes((own / "scenes" / "0.png").read_bytes()[:500])
    cv2.imwrite(str(own / "scenes" / "tiny.bmp"), FACES[0, :9])
    cv2.imwrite(str(own / "scenes" / "00 narrow.bmp"), backdrop()[:9, :400].repeat(3, axis=0))
    result = train(own, "--counts", "2")
    assert re.findall(r"Skipped .*[/\\](.*):", result.stderr) == ["empty.jpg", "cut.png", "tiny.bmp"]
    assert len(report(result.stdout)) == 1


def test_training_stops_when_the_backgrounds_run_out(own):
    for path in (own / "scenes").iterdir():
        cv2.imwrite(str(path), np.tile(np.uint8([0, 0, 255, 255]), (30, 8)))
    result = train(own, "--counts", "20,20,20,20,20")
    assert "Stopped early: almost no background" in result.stdout
    assert len(load_cascade(own / "cascade.xml").stage_ends) < 5


@pytest.mark.parametrize(
    ("folder", "left", "cause"), [("faces", 19, "20 positives.* 19"), ("scenes", 1, "2 backgrounds")]
)
def test_too_few_samples(own, folder, left, cause):
    for path in list((own / folder).iterdir())[left:]:
        path.unlink()
    with pytest.raises(FollowspotError, match=cause):
        train(own)


@pytest.mark.parametrize(("folder", "cause"), [("faces", "positives have"), ("scenes", "backgrounds have")])
def test_blank_samples(own, folder, cause):
    for path in (own / folder).iterdir():
        cv2.imwrite(str(path), np.zeros((30, 30), np.uint8))
    with pytest.raises(FollowspotError, match=f"{cause} too little contrast"):
        train(own)
    assert not (own / "cascade.xml").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--window", "24"], "window"),
        (["--window", "4x4"], "window"),
        (["--counts", "2,x"], "counts"),
        (["--counts", "2", "--stages", "3"], "leave out"),
        (["--detection-rate", "nan"], "detection_rate"),
        (["--samples", "50000", "--features", "200000"], "at most"),
        (["--out", "{root}/missing/cascade.xml"], "no folder"),
        (["{root}/missing"], "not a folder"),
        (["{root}"], "both a positive and a background"),
    ],
)
def test_bad_options_are_refused_by_name(pictures, options, cause):
    with pytest.raises(FollowspotError, match=cause):
        train(pictures, *(option.format(root=pictures) for option in options))
