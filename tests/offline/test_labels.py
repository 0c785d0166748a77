import numpy as np
import pytest

from followspot.errors import InvalidFileError
from followspot.offline.labels import read_boxes, read_tracks


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "labels.txt").write_bytes(text.encode())
        return tmp_path / "labels.txt"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "11,21,30,40\n12.5,22,30,40\n",
        "11\t21\t30\t40\n12.5\t22\t30\t40",
        "  11 21  30 40 \n12.5, 22, 30, 40\n",
        "\ufeff11,21,30,40\r\n12.5,22,30,40\r\n",
        "\n11,21,30,40\n\n \n12.5,22,30,40\n\n",
        "11;21;30;40\r12.5;22;30;40\r",
        "1.1e+01,21,30,40\n12.5,22,30,40\n",
        "11,21,30,40,\n12.5,22,30,40,\n,,,\n",
        '"11","21","30","40"\n"12.5","22","30","40"\n',
        "# from the first run\nx,y,w,h\n11,21,30,40\n12.5,22,30,40\n",
    ],
)
def test_label_files_read_alike_however_they_were_saved(file, text):
    assert read_boxes(file(text)).tolist() == [[10, 20, 30, 40], [11.5, 21, 30, 40]]


def test_rows_of_zeros_or_nan_or_minus_one_are_unlabelled(file):
    boxes = read_boxes(file("0,0,0,0\n1,1,5,5\nNaN,NaN,NaN,NaN\n-1,-1,-1,-1\n1,1,5,5\n"))
    assert np.isnan(boxes).all(axis=1).tolist() == [True, False, True, True, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no labelled frame"),
        ("0,0,0,0\n", "no labelled frame"),
        ("1,2,3,4\n\n1,2,3\n", "line 3: .* found 3 numbers"),
        ("1,5;2,5;30;40\n", "line 1: .* decimal"),
        ("1,2,3,4\n1,2,three,4\n", "line 2: expected only numbers"),
        ("1,,3,4\n", "line 1: expected only numbers"),
        ("#DIV/0!,2,3,4\n", "line 1: expected only numbers"),
        ("inf,2,3,4\n", "line 1: a box is four finite numbers"),
        ("1,2,-3,4\n", "line 1: .* negative"),
        ("y,x,h,w\n1,2,3,4\n", "line 1: expected only numbers"),
    ],
)
def test_a_bad_label_file_names_the_line_and_the_cause(file, text, cause):
    with pytest.raises(InvalidFileError, match=cause):
        read_boxes(file(text))


def test_motchallenge_rows_count_from_one_and_may_be_switched_off(file):
    tracks = read_tracks(file("3,7,11,21,30,40,1,1,1\n1,7,1,1,5,5\n3,8,1,1,5,5,0,1,1\n"))
    assert tracks == {0: {7: (0, 0, 5, 5)}, 2: {7: (10, 20, 30, 40)}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1,1,1,5,5\n", "count from 1"),
        ("1,1,1,1,5\n", "expected frame, id"),
        ("1,1,1,1,5,5\n1,1,9,9,5,5\n", "line 2: id 1 is labelled twice in frame 1"),
        ("1;1;10,5;20,5;30;40\n", "decimal"),
        ("1\t1\t10,5\t20,5\t30\t40\n", "decimal"),
    ],
)
def test_a_bad_motchallenge_file_names_the_cause(file, text, cause):
    with pytest.raises(InvalidFileError, match=cause):
        read_tracks(file(text))
