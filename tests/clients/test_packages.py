"""What the wheels hold."""

import re
import sys
import zipfile

import pytest

from tests.clients.tools import JS, ROOT, output_of


def build_wheel(source, folder):
    output_of(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=source)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("from_sdist", [False, True])
def test_the_servers_wheel_has_the_page_and_the_sdk_that_it_runs_on(tmp_path, from_sdist):
    source = ROOT
    if from_sdist:
        output_of(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path, cwd=ROOT)
        output_of(sys.executable, "-m", "tarfile", "--extract", next(tmp_path.glob("*.tar.gz")), cwd=tmp_path)
        [source] = tmp_path.glob("*/")
    with zipfile.ZipFile(build_wheel(source, tmp_path)) as wheel:
        for file in (ROOT / "service/followspot/server/web").iterdir():
            assert wheel.namelist().count(f"followspot/server/web/{file.name}") == 1
        assert wheel.read("followspot/server/web/followspot.js") == (JS / "followspot.js").read_bytes()


def test_a_checkout_serves_the_sdk_itself(server):
    assert server.http.get("/static/followspot.js").content == (JS / "followspot.js").read_bytes()


def test_the_clients_wheel_is_typed_and_light(tmp_path):
    with zipfile.ZipFile(build_wheel(ROOT / "clients" / "python", tmp_path)) as wheel:
        assert "followspot_client/py.typed" in wheel.namelist()
        [metadata] = [wheel.read(name).decode() for name in wheel.namelist() if name.endswith("METADATA")]
    needed = re.findall(r"^Requires-Dist: ([\w-]+)[^;\n]*$", metadata, re.MULTILINE)
    assert needed == ["httpx", "numpy", "pydantic", "simplejpeg", "sniffio", "websockets"]
