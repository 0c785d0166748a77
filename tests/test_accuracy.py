"""The default tracker on labelled footage, held to its committed baseline."""

import json

import pytest

from tests.benchmarks import fusion
from tests.benchmarks.accuracy import recipe_for
from tests.footage import needs_data

pytestmark = [needs_data, pytest.mark.slow]

# Rounding differs from one processor to another, and that can decide whether a hard run holds or slips.
SLACK = {"faces": 0.02, "objects": 0.012, "crowd": 0.025, "back": 0.05, "false": 0.035}


def test_no_figure_has_fallen_below_the_baseline():
    baseline, (figures,) = (
        json.loads(fusion.BASELINE.read_text()),
        fusion.measure({"": recipe_for("fusion")}).values(),
    )
    shortfalls = {key: (baseline[key] - figures[key]) * (-1 if key == "false" else 1) for key in SLACK}
    assert not [key for key in SLACK if shortfalls[key] > SLACK[key]], figures


def test_pictures_with_no_face_start_next_to_no_targets():
    in_video, in_photos = fusion.false_starts()
    assert in_video == 0
    assert in_photos <= 2
