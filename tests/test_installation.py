"""The product as a user installs it: in a new environment, with only its declared dependencies."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest

from followspot.offline.scores import overlaps
from followspot.offline.sequences import find_sequences
from tests.footage import DATA, needs_data
from tests.servers import environment, running_server

CHECKOUT = Path(__file__).resolve().parents[1]


def wheel(folder):
    # With no format named, `build` makes the wheel from the source distribution, and so checks both.
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, CHECKOUT], check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{CHECKOUT.as_uri()}"


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize("requirement", [wheel, git_url])
def test_an_installed_followspot_serves_tracks_and_evaluates(requirement, tmp_path):
    venv.create(tmp_path / "env")
    scripts = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    install = [sys.executable, "-m", "pip", "--python", scripts / "python", "install", "-q", "--no-compile"]
    subprocess.run([*install, requirement(tmp_path)], check=True)
    command = scripts / "followspot"
    outside = {"cwd": tmp_path, "env": environment(port=0) | {"PYTHONPATH": ""}}

    (david,) = find_sequences(DATA / "faces" / "David")
    held = 0
    with running_server(command=(command, "serve"), popen=outside) as server:
        assert all(server.http.get(path).status_code == 200 for path in ("/", "/openapi.json"))
        with server.stream(server.create(tracker="cascade")) as stream:
            for frame, label in zip(david.source.frames(), david.boxes, strict=True):
                stream.send(frame.image)
                boxes = [target["box"] for target in json.loads(stream.recv())["targets"] if target["box"]]
                held += any(overlaps(np.array(list(box.values())), label) > 0.3 for box in boxes)
    assert held >= 0.9 * len(david.boxes)

    clip = DATA / "faces" / "KiteSurf"
    subprocess.run([command, "track", clip, "--blur", "--out", "blurred.mp4"], check=True, **outside)
    report = subprocess.check_output(
        [command, "eval", clip, DATA / "crowd", "--json", "--plot", "plot.png"], **outside
    )
    assert json.loads(report)["many_targets"]["overall"]["idf1"] > 0.5
    assert all((tmp_path / name).stat().st_size > 10_000 for name in ("blurred.mp4", "plot.png"))
