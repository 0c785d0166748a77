"""The example in docs/training.md, as it is printed."""

import re
import shlex
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

from followspot.cli import app
from followspot.offline.recipe import Recipe
from tests.benchmarks.accuracy import Ours
from tests.cascade.training.test_train import report
from tests.footage import DATA, needs_data, overlap
from tests.head_pose import stills

PAGE = Path(__file__).parents[3] / "docs" / "training.md"


@needs_data
def test_the_example_trains_a_cascade_that_follows_a_held_back_face(tmp_path, monkeypatch):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    (tmp_path / "head_pose").symlink_to(DATA / "head_pose")
    (tmp_path / "backgrounds").symlink_to(DATA / "no_faces" / "photos")
    monkeypatch.chdir(tmp_path)
    exec(blocks["python"], {})
    result = CliRunner().invoke(app, shlex.split(blocks["sh"])[1:], catch_exceptions=False)

    printed, found = report(blocks["text"]), report(result.stdout)
    assert result.stdout.splitlines()[0] == blocks["text"].splitlines()[0]
    # Another processor rounds differently, and so picks other features.
    np.testing.assert_allclose(found[:, :2], printed[:, :2], rtol=0.1)
    assert found[-1, 2] < 3 * printed[-1, 2]

    still = [each for each in stills() if each.pitch == each.yaw == 0][-1]
    tracker = Ours(Recipe.read(["tracker=cascade"], cascade=tmp_path / "faces.xml"))
    tracker.start(still.pixels(), still.box.model_dump().values())
    for shift in range(0, 60, 3):
        tracker.update(np.roll(still.pixels(), shift, axis=1))
    (target,) = tracker.session.last_result.targets
    assert target.state == "tracking"
    assert overlap(target.box, still.box.model_copy(update={"x": still.box.x + shift})) > 0.6
