import pytest

from tests.clients.proxy import Proxy
from tests.clients.tools import KEY, walk, write_video
from tests.servers import running_server


@pytest.fixture
def proxy(server):
    with Proxy(server.url) as proxy:
        yield proxy


@pytest.fixture
def folder(tmp_path):
    """What the docs' code expects to find: video.mp4, frames/*.jpg and face.jpg."""
    frames, jpegs, _ = walk()
    write_video(tmp_path / "video.mp4", frames)
    (tmp_path / "frames").mkdir()
    for number, jpeg in enumerate(jpegs):
        (tmp_path / "frames" / f"{number:04}.jpg").write_bytes(jpeg)
    (tmp_path / "face.jpg").write_bytes(jpegs[0])
    return tmp_path


@pytest.fixture(scope="session")
def keyed_server():
    with running_server(api_key=KEY) as server:
        yield server
