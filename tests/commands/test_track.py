import json
import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import motmetrics
import numpy as np
import pytest

from followspot import Box, Result, Session
from followspot.offline.sources import open_source
from tests.footage import backdrop, overlap, scene
from tests.videos import detail_left, walk, write_frames, write_video

FRAMES, BOXES = walk()
FIRST_BOX = ",".join(str(value) for _, value in BOXES[0])


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "walk.mp4", FRAMES)


def results_in(text):
    return [Result.model_validate_json(line) for line in text.splitlines()]


def test_results_go_to_standard_output_and_are_the_librarys(followspot, video):
    status, out, err = followspot("track", video)
    session = Session()
    expected = [session.process(frame.image, frame.timestamp) for frame in open_source(video).frames()]
    assert status == 0
    assert [(each.frame, each.timestamp, each.targets) for each in results_in(out)] == [
        (each.frame, each.timestamp, each.targets) for each in expected
    ]
    assert overlap(expected[-1].targets[0].box, BOXES[-1]) > 0.5
    assert err.startswith("Done (frames: 20, targets: 1,")


def test_a_given_box_is_followed_alone_unless_the_settings_ask_for_faces_too(followspot, video):
    elsewhere = ("track", video, "--box", "240,20,60,60")
    alone, both = (
        results_in(followspot(*elsewhere, *more).out) for more in ((), ("--set", "detect_faces=true"))
    )
    assert (len(alone[-1].targets), len(both[-1].targets)) == (1, 2)


def test_settings_come_from_a_file_and_then_from_the_command_line(followspot, tmp_path):
    folder, settings = write_frames(tmp_path / "frames", FRAMES[:2]), tmp_path / "settings.json"
    settings.write_text('{"fps": 5, "fisher": {"preset": "paper"}}', encoding="utf-8-sig")
    command = ("track", folder, "--settings", settings, "--tracker", "fisher")
    assert results_in(followspot(*command).out)[1].timestamp == 0.2
    assert (
        results_in(followspot(*command, "--set", "fps=2", "--set", "fisher.preset=tuned").out)[1].timestamp
        == 0.5
    )


@pytest.mark.filterwarnings("ignore:::motmetrics")
def test_every_export_of_one_run_tells_the_same_story(followspot, tmp_path):
    frames = [*FRAMES, *[np.zeros_like(FRAMES[0])] * 25]
    source = write_video(tmp_path / "leaves.mp4", frames)
    outs = [
        part for suffix in ("jsonl", "txt", "xml", "mp4") for part in ("--out", tmp_path / f"out.{suffix}")
    ]
    assert followspot("track", source, "--box", FIRST_BOX, *outs)[:2] == (0, "")

    targets = [result.targets[0] for result in results_in((tmp_path / "out.jsonl").read_text())]
    assert {target.state for target in targets} == {"tracking", "coasting", "lost"}
    shown = [(frame, target.state, target.box) for frame, target in enumerate(targets) if target.box]

    rows = motmetrics.io.loadtxt(tmp_path / "out.txt").reset_index()  # It takes 1 off x and y.
    assert rows[["FrameId", "Id", "X", "Y", "Width", "Height"]].to_numpy() == pytest.approx(
        np.array([(frame + 1, 1, *dict(box).values()) for frame, state, box in shown if state == "tracking"]),
        abs=0.01,
    )

    annotations = ElementTree.parse(tmp_path / "out.xml")
    (track,) = annotations.iter("track")
    names = ("frame", "occluded", "xtl", "ybr")
    assert (annotations.findtext("meta/task/size"), track.get("label")) == ("45", "object")
    assert [box.get("outside") for box in track] == ["0"] * len(shown) + ["1"]
    assert np.array([[float(box.get(name)) for name in names] for box in track[:-1]]) == pytest.approx(
        np.array([(frame, state == "coasting", box.x, box.y + box.height) for frame, state, box in shown]),
        abs=0.01,
    )

    drawn = list(open_source(tmp_path / "out.mp4").frames())
    box = targets[10].box
    changed = np.abs(drawn[10].image.astype(int) - frames[10]).max(axis=2) > 40
    assert len(drawn) == len(frames)
    assert changed[round(box.y + box.height), round(box.x) : round(box.x + box.width)].mean() > 0.6
    assert changed[:, 250:].mean() < 0.01


def test_a_blurred_video_shows_the_face_in_no_frame(followspot, tmp_path):
    # It walks in from the side, rolls too far for the detector, and comes upright again.
    scenes = [
        scene(6 * step, 120, 480, 240, scale=0.7, roll=max(1 - abs(step - 35) / 12, 0)) for step in range(55)
    ]
    source = write_video(tmp_path / "in.mp4", [frame for frame, _ in scenes])
    assert followspot("track", source, "--blur", "--out", tmp_path / "out.mp4").status == 0
    shown = [frame.image for frame in open_source(tmp_path / "out.mp4").frames()]
    assert max(detail_left(frame, out, box) for (frame, box), out in zip(scenes, shown, strict=True)) < 0.2
    assert detail_left(scenes[0][0], shown[0], Box(x=380, y=20, width=90, height=200)) > 0.6


def test_a_rotated_video_is_tracked_and_written_upright(followspot, tmp_path):
    stored = [np.ascontiguousarray(np.rot90(frame)) for frame in FRAMES]
    source = write_video(
        tmp_path / "phone.mp4", stored, prepare=lambda stream: stream.set_display_rotation(-90)
    )
    followspot("track", source, "--out", tmp_path / "out.jsonl", "--out", tmp_path / "out.mp4")
    assert overlap(results_in((tmp_path / "out.jsonl").read_text())[-1].targets[0].box, BOXES[-1]) > 0.5
    assert detail_left(FRAMES[0], next(open_source(tmp_path / "out.mp4").frames()).image, BOXES[0]) > 0.6


def test_the_input_is_never_overwritten_under_any_name(followspot, video, tmp_path):
    before = video.read_bytes()
    (tmp_path / "link.mp4").symlink_to(video)
    os.link(video, tmp_path / "hard.txt")
    for source in (video, video.as_uri(), tmp_path):
        for out in (video, tmp_path / "link.mp4", tmp_path / "hard.txt"):
            assert followspot("track", source, "--out", out).status != 0
    assert "is an input" in followspot("track", video, "--out", tmp_path / "link.mp4").status
    assert video.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.mp4", "missing.mp4: No such file"),
        ("empty.mp4", "empty.mp4 is empty"),
        ("junk.mp4", "junk.mp4 cannot be read as a video"),
        ("notes.txt", "notes.txt has no video"),
        ("nothing", "nothing holds no JPEG"),
        ("junk.jpg", "junk.jpg: The frame is not a JPEG"),
        ("walk.mp4 --box 1,2,3", "A box is four numbers"),
        ("walk.mp4 --box 1,2,nan,9", "must be finite"),
        ("walk.mp4 --box 900,10,40,40", "outside the 320x240 frame"),
        ("walk.mp4 --tracker best", "tracker: Input should be"),
        ("walk.mp4 --set min_sise=3", "min_sise"),
        ("walk.mp4 --set fps", "NAME=VALUE"),
        ("walk.mp4 --set fps=1 --set fps.x=1", "fps is not a group"),
        ("walk.mp4 --settings notes.txt", "notes.txt is not JSON"),
        ("walk.mp4 --cascade notes.txt", "notes.txt"),
        ("walk.mp4 --out out.gif", "must be one of .jsonl"),
        ("walk.mp4 --out no/out.txt", "there is no folder no"),
        ("walk.mp4 --out kept.jsonl", "named twice"),
        ("walk.mp4 --blur", "Blurring needs a video"),
    ],
)
def test_bad_input_gives_one_line_and_leaves_files_alone(followspot, video, monkeypatch, arguments, cause):
    monkeypatch.chdir(video.parent)
    (video.parent / "nothing").mkdir()
    contents = {
        "empty.mp4": "",
        "junk.mp4": "junk",
        "junk.jpg": "junk",
        "notes.txt": "a line of text\n" * 200,
    }
    for name, text in (contents | {"kept.jsonl": "earlier"}).items():
        (video.parent / name).write_text(text)
    status, out, err = followspot("track", *arguments.split(), "--out", "kept.jsonl")
    assert cause in status
    assert "\n" not in status
    assert (out, err, (video.parent / "kept.jsonl").read_text()) == ("", "", "earlier")


def test_an_unreadable_frame_is_named_and_the_others_are_tracked(followspot, tmp_path):
    folder = write_frames(tmp_path, FRAMES[:4])
    (folder / "2.jpg").write_bytes((folder / "2.jpg").read_bytes()[:3000])
    status, out, _ = followspot("track", folder)
    assert status.endswith(
        "2.jpg: The JPEG is cut short: it ends before its last row. Frames left out: 1 of 4."
    )
    assert [result.frame for result in results_in(out)] == [0, 2, 3]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and named pipes")
@pytest.mark.parametrize(("stop", "more"), [(signal.SIGINT, ["--blur"]), (signal.SIGTERM, [])])
def test_a_signal_to_stop_leaves_valid_files(tmp_path, stop, more):
    source = write_video(tmp_path / "long.mp4", [*FRAMES[:3], *[backdrop(320, 240)] * 1500])
    # The command waits on this pipe until it is read, so it cannot finish before the signal.
    os.mkfifo(tmp_path / "out.jsonl")
    outs = [f"--out={tmp_path}/out.{suffix}" for suffix in ("jsonl", "xml", "mp4")]
    command = [sys.executable, "-m", "followspot", "track", source, "--box", FIRST_BOX, *outs, *more]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        with (tmp_path / "out.jsonl").open() as pipe:
            lines = [pipe.readline() for _ in range(5)]
            process.send_signal(stop)
            lines += pipe.readlines()
        assert process.stderr.read().startswith("Stopped")
    assert process.returncode == 128 + stop
    assert json.loads(lines[-1])["frame"] == len(lines) - 1 < 1500
    assert ElementTree.parse(tmp_path / "out.xml").findtext("meta/task/size") == str(len(lines))
    assert sum(1 for _ in open_source(tmp_path / "out.mp4").frames()) == len(lines)
