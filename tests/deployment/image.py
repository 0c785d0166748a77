"""Runs the Dockerfile's steps in a scratch folder with no container engine, and then the image's command.

    sudo python -m tests.deployment.image [--python /usr/bin/python3]

One unprivileged user builds. Another, with no home and no right to write any of it, serves in a network
namespace that has only loopback. It takes a few minutes, and needs Linux.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.deployment.stack import DOCKER, KEY
from tests.server.talk import ask, frame
from tests.servers import Server

BUILDER, RUNNER = 54321, 54322
IMAGE_PATHS = re.compile(r"(?<![\w/])/(opt/followspot|src|keys|dev/shm)\b")


def as_user(user):
    return {"user": user, "group": user, "extra_groups": []}


def instructions(root):
    """The Dockerfile's, with the image's own folders moved under `root`."""
    text = re.sub(r"^#.*\n|\\\n", "", (DOCKER / "Dockerfile").read_text(), flags=re.MULTILINE)
    lines = IMAGE_PATHS.sub(lambda path: f"{root}{path[0]}", text).splitlines()
    return [line.split(" ", 1) for line in lines if line]


def copy(sources, destination, folder):
    for source in (DOCKER.parent / name for name in sources):
        if source.is_dir():
            ignored = shutil.ignore_patterns("__pycache__", "node_modules")
            shutil.copytree(source, folder / destination, symlinks=True, ignore=ignored)
        else:
            shutil.copy(source, folder / destination)


def build(root, python):
    """Returns the image's variables, its command, and its health check."""
    (root / "bin").mkdir()
    (root / "bin" / "python3").symlink_to(python)
    (root / "dev" / "shm").mkdir(parents=True)
    (root / "dev" / "shm").chmod(0o1777)
    base = {"PATH": f"{root}/bin:/usr/bin:/bin", "HOME": "/nonexistent"}
    installer = {
        name: value for name, value in os.environ.items() if re.match("PIP_|.*_PROXY$", name.upper())
    }
    variables, folder, lists = base, root, {}
    for word, rest in instructions(root):
        print(word, " ".join(rest.split()), flush=True)
        if word == "FROM":
            variables = dict(base)
        elif word in ("ARG", "ENV"):
            pairs = shlex.split(string.Template(rest).substitute(variables))
            variables = variables | dict(pair.split("=", 1) for pair in pairs)
        elif word == "WORKDIR":
            folder = Path(rest)
            folder.mkdir()
        elif word == "COPY" and not rest.startswith("--from"):  # Both stages share the one folder.
            *sources, destination = rest.split()
            copy(sources, destination, folder)
        elif word == "RUN":
            subprocess.run(["chown", "-hR", f"{BUILDER}:{BUILDER}", root], check=True)
            options = {"env": installer | variables | {"PIP_QUIET": "1"}, "cwd": folder} | as_user(BUILDER)
            subprocess.run(rest, shell=True, check=True, **options)
        elif word in ("ENTRYPOINT", "CMD", "HEALTHCHECK"):
            lists[word] = json.loads(rest[rest.index("[") :])
    shutil.rmtree(folder)
    return variables, lists["ENTRYPOINT"] + lists["CMD"], lists["HEALTHCHECK"]


def check(variables, command, health_check):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    options = {"env": variables | {"FOLLOWSPOT_API_KEY": KEY}, "cwd": "/"} | as_user(RUNNER)
    assert subprocess.run(health_check, stderr=subprocess.DEVNULL, **options).returncode == 1
    began = time.monotonic()
    server = Server(command, options, api_key=KEY)
    try:
        server.wait_until_ready()
        print(f"Ready after {time.monotonic() - began:.1f} s")
        subprocess.run(health_check, check=True, **options)
        assert server.http.get("/").is_success
        assert server.http.get("/static/followspot.js").is_success
        with server.stream(server.create()) as socket:
            results = [ask(socket, frame(step)) for step in range(30)]
        assert results[-1]["targets"][0]["state"] == "tracking"
        print(f"The slowest of 30 frames took {max(sum(r['timing_ms'].values()) for r in results):.1f} ms")
    finally:
        server.stop()
    server.check_log()


def kernels(folder):
    return sorted(path.name for path in folder.rglob("*.nbc"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default="/usr/bin/python3", help="one that any user can run")
    parser.add_argument("--check", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.check:
        return check(*json.loads(arguments.check))
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        root.chmod(0o755)
        image = build(root, arguments.python)
        size = sum(path.lstat().st_size for path in (root / "opt").rglob("*"))
        print(f"The image adds {size / 1e6:.0f} MB to its base", flush=True)
        inner = [sys.executable, "-m", __spec__.name, "--check", json.dumps(image)]
        subprocess.run(["unshare", "--net", *inner], check=True)
        assert kernels(root / "dev") == kernels(root / "opt") != [], "a kernel was compiled after the build"
    return None


if __name__ == "__main__":
    main()
