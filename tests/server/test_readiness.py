"""Once the server is ready, no frame waits for the compiler; and the cache changes no result."""

import gc
import os
import subprocess
import sys
from pathlib import Path
from typing import get_args

import cv2
import pytest
from numba.core.dispatcher import Dispatcher

from followspot import Session, SessionConfig, warm_up
from tests.footage import backdrop, jpeg, scene

TRACKERS = get_args(SessionConfig.model_fields["tracker"].annotation)


def compiled():
    kernels = (found for found in gc.get_objects() if type(found).__base__ is Dispatcher)
    return {f"{kernel.__name__}{signature}" for kernel in kernels for signature in kernel.signatures}


def story():
    """A face turns and rolls, vanishes, comes back elsewhere, and is shown in grey and at another size."""
    yield from (scene(300 + step, roll=step / 60, squeeze=1 - step / 200)[0] for step in range(40))
    yield from [backdrop()] * 25
    yield from (scene(120 + step, 300)[0] for step in range(30))
    yield cv2.cvtColor(scene(150, 300)[0], cv2.COLOR_BGR2GRAY)
    yield from [scene(450, 900, 1920, 1440, scale=3)[0]] * 5


def compiled_late():
    warm_up()
    ready, frames = compiled(), list(map(jpeg, story()))
    assert ready
    for tracker in TRACKERS:
        for given in (False, True):
            session = Session(SessionConfig(tracker=tracker, detect_faces=not given))
            if given:
                session.add_target(scene(300)[1])
            for number, frame in enumerate(frames):
                targets = session.process(frame).targets
                if number % 20 == 10:
                    session = Session.restore(session.snapshot())
                    assert [session.inspect_target(target.id) for target in targets] or number > 40
    return sorted(compiled() - ready)


def results(order):
    frames, found = list(map(jpeg, story())), {}
    for tracker in TRACKERS[::order]:
        session = Session(SessionConfig(tracker=tracker))
        found[tracker] = [session.process(frame).model_dump_json(exclude={"timing_ms"}) for frame in frames]
    return "\n".join(line for tracker in TRACKERS for line in found[tracker])


def in_a_new_process(call, **variables):
    command = [sys.executable, "-c", f"from {__name__} import *; print({call})"]
    root = Path(__file__).parents[2]
    return subprocess.check_output(command, cwd=root, env=os.environ | variables, text=True).splitlines()


def test_warming_up_loads_every_kernel_that_a_stream_needs():
    assert in_a_new_process("compiled_late()") == ["[]"]


@pytest.mark.slow
def test_kernels_give_the_same_results_newly_compiled_and_loaded_in_any_order(tmp_path):
    new, *loaded = (
        in_a_new_process(f"results({order})", NUMBA_CACHE_DIR=str(tmp_path)) for order in (1, 1, -1)
    )
    assert "tracking" in new[10]
    assert [lines == new for lines in loaded] == [True, True]
