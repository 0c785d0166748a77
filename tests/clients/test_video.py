import functools
import http.server
import sys
import threading

import av
import cv2
import numpy as np
import pytest

from followspot_client import SourceError
from followspot_client.video import read_video
from tests.clients.tools import run, walk, write_video
from tests.servers import free_port, wait_until

FRAMES = walk()[0]


def test_a_file_gives_every_frame_with_its_time(tmp_path):
    frames = list(read_video(write_video(tmp_path / "a clip é.mp4", FRAMES[:10], fps=20)))
    assert [frame.timestamp for frame in frames] == pytest.approx(np.arange(10) / 20)
    assert cv2.absdiff(frames[9].image, FRAMES[9]).mean() < 8


def test_a_phones_rotated_video_comes_out_upright(tmp_path):
    with av.open(tmp_path / "phone.mp4", "w") as container:
        stream = container.add_stream("mpeg4", rate=30, width=240, height=320, bit_rate=8_000_000)
        stream.set_display_rotation(-90)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(np.rot90(FRAMES[0]).copy(), "bgr24")))
        container.mux(stream.encode())
    [frame] = read_video(tmp_path / "phone.mp4")
    assert cv2.absdiff(frame.image, FRAMES[0]).mean() < 8


def test_an_address_is_read_on_the_clients_side(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    write_video(folder / "clip.avi", FRAMES[:10], codec="MJPG")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        assert len(list(read_video(f"http://127.0.0.1:{site.server_port}/clip.avi"))) == 10
        site.shutdown()


def test_a_live_source_gives_a_slow_reader_its_newest_frame(folder):
    frames = read_video(folder / "video.mp4", live=True)
    first = next(frames)
    wait_until(lambda: "followspot-video" not in [thread.name for thread in threading.enumerate()])
    *_, last = seen = [first, *frames]
    assert len(seen) <= 2 and last.timestamp == pytest.approx(59 / 30)


def test_a_camera_that_is_unplugged_says_so(folder, monkeypatch):
    file = cv2.VideoCapture(str(folder / "video.mp4"))
    monkeypatch.setattr(cv2, "VideoCapture", {3: file}.get)
    with pytest.raises(SourceError, match="camera 3: it stopped"):
        list(read_video(3))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.mp4", "no file"),
        ("empty.mp4", "is empty"),
        ("cut.mp4", "as a video"),
        ("frames", "as a video"),
    ],
)
def test_an_unreadable_file_is_named_and_nothing_else_is_printed(folder, name, cause):
    (folder / "empty.mp4").touch()
    (folder / "cut.mp4").write_bytes((folder / "video.mp4").read_bytes()[:2000])
    code = f"""
from followspot_client.video import SourceError, read_video
try:
    list(read_video({name!r}))
except SourceError as error:
    print(error)
"""
    done = run(sys.executable, "-c", code, cwd=folder)
    assert name in done.stdout and cause in done.stdout
    assert done.stderr == ""


def test_a_stream_that_is_down_is_named_without_its_password():
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(SourceError) as raised:
        read_video(f"rtsp://me:secret@{address}/door?token=secret")
    assert str(raised.value) == f"Cannot open the stream at rtsp://{address}."
