import base64
import io
import platform
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from followspot import Session, SessionConfig
from followspot.errors import FollowspotError, FrameTooLargeError, UndecodableFrameError
from followspot.imaging.decoding import REDUCTIONS, check_pixels, decode, read_header
from tests.footage import DATA, jpeg, needs_data, overlap, scene

PICTURE, FACE = scene(130, 110, 320, 240)
ORIENTATION = 0x0112
# What a camera stores so that each EXIF orientation shows the picture upright.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def saved(kind, mode="RGB", picture=PICTURE, orientation=None, **options):
    image = Image.fromarray(picture[..., ::-1]).convert(mode)
    if orientation:
        image = image.transpose(STORED[orientation]) if orientation in STORED else image
        options["exif"] = Image.Exif()
        options["exif"][ORIENTATION] = orientation
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def by_opencv(suffix, picture=PICTURE, *options):
    return cv2.imencode(suffix, picture, options)[1].tobytes()


def without_huffman_tables(data):
    while (start := data.find(b"\xff\xc4")) >= 0:
        data = data[:start] + data[start + 2 + int.from_bytes(data[start + 2 : start + 4]) :]
    return data


def png_chunk(kind, content):
    return struct.pack(">I4s", len(content), kind) + content + zlib.crc32(kind + content).to_bytes(4)


def patched(data, at, replacement):
    return data[:at] + replacement + data[at + len(replacement) :]


def read(data, reduction=1):
    return decode(data, read_header(data), reduction)


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


def following(first_frame):
    session = Session(SessionConfig(detect_faces=False))
    session.add_target(FACE)
    session.process(first_frame)
    return session


PLAIN, PNG = jpeg(PICTURE), saved("PNG")
SAMPLINGS = {name: getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{name}") for name in (411, 422, 440, 444)}
KINDS = {
    "plain": PLAIN,
    "no Huffman tables": without_huffman_tables(PLAIN),
    "padding after the end": PLAIN + bytes(4096),
    "padding before the end": PLAIN[:-2] + bytes(20) + PLAIN[-2:],
    "a second picture after the end": PLAIN + jpeg(PICTURE[:40, :40]),
    "restart markers": by_opencv(".jpg", PICTURE, cv2.IMWRITE_JPEG_RST_INTERVAL, 4),
    "progressive": saved("JPEG", progressive=True, quality=90),
    "grey": saved("JPEG", "L", quality=90),
    "CMYK": saved("JPEG", "CMYK", quality=90),
    **{
        f"sampling {name}": by_opencv(".jpg", PICTURE, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor)
        for name, factor in SAMPLINGS.items()
    },
    "PNG": PNG,
    "PNG with alpha": saved("PNG", "RGBA"),
    "grey PNG with alpha": saved("PNG", "LA"),
    "PNG with a palette": saved("PNG", "P"),
    "PNG with a bad colour profile": saved("PNG", icc_profile=b"not a profile"),
    "animated PNG": saved("PNG", save_all=True, append_images=[Image.new("RGB", (320, 240))]),
    "16-bit PNG": by_opencv(".png", PICTURE.astype(np.uint16) * 257),
    "16-bit grey PNG": by_opencv(".png", cv2.cvtColor(PICTURE, cv2.COLOR_BGR2GRAY).astype(np.uint16) * 257),
    "WebP": saved("WEBP", quality=90),
    "lossless WebP": saved("WEBP", lossless=True, method=0),
    "extended WebP": saved("WEBP", quality=90, orientation=1),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_frame_is_tracked_like_a_plain_jpeg(kind, capfd):
    frame = read(KINDS[kind])
    grey = cv2.cvtColor(PICTURE, cv2.COLOR_BGR2GRAY)[..., None]
    assert (frame.width, frame.height) == (320, 240)
    assert difference(frame.pixels, grey if "grey" in kind else PICTURE) < (15 if "palette" in kind else 5)

    session = following(PLAIN)
    for data in (KINDS[kind], KINDS[kind], PLAIN):
        (target,) = session.process(data).targets
        assert target.state == "tracking"
        assert overlap(target.box, FACE) > 0.6
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_exif_orientations_give_the_same_box(kind, orientation):
    data = saved(kind, orientation=orientation, quality=95, method=0, compress_level=1)
    assert difference(read(data).pixels, PICTURE) < 5
    result, plain = following(data).process(data), following(PLAIN).process(PLAIN)
    assert (result.width, result.height) == (320, 240)
    assert overlap(result.targets[0].box, plain.targets[0].box) > 0.85


@pytest.mark.parametrize("orientation", [None, *range(1, 9)])
@pytest.mark.parametrize("size", [(320, 240), (200, 200), (202, 206), (201, 203), (204, 208)])
def test_a_reduced_frame_keeps_its_size_and_what_is_where(size, orientation):
    picture = np.zeros((size[1], size[0], 3), np.uint8)
    picture[40:72, 104:136] = 255
    data = saved("JPEG", picture=picture, orientation=orientation, quality=100)
    for reduction in REDUCTIONS:
        frame = read(data, reduction)
        moments = cv2.moments(frame.pixels[..., 0].copy())
        centre = [(moments[name] / moments["m00"] + 0.5) / frame.zoom for name in ("m10", "m01")]
        assert (frame.width, frame.height) == size
        assert centre == pytest.approx([120, 56], abs=0.3)
        if orientation is None or size == (320, 240):
            assert frame.zoom == 1 / reduction


@pytest.mark.parametrize("kind", ["plain", "restart markers", "progressive", "PNG", "WebP", "lossless WebP"])
def test_a_frame_cut_short_anywhere_is_refused_quietly(kind, capfd):
    data = KINDS[kind]
    for length in [*range(200), *range(200, len(data), len(data) // 40), len(data) - 2]:
        with pytest.raises(UndecodableFrameError):
            read(data[:length])
    assert capfd.readouterr().err == ""


TWELVE_BIT = patched(PLAIN, PLAIN.index(b"\xff\xc0") + 4, b"\x0c")
LAST_SCAN = KINDS["progressive"][KINDS["progressive"].rindex(b"\xff\xda") : -2]
BAD = {
    "empty": (b"", "empty"),
    "cut short": (PLAIN[:5000], "JPEG is cut short"),
    "cut short and padded": (PLAIN[:5000] + bytes(50_000), "JPEG is cut short"),
    "cut short and closed": (PLAIN[:5000] + b"\xff\xd9", "ends before its last row"),
    "a packet lost": (PLAIN[:5000] + PLAIN[8000:], "ends before its last row"),
    "PNG cut short": (PNG[:5000], "PNG is cut short"),
    "PNG with a chunk of 2 GB": (patched(PNG, 33, b"\x7f\xff\xff\xff"), "PNG is cut short"),
    "WebP cut short": (KINDS["WebP"][:5000], "WebP is cut short"),
    "12-bit": (TWELVE_BIT, "12-bit"),
    "lossless": (PLAIN.replace(b"\xff\xc0", b"\xff\xc3", 1), "lossless"),
    "no height": (patched(PLAIN, PLAIN.index(b"\xff\xc0") + 5, bytes(2)), "no pixels"),
    "endless scans": (KINDS["progressive"][:-2] + LAST_SCAN * 200 + b"\xff\xd9", "limit is 100"),
    "endless segments": (PLAIN[:2] + b"\xff\xfe\x00\x02" * 5000 + PLAIN[2:], "2048 segments"),
    "endless chunks": (PNG[:33] + png_chunk(b"teSt", b"") * 70_000 + PNG[33:], "65536 chunks"),
    "not an image": (b"<html>Not found</html>", "not a JPEG, PNG or WebP"),
    "GIF": (saved("GIF"), "not a JPEG, PNG or WebP"),
    "base64": (base64.b64encode(PLAIN), "base64"),
    "data URL": (b"data:image/png;base64," + base64.b64encode(PNG), "data URL"),
    "text": (base64.b64encode(PLAIN).decode(), "not str"),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_frame_names_its_cause_and_the_next_one_tracks(kind, capfd):
    data, cause = BAD[kind]
    session = following(PLAIN)
    with pytest.raises(UndecodableFrameError, match=cause):
        session.process(data)
    result = session.process(PLAIN)
    assert (result.frame, result.targets[0].state) == (2, "tracking")
    assert capfd.readouterr().err == ""


HUGE = {
    "JPEG": patched(PLAIN, PLAIN.index(b"\xff\xc0") + 5, struct.pack(">HH", 12_000, 12_000)),
    "PNG": PNG[:8] + png_chunk(b"IHDR", struct.pack(">II", 12_000, 12_000) + PNG[24:29]) + PNG[33:],
    "WebP": patched(KINDS["WebP"], 26, struct.pack("<HH", 12_000, 12_000)),
    "lossless WebP": patched(KINDS["lossless WebP"], 21, struct.pack("<I", 11_999 << 14 | 11_999)),
    "extended WebP": patched(KINDS["extended WebP"], 24, (11_999).to_bytes(3, "little") * 2),
}


@pytest.mark.parametrize("kind", HUGE)
def test_huge_claimed_dimensions_are_refused_before_the_decoder_sees_them(kind, monkeypatch):
    session = following(PLAIN)
    with monkeypatch.context() as patch, pytest.raises(FrameTooLargeError, match=r"12000x12000.*40000000"):
        patch.delattr(cv2, "imdecode")
        session.process(HUGE[kind])
    assert session.process(PLAIN).targets[0].state == "tracking"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_compressed_text_in_a_png_is_never_inflated():
    text = png_chunk(b"zTXt", b"Comment\0\0" + zlib.compress(b" " * 7_000_000))
    program = """if True:
        import re, sys
        from followspot.imaging.decoding import decode, read_header
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        data, before = sys.stdin.buffer.read(), peak()
        decode(data, read_header(data))
        print(peak() - before)
    """
    kilobytes = subprocess.check_output(
        [sys.executable, "-c", program], input=PNG[:33] + text * 30 + PNG[33:]
    )
    assert int(kilobytes) < 20_000


@given(st.sampled_from(sorted(KINDS)), st.lists(st.tuples(st.integers(0, 700), st.binary(max_size=4))))
def test_a_damaged_header_is_refused_or_gives_the_size_that_it_claims(kind, damage):
    data = KINDS[kind]
    for at, replacement in damage:
        data = patched(data, at, replacement)
    try:
        header = read_header(data)
        check_pixels(header.width, header.height, 1_000_000)
        frame = decode(data, header)
    except FollowspotError:
        return
    assert frame.pixels.shape[:2] == (max(frame.height, 4), max(frame.width, 4))


@needs_data
def test_files_from_real_cameras_and_test_suites_are_tracked_or_refused_with_their_cause():
    paths = sorted((DATA / "jpeg").rglob("*.jpg"))
    assert len(paths) == 41
    for path in paths:
        session = Session(SessionConfig(detect_faces=False))
        session.add_target(FACE.model_copy(update={"x": 0.0, "y": 0.0}))
        if path.name == "monkey12.jpg":
            with pytest.raises(UndecodableFrameError, match="12-bit"):
                session.process(path.read_bytes())
            continue
        expected = np.array(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))[..., ::-1]
        results = [session.process(path.read_bytes()) for _ in range(2)]
        assert [(result.height, result.width) for result in results] == [expected.shape[:2]] * 2, path
        assert results[0].targets[0].state == "tracking", path
        assert difference(read(path.read_bytes()).pixels, expected) < 2, path


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="is about glibc's allocator")
def test_a_stream_of_frames_reuses_its_memory():
    code = """if True:
        import resource, sys
        from followspot.imaging.decoding import decode, read_header
        data = sys.stdin.buffer.read()
        for _ in range(10):
            decode(data, read_header(data))
            print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt)
    """
    printed = subprocess.check_output([sys.executable, "-c", code], input=jpeg(scene()[0]))
    assert np.median(np.diff(list(map(int, printed.split())))) < 20  # of a frame's 225 pages
