"""The examples and the docs' code, run as a reader would run them."""

import json
import sys

import pytest

from followspot import detect_faces
from followspot_client.video import read_video
from tests import footage
from tests.clients.tools import (
    JS,
    KEY,
    ROOT,
    code_blocks,
    needs_curl,
    needs_node,
    output_of,
    run,
    write_video,
)
from tests.servers import free_port

DOCS_URL = "http://127.0.0.1:8000"
CURL, AUTO_FRAME, COUNT = (
    ROOT / "examples" / name for name in ("curl.sh", "auto_frame.py", "count_visitors.py")
)


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=f"{page}-{number}")
        for page in ("README.md", "docs/library.md", "docs/sdks.md")
        for number, code in enumerate(code_blocks(page, "python"), 1)
    ],
)
def test_the_docs_python_runs(server, folder, code):
    done = run(sys.executable, "-c", code.replace(DOCS_URL, server.url), cwd=folder)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout or "print(" not in code


@needs_node
def test_the_docs_node_code_runs_on_the_installed_package(server, folder):
    [code] = [code for code in code_blocks("docs/sdks.md", "js") if "node:" in code]
    (folder / "package.json").write_text('{"type": "module"}')
    output_of(
        "npm",
        "install",
        "--install-links",
        "--offline",
        "--no-audit",
        "--ignore-scripts",
        JS,
        JS / "node_modules" / "ws",
        cwd=folder,
    )
    (folder / "main.js").write_text(code.replace(DOCS_URL, server.url))
    printed = output_of("node", "main.js", cwd=folder)
    assert "\n59 [" in printed and "tracking" in printed

    (folder / "typed.ts").write_text("""
        import { Client, type Result } from "followspot-client";
        const session = await new Client().createSession({ tracker: "cascade" });
        const result: Result = await session.process(new Uint8Array());
        const left: number | undefined = result.targets[0].box?.x;
        // @ts-expect-error
        result.targets[0].box.x;
        // @ts-expect-error
        new Client().createSession({ tracker: "best" });
    """)
    output_of(
        JS / "node_modules/.bin/tsc", "--strict", "--noEmit", "--module", "nodenext", "typed.ts", cwd=folder
    )


@needs_curl
def test_curl_tracks_a_face_and_ends_its_session(keyed_server, folder):
    frames = sorted((folder / "frames").iterdir())[:20]
    before = keyed_server.http.get("/v1/sessions?limit=1000").json()["sessions"]
    printed = output_of(CURL, *frames, variables={"SERVER": keyed_server.url, "FOLLOWSPOT_API_KEY": KEY})
    assert all(left in before for left in keyed_server.http.get("/v1/sessions?limit=1000").json()["sessions"])
    refused = run(CURL, *frames, variables={"SERVER": keyed_server.url})
    last = json.loads(printed.splitlines()[-1])
    assert (last["frame"], last["targets"][0]["state"]) == (19, "tracking")
    assert refused.returncode == 1 and "unauthorized" in refused.stderr


@needs_curl
def test_curl_needs_no_key_where_the_server_has_none(server, folder):
    assert json.loads(output_of(CURL, folder / "face.jpg", variables={"SERVER": server.url}))["frame"] == 0


def test_auto_framing_centres_and_enlarges_the_face(server, tmp_path):
    write_video(tmp_path / "in.mp4", [footage.scene(450 - step, 170)[0] for step in range(30)], fps=15)
    output_of(sys.executable, AUTO_FRAME, "in.mp4", "out.mp4", "--server", server.url, cwd=tmp_path)
    *_, last = read_video(tmp_path / "out.mp4")
    face = detect_faces(last.image)[0]
    assert last.timestamp == pytest.approx(29 / 15, abs=0.05)
    assert (face.x + face.width / 2, face.y + face.height / 2) == pytest.approx((240, 240), abs=35)
    assert face.height > 180

    again = run(sys.executable, AUTO_FRAME, "in.mp4", "in.mp4", "--server", server.url, cwd=tmp_path)
    assert again.stderr == "in.mp4 exists already.\n"


def test_two_visitors_count_as_two(server, tmp_path):
    frames = [footage.scene(150 + step, 200)[0] for step in range(60)]
    for step, frame in enumerate(frames[30:]):
        footage.paste(frame, 500 - step, 260, scale=0.8)
    printed = output_of(
        sys.executable, COUNT, write_video(tmp_path / "door.mp4", frames), "--server", server.url
    )
    assert printed.splitlines()[-1] == "visitors: 2"
    assert "visitor 2: from 1." in printed


@pytest.mark.parametrize("command", [[COUNT], [AUTO_FRAME, "out.mp4"]], ids=["count", "frame"])
def test_a_missing_source_or_server_is_one_line(server, folder, command):
    script, *output = command
    down = f"http://127.0.0.1:{free_port()}"
    for source, url, line in [
        ("nothing.mp4", server.url, "There is no file nothing.mp4.\n"),
        ("video.mp4", down, f"Cannot reach {down}: the connection was refused.\n"),
    ]:
        done = run(sys.executable, script, source, *output, "--server", url, cwd=folder)
        assert (done.returncode, done.stderr) == (1, line)
