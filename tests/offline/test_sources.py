import functools
import http.server
import threading
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from followspot.errors import InvalidFileError
from followspot.offline.sources import open_source
from tests.footage import backdrop, jpeg
from tests.servers import free_port
from tests.videos import walk, write_frames, write_video

PICTURE = cv2.GaussianBlur(backdrop(160, 120), (5, 5), 0)


def read(source):
    return list(open_source(source).frames())


def alike(first, second):
    return first.shape == second.shape and np.abs(first.astype(int) - second).mean() < 5


def test_frames_are_read_in_numeric_order_without_other_files(tmp_path):
    write_frames(tmp_path, [np.full((8, 8, 3), 20 * level, np.uint8) for level in range(11)])
    (tmp_path / "11.jpg").rename(tmp_path / "11.JPG")
    for name in ("._1.jpg", "Thumbs.db", "notes.txt"):
        (tmp_path / name).write_bytes(b"other")
    assert [round(frame.pixels().mean() / 20) for frame in read(tmp_path)] == list(range(11))


def test_a_sequence_folder_gives_its_img_folder_or_its_video(tmp_path):
    write_frames(tmp_path / "frames" / "img", [PICTURE] * 3)
    write_video(write_frames(tmp_path / "video", [PICTURE]) / "clip.mp4", [PICTURE] * 4)
    assert (len(read(tmp_path / "frames")), len(read(tmp_path / "video"))) == (3, 4)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_phone_video_comes_out_upright(tmp_path, turns, mirrored):
    stored = np.ascontiguousarray(np.rot90(PICTURE[:, ::-1] if mirrored else PICTURE, -turns))
    path = write_video(
        tmp_path / "phone.mov",
        [stored] * 2,
        prepare=lambda s: s.set_display_rotation(90 * turns, hflip=mirrored),
    )
    assert all(alike(frame.image, PICTURE) for frame in read(path))
    if not mirrored:
        assert alike(cv2.VideoCapture(str(path)).read()[1], PICTURE)


def test_wide_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.cctx.sample_aspect_ratio = Fraction(2)

    path = write_video(tmp_path / "wide.mp4", [cv2.resize(PICTURE, (80, 120))] * 2, prepare=widen)
    assert read(path)[0].image.shape == PICTURE.shape


def test_ten_bit_video_is_read(tmp_path):
    def deepen(stream):
        stream.cctx.pix_fmt = "yuv420p10le"

    assert alike(read(write_video(tmp_path / "deep.mp4", [PICTURE] * 2, prepare=deepen))[0].image, PICTURE)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_each_frame_has_its_own_time_from_the_first(tmp_path, suffix):
    path = write_video(tmp_path / f"varying{suffix}", [PICTURE] * 5, [1000, 1033, 1100, 1600, 1610])
    assert [frame.timestamp for frame in read(path)] == pytest.approx([0, 0.033, 0.1, 0.6, 0.61])


def test_time_goes_on_rising_across_joined_recordings_and_where_there_is_none(tmp_path):
    joined = tmp_path / "joined.ts"
    joined.write_bytes(write_video(tmp_path / "part.ts", [PICTURE] * 4).read_bytes() * 2)
    for path in (joined, write_video(tmp_path / "bare.h264", [PICTURE] * 8)):
        times = [frame.timestamp for frame in read(path)]
        assert len(times) == 8
        assert (np.diff(times) > 0).all()


@pytest.mark.parametrize(("name", "options"), [("cut.mp4", {"movflags": "faststart"}), ("cut.mkv", {})])
def test_a_video_cut_short_gives_its_frames_and_then_says_so(tmp_path, name, options):
    path = write_video(tmp_path / name, walk(80)[0], **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = []
    with pytest.raises(InvalidFileError, match=r"cut short: it ends at .* of 3\.2 seconds"):
        frames.extend(open_source(path).frames())
    assert 10 < len(frames) < 60


def test_sound_alone_is_no_video(tmp_path):
    with av.open(str(tmp_path / "sound.wav"), "w") as container:
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
        frame.sample_rate = 8000
        container.mux(container.add_stream("pcm_s16le", 8000, layout="mono").encode(frame))
    with pytest.raises(InvalidFileError, match="has no video in it"):
        open_source(tmp_path / "sound.wav")


def test_odd_file_names_are_only_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("12:30 café %d.mp4", "0"):
        write_video(tmp_path / "clip.mp4", [PICTURE] * 2).rename(name)
        assert len(read(name)) == 2


def test_a_stream_is_read_from_its_address(tmp_path):
    write_video(tmp_path / "live.ts", [PICTURE] * 6)
    (tmp_path / "camera.mjpeg").write_bytes(jpeg(PICTURE) * 6)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            for name in ("live.ts", "camera.mjpeg"):
                frames = read(f"http://127.0.0.1:{server.server_port}/{name}")
                assert [alike(frame.image, PICTURE) for frame in frames] == [True] * 6
        finally:
            server.shutdown()


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_a_stream_that_is_down_is_named_without_its_secrets(scheme):
    host = f"127.0.0.1:{free_port()}"
    with pytest.raises(InvalidFileError, match=f"^{scheme}://{host} .* Connection refused") as refusal:
        read(f"{scheme}://admin:secret@{host}/secret?key=secret")
    assert "secret" not in str(refusal.value)


class Camera:
    """Stands in for OpenCV's: two frames, and then it is unplugged."""

    def __init__(self, present):
        self.present, self.frames, self.released = present, [PICTURE] * 2, False

    def isOpened(self):  # noqa: N802
        return self.present

    def read(self):
        return (True, self.frames.pop()) if self.frames else (False, None)

    def release(self):
        self.released = True


@pytest.mark.parametrize(("present", "cause"), [(True, "stopped giving frames"), (False, "cannot be opened")])
def test_a_webcam_is_read_by_its_number_and_released(monkeypatch, present, cause):
    camera, frames = Camera(present), []
    monkeypatch.setattr(cv2, "VideoCapture", {3: camera}.get)
    with pytest.raises(InvalidFileError, match=f"Webcam 3 {cause}"):
        frames.extend(open_source("3").frames())
    assert len(frames) == 2 * present
    assert camera.released


@pytest.mark.parametrize("name", ["old.avi", "old.mkv", "old.mp4"])
def test_a_title_that_is_not_utf8_does_no_harm(tmp_path, name):
    def entitle(stream):
        stream.metadata["title"] = stream.container.metadata["title"] = "cafe"

    path = write_video(tmp_path / name, [PICTURE] * 3, prepare=entitle, codec="mpeg4")
    assert b"cafe" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafe", "café".encode("latin-1")))
    assert len(read(path)) == 3
