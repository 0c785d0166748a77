from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from followspot.errors import InvalidFileError
from followspot.offline.sources import open_source
from followspot.offline.video_writer import FORMATS, VideoWriter

COLOUR = (40, 90, 220)


def filled(width, height):
    return np.full((height, width, 3), COLOUR, np.uint8)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_video_keeps_its_frames_times_and_colours_in_a_form_that_players_take(tmp_path, suffix, capfd):
    path, times = tmp_path / f"out{suffix}", [0, 0.04, 0.5, 0.51, 0.9, 0.94, 0.98]
    with closing(VideoWriter(path, 161, 121, 25)) as video:
        for time in times:
            video.write(filled(161, 121), time)
    frames = list(open_source(path).frames())
    assert [frame.timestamp for frame in frames] == pytest.approx(times, abs=0.001)
    assert np.abs(frames[-1].image.astype(int) - filled(162, 122)).max() <= 4
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("vp9" if suffix == ".webm" else "h264", "yuv420p")
    if suffix in (".mp4", ".mov"):
        assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    player = cv2.VideoCapture(str(path))
    assert sum(iter(player.grab, False)) == len(times)
    assert capfd.readouterr().err == ""


def test_a_frame_of_another_shape_is_fitted_between_bars(tmp_path):
    with closing(VideoWriter(tmp_path / "out.mp4", 160, 120, 25)) as video:
        video.write(filled(160, 120), 0)
        video.write(filled(120, 240), 0)
    _, last = open_source(tmp_path / "out.mp4").frames()
    assert last.image[:, :45].max() < 10
    assert last.image[:, 55:105].mean(axis=(0, 1)) == pytest.approx(COLOUR, abs=4)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("suffix", FORMATS)
def test_a_full_disk_is_named(tmp_path, suffix):
    (path := tmp_path / f"out{suffix}").symlink_to("/dev/full")
    with (
        pytest.raises(InvalidFileError, match="No space left"),
        closing(VideoWriter(path, 16, 16, 25)) as video,
    ):
        for time in range(100):
            video.write(filled(16, 16), time)


def test_frames_too_wide_for_the_encoder_are_refused(tmp_path):
    path = tmp_path / "out.mp4"
    with (
        pytest.raises(InvalidFileError, match="encoder refuses"),
        closing(VideoWriter(path, 20_000, 8, 25)) as video,
    ):
        video.write(filled(20_000, 8), 0)
