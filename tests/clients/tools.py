"""The programs that the clients' tests need, and the footage that they share."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import pytest

from tests import footage
from tests.servers import WAIT_SECONDS, environment

ROOT = Path(__file__).resolve().parents[2]
JS = ROOT / "clients" / "js"
NODE_TOOLS = JS / "node_modules" / ".bin"
KEY = "open/sesame="  # as base64 has it: no subprotocol can hold these signs
CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")


def _needs(present, what):
    return pytest.mark.skipif(not present and not os.environ.get("CI"), reason=f"needs {what}")


needs_node = _needs(shutil.which("node") and NODE_TOOLS.is_dir(), "Node, and `npm install` in clients/js")
needs_curl = _needs(shutil.which("curl"), "curl")
needs_chromium = _needs(CHROMIUM, "Chromium on PATH, or its path in CHROMIUM")


def run(*command, seconds=2 * WAIT_SECONDS, variables=None, **options):
    """With the Python SDK importable, whether or not it is installed."""
    variables = environment() | {"PYTHONPATH": str(ROOT / "clients" / "python")} | (variables or {})
    return subprocess.run(command, capture_output=True, text=True, timeout=seconds, env=variables, **options)


def output_of(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@functools.cache
def walk(count=60):
    """A face that crosses a small frame: the arrays, their JPEGs, and the face's boxes."""
    frames, boxes = zip(
        *(footage.scene(100 + 120 * step / count, 120, 320, 240, scale=0.8) for step in range(count)),
        strict=True,
    )
    return frames, tuple(map(footage.jpeg, frames)), boxes


def write_video(path, frames, fps=30, codec="mp4v"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), fps, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def code_blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def launch_chromium(playwright, *flags):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    return playwright.chromium.launch(executable_path=CHROMIUM, args=[*quiet, *flags])
