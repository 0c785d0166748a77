import subprocess
import sys

import pytest


def run(*arguments, options=()):
    command = [sys.executable, *options, "-m", "followspot", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_help_lists_the_commands_without_loading_anything_heavy():
    done = run("--help", options=("-X", "importtime"))
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert all(command in done.stdout for command in ("serve", "track", "eval"))
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "cv2", "av", "fastapi", "matplotlib", "pandas"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.mp4"], "missing.mp4: No such file or directory."),
        (["missing.mp4", "--box", "1"], "A box is four numbers, X,Y,W,H, such as 128,79,64,78: got '1'."),
    ],
)
def test_a_refusal_is_one_line_and_status_one(arguments, message):
    done = run("track", *arguments)
    assert (done.returncode, done.stdout, done.stderr) == (1, "", f"followspot: {message}\n")
