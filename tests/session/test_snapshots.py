"""Snapshots: exact, checked on load, and readable by later releases.

`python -m tests.session.test_snapshots` writes the samples of a new format version. Keep the older ones.
"""

import contextlib
import functools
import json
import lzma
import struct
import zlib
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from followspot import Limits, Result, Session, SessionConfig
from followspot.errors import FollowspotError, InvalidSnapshotError, TooManyTargetsError
from followspot.session.snapshot import VERSION
from tests.footage import backdrop, jpeg, overlap, scene

SAMPLES = Path(__file__).with_name("snapshots")
TRACKERS = get_args(SessionConfig.model_fields["tracker"].annotation)
SEEN = 12  # frames before `snapshot_of` stops

each_tracker = pytest.mark.parametrize("tracker", TRACKERS)


@functools.cache
def shot(step):
    frame, box = scene(120 + step, 120, 320, 240, scale=0.8)
    return jpeg(frame), box


@functools.cache
def nobody():
    return jpeg(backdrop(320, 240))


@functools.cache
def snapshot_of(tracker, frames=SEEN):
    session = Session(SessionConfig(tracker=tracker))
    session.add_target(shot(0)[1])
    for step in range(frames):
        session.process(shot(step)[0])
    return session.snapshot()


def opened(snapshot):
    arrays = {name: array.copy() for name, array in safetensors.numpy.load(snapshot[16:]).items()}
    return json.loads(arrays.pop("record").tobytes()), arrays


def sealed(record, arrays, version=VERSION):
    """With a checksum that is right, as someone who edits a snapshot would make it."""
    body = safetensors.numpy.save(arrays | {"record": np.frombuffer(json.dumps(record).encode(), np.uint8)})
    return struct.pack("<8sII", b"FOLLOWSP", version, zlib.crc32(body)) + body


@each_tracker
def test_a_session_restored_before_every_frame_gives_the_same_results(tracker):
    frames = [shot(step)[0] for step in range(20)] + [nobody()] * 25 + [shot(40)[0]] * 20
    original, copy = (Session(SessionConfig(tracker=tracker, seed=7)) for _ in range(2))
    states = set()
    for number, frame in enumerate(frames):
        if number == 10:
            for session in (original, copy):
                session.correct_target(1, shot(10)[1])
        copy = Session.restore(copy.snapshot())
        expected, found = (each.process(frame).model_dump(exclude={"timing_ms"}) for each in (original, copy))
        assert found == expected
        states |= {target["state"] for target in found["targets"]}
    assert states == {"tracking", "coasting", "lost"}


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.xz")), ids=lambda sample: sample.stem)
def test_a_snapshot_of_any_release_goes_on_tracking(sample):
    """A change to what models save needs a new format version, and a migration."""
    session = Session.restore(lzma.decompress(sample.read_bytes()))
    result = [session.process(shot(step)[0]) for step in range(session.next_frame, 22)][-1]
    assert (result.frame, [(target.id, target.state) for target in result.targets]) == (21, [(1, "tracking")])
    assert overlap(result.targets[0].box, shot(21)[1]) > 0.6


def learnt_in_format_1():
    return lzma.decompress((SAMPLES / "fusion-learnt-1.xz").read_bytes())


def test_format_1s_outlines_become_the_templates_that_would_be_learnt_today():
    migrated, fresh = Session.restore(learnt_in_format_1()).snapshot(), snapshot_of("fusion")
    old, new = (opened(each)[1]["target1.tracker.shape.templates.templates"] for each in (migrated, fresh))
    alike, crossed = (old * new).sum(axis=2), (old * new[:, ::-1]).sum(axis=2)
    assert (alike > 0.95).all() and (alike > crossed).all()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "misfit", [None, 7, np.zeros(3, np.float32)], ids=["missing", "a number", "an array"]
)
@pytest.mark.parametrize(
    "name",
    [
        *("session.finder.debt", "session.finder.changes.changed_at", "target1.tracker.pose.templates"),
        *("target1.tracker.first_aspect", "target1.tracker.roamer.lead", "target1.tracker.anchor.weight"),
    ],
)
def test_a_misfit_in_format_1_is_refused(name, misfit):
    record, arrays = opened(learnt_in_format_1())
    del (arrays if name in arrays else record["scalars"])[name]
    if misfit is not None:
        (arrays if isinstance(misfit, np.ndarray) else record["scalars"])[name] = misfit
    with pytest.raises(InvalidSnapshotError):
        Session.restore(sealed(record, arrays, 1))


@each_tracker
def test_there_is_a_sample_of_this_version(tracker):
    assert (SAMPLES / f"{tracker}-{VERSION}.xz").is_file()


def test_refusals_name_their_cause():
    snapshot = snapshot_of(TRACKERS[0])
    record, arrays = opened(snapshot)
    assert Session.restore(sealed(record, arrays)).next_frame == SEEN
    for data, cause in [
        (b"", "not a followspot snapshot"),
        (shot(0)[0], "not a followspot snapshot"),
        (snapshot[:-1], "cut short"),
        (sealed(record, arrays, VERSION + 1), f"version {VERSION + 1}"),
        (sealed(record, arrays, 0), "version 0"),
        (sealed(record, {}), "missing"),
        (sealed(record | {"cascade_checksum": 0}, arrays), "another cascade"),
        (sealed(record | {"next_id": 1}, arrays), "id again"),
    ]:
        with pytest.raises(InvalidSnapshotError, match=cause):
            Session.restore(data)
    with pytest.raises(TooManyTargetsError):
        Session.restore(snapshot, limits=Limits(max_targets=0))


@given(st.data())
def test_any_changed_byte_is_noticed(data):
    snapshot = bytearray(snapshot_of(TRACKERS[0]))
    snapshot[data.draw(st.integers(0, len(snapshot) - 1))] ^= data.draw(st.integers(1, 255))
    with pytest.raises(InvalidSnapshotError):
        Session.restore(bytes(snapshot))


EXTREMES = {
    "b": [False, True],
    "i": [-(2**31), -1, 0, 2**31 - 1],
    "u": [0, 255],
    "f": [-1e18, -1, 0, 1e-30, 1e18],
}


def forge(snapshot, name, value):
    record, arrays = opened(snapshot)
    if name in arrays:
        arrays[name][...] = np.array(value).astype(arrays[name].dtype)
    else:
        record["scalars"][name] = type(record["scalars"][name])(value)
    return sealed(record, arrays)


@each_tracker
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_snapshot_with_any_value_forged_to_an_extreme_is_refused_or_runs(tracker):
    record, arrays = opened(snapshot_of(tracker))
    for name, genuine in (record["scalars"] | arrays).items():
        for value in EXTREMES[np.asarray(genuine).dtype.kind]:
            with contextlib.suppress(FollowspotError):
                session = Session.restore(forge(snapshot_of(tracker), name, value))
                for frame in (shot(SEEN)[0], nobody(), shot(SEEN)[0]):
                    result = session.process(frame)
                    # NaN would come back as null.
                    assert Result.model_validate_json(result.model_dump_json()) == result, (name, value)


@each_tracker
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(seed=st.integers(0, 2**32), share=st.sampled_from([0.05, 0.2, 0.6]))
def test_a_snapshot_with_many_values_forged_is_refused_or_runs(tracker, seed, share):
    (record, arrays), random = opened(snapshot_of(tracker)), np.random.default_rng(seed)
    numbers = [0, 1, -1, 1e-30, 0.3, 700, -700, 1e9, 1e18, -1e18]
    for array in (arrays[name] for name in sorted(arrays) if random.random() < share):
        array[...] = random.choice(numbers, array.shape if random.random() < 0.5 else None)
    for name, value in sorted(record["scalars"].items()):
        if random.random() < share:
            record["scalars"][name] = type(value)(random.choice(numbers))
    with contextlib.suppress(FollowspotError):
        session = Session.restore(sealed(record, arrays))
        for frame in (shot(SEEN)[0], nobody(), shot(SEEN)[0]):
            result = session.process(frame)
            assert Result.model_validate_json(result.model_dump_json()) == result
        for target in result.targets:
            session.inspect_target(target.id)


if __name__ == "__main__":
    SAMPLES.mkdir(exist_ok=True)
    for tracker in TRACKERS:
        # Once it has learnt, the fusion tracker's would be ten times the size of the others.
        sample = snapshot_of(tracker, 0 if tracker == "fusion" else SEEN)
        (SAMPLES / f"{tracker}-{VERSION}.xz").write_bytes(lzma.compress(sample))
