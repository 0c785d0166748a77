import pytest

from followspot.cascade.finder import MOST_WINDOWS, FaceFinder, FinderSettings
from followspot.cascade.model import default_cascade
from followspot.geometry import Region
from followspot.imaging.frame import frame_from_array
from tests.footage import scene


@pytest.mark.parametrize(
    ("settings", "rests"), [({}, True), ({"relaxed_windows_per_second": MOST_WINDOWS}, False)]
)
def test_large_frames_are_swept_in_bursts_only_if_the_finder_may_relax(settings, rests):
    picture, box = scene(width=1920, height=1080)
    finder, swept = FaceFinder(FinderSettings(**settings), default_cascade(), 200), []
    for _ in range(8):
        finder.find(frame_from_array(picture), 1 / 30, [Region.from_box(box)])
        swept.append(finder.swept_at == finder.now)
    assert all(swept) != rests
