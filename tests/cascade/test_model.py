import contextlib
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from followspot import detect_faces
from followspot.cascade.model import Stage, Stump, default_cascade, load_cascade, make_cascade
from followspot.cascade.training.writing import to_xml
from followspot.errors import InvalidCascadeError
from tests.cascade.plain import photo, random_stages

SHIPPED = Path(cv2.data.haarcascades)
SMALL = to_xml(10, 12, random_stages(np.random.default_rng(0), 10, 12))
STUMP = Stump([(0, 0, 2, 2, 1.0)], 0.0, -1.0, 1.0)


@pytest.fixture(scope="module")
def load_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("cascades") / "given.xml"

    def load(text):
        path.write_bytes(text.encode())
        return load_cascade(path)

    return load


def test_the_default_is_lienharts():
    cascade = default_cascade()
    assert (cascade.width, cascade.height, len(cascade.stage_ends), len(cascade.gains)) == (20, 20, 22, 2135)
    assert np.bincount(cascade.stump_stages)[:3].tolist() == [3, 16, 21]
    assert not any(field.flags.writeable for field in cascade if isinstance(field, np.ndarray))


@pytest.mark.parametrize("name", ["frontalface_default", "profileface", "eye", "frontalcatface"])
def test_reads_opencvs_other_stump_cascades(name):
    path = SHIPPED / f"haarcascade_{name}.xml"
    assert load_cascade(path)[:2] == cv2.CascadeClassifier(str(path)).getOriginalWindowSize()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("frontalface_alt2", "trees"),
        ("fullbody", "tilted"),
        ("license_plate_rus_16stages", "old format"),
        ("missing", "cannot be read"),
    ],
)
def test_other_kinds_are_refused_with_the_file_and_the_cause(name, cause):
    with pytest.raises(InvalidCascadeError, match=f"{name}.xml.*{cause}"):
        load_cascade(SHIPPED / f"haarcascade_{name}.xml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SMALL.replace("HAAR", "LBP"), "LBP features"),
        (SMALL.replace("HAAR", "HOG"), "HOG features"),
        (SMALL.replace("<width>10", "<width>5"), "outside the window"),
        (SMALL.replace("<width>10", "<width>500"), "500x12"),
        (SMALL.replace("0 -1 3 ", "0 -1 99 "), "feature 99 is missing"),
        (SMALL.replace("stages>", "steps>"), "no <stages>"),
        ("", "not a cascade"),
        ("<html></html>", "not a cascade"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_faulty_files_are_refused_with_the_cause(load_text, text, cause):
    with pytest.raises(InvalidCascadeError, match=cause):
        load_text(text)


@pytest.mark.parametrize(
    ("stages", "cause"),
    [
        ([], "1 to 255 stages"),
        ([Stage(0.0, [])], "weak classifier"),
        ([Stage(0.0, [STUMP])] * 256, "1 to 255 stages"),
        ([Stage(np.nan, [STUMP])], "finite"),
        ([Stage(0.0, [STUMP._replace(above=1e39)])], "finite"),
        ([Stage(0.0, [STUMP._replace(rectangles=STUMP.rectangles * 4)])], "1 to 3 rectangles"),
        ([Stage(0.0, [STUMP._replace(rectangles=[(4, 4, -2, 1, 1.0)])])], "outside"),
    ],
)
def test_stages_that_kernels_could_not_run_are_refused(stages, cause):
    with pytest.raises(InvalidCascadeError, match=cause):
        make_cascade(8, 8, stages)


@given(st.integers(3, 128), st.integers(3, 128), st.lists(st.integers(1, 5), min_size=1, max_size=4))
def test_a_written_cascade_reads_back_the_same(load_text, width, height, counts):
    stages = random_stages(np.random.default_rng([width, height]), width, height, counts)
    read = load_text(to_xml(width, height, stages))
    for field, made in zip(read, make_cascade(width, height, stages), strict=True):
        np.testing.assert_array_equal(field, made)


@settings(max_examples=300)
@given(
    st.sampled_from([match.span() for match in re.finditer(r"[\w.+-]+", SMALL)]),
    st.sampled_from(["", "0", "-1", "3", "127", "1e400", "nan", "1 2", "x", "<", "9" * 400, "\0"]),
)
def test_a_damaged_file_is_refused_or_safe_to_run(load_text, span, replacement):
    with contextlib.suppress(InvalidCascadeError):
        cascade = load_text(SMALL[: span[0]] + replacement + SMALL[span[1] :])
        near, far = cascade.rectangles[..., :2], cascade.rectangles[..., :2] + cascade.rectangles[..., 2:]
        assert (near >= 0).all() and (far <= cascade[:2]).all()
        assert all(box.width > 0 for box in detect_faces(photo()[:40, :40], cascade=cascade))


@given(st.integers(0, SMALL.rindex(">")))
def test_a_cut_file_is_refused(load_text, length):
    with pytest.raises(InvalidCascadeError, match="damaged"):
        load_text(SMALL[:length])
