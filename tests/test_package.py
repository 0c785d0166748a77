"""What `import followspot` offers."""

import subprocess
import sys

import pytest

import followspot

PUBLIC = [
    "Box",
    "Event",
    "FollowspotError",
    "Limits",
    "Result",
    "Session",
    "SessionConfig",
    "Target",
    "TargetModel",
    "detect_faces",
    "load_cascade",
    "warm_up",
]


def test_the_public_names_are_these():
    assert followspot.__all__ == PUBLIC
    assert [getattr(followspot, name).__name__ for name in PUBLIC] == PUBLIC


def test_a_prompt_can_complete_them():
    assert set(PUBLIC) <= set(dir(followspot))


def test_any_other_name_is_an_error():
    with pytest.raises(AttributeError, match="Sesion"):
        _ = followspot.Sesion


def test_the_library_loads_neither_the_server_nor_the_command_line():
    code = "import sys; from followspot import *; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "followspot.session" in loaded
    assert not loaded & {"followspot.server", "followspot.offline", "fastapi", "av", "matplotlib", "typer"}
