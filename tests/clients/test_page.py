"""The web page in headless Chromium, with a fake camera, through to the pixels on the screen."""

import re

import av
import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from followspot import Box
from tests.clients.tools import KEY, code_blocks, launch_chromium, needs_chromium, walk
from tests.footage import overlap
from tests.servers import WAIT_SECONDS, wait_until

pytestmark = needs_chromium
expect.set_options(timeout=WAIT_SECONDS * 1000)

FRAMES, JPEGS, BOXES = walk()
FACE, SPOON = BOXES[0], Box(x=200, y=120, width=80, height=90)
COLOURS = {1: (0xB0, 0xE3, 0x5F), 2: (0xFF, 0xB8, 0x6C)}  # of the first targets, as BGR


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its camera shows a face that sways a little, left of the middle."""
    camera = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    camera.write_bytes(b"".join([*JPEGS[:5], *JPEGS[5:0:-1]]))
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera}"]
    with (
        sync_playwright() as playwright,
        launch_chromium(playwright, *flags, "--deny-permission-prompts") as browser,
    ):
        yield browser


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Half a second of one still picture."""
    path = tmp_path_factory.mktemp("clip") / "still.webm"
    with av.open(path, "w") as container:
        stream = container.add_stream("libvpx", rate=20, width=320, height=240, bit_rate=4_000_000)
        for _ in range(10):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(FRAMES[0], "bgr24")))
        container.mux(stream.encode())
    return path


@pytest.fixture
def page(browser):
    """An uncaught error, or a request to another host, fails the test."""
    with browser.new_context(viewport={"width": 1100, "height": 760}) as context:
        context.set_default_timeout(WAIT_SECONDS * 1000)
        page, problems = context.new_page(), []
        page.on("pageerror", problems.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or problems.append(sent.url))
        yield page
        page.goto("about:blank")
        assert problems == []


def placement(page):
    """Where a 320x240 picture lies on the screen: its left, its top and its zoom."""
    stage = page.locator("#stage").bounding_box()
    zoom = min(stage["width"] / 320, stage["height"] / 240)
    return stage["x"] + stage["width"] / 2 - 160 * zoom, stage["y"] + stage["height"] / 2 - 120 * zoom, zoom


def box_on_screen(page, target):
    """The largest outline of the target's colour in a screenshot, in the picture's pixels."""
    left, top, zoom = placement(page)
    shot = page.screenshot(clip={"x": left, "y": top, "width": 320 * zoom, "height": 240 * zoom})
    colour = np.array(COLOURS[target])
    painted = cv2.inRange(
        cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR), colour - 25, colour + 25
    )
    outlines = cv2.findContours(painted, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return None
    x, y, width, height = np.array(cv2.boundingRect(max(outlines, key=cv2.contourArea))) / zoom
    return Box(x=x, y=y, width=width, height=height)


def wait_for_box(page, target, box):
    wait_until(lambda: overlap(box_on_screen(page, target), box) > 0.6)


def drag(page, box):
    left, top, zoom = placement(page)
    page.mouse.move(left + (box.x + box.width) * zoom, top + (box.y + box.height) * zoom)
    page.mouse.down()
    page.mouse.move(left + box.x * zoom, top + box.y * zoom, steps=2)
    page.mouse.up()


def mirrored(box):
    return box.model_copy(update={"x": 320 - box.x - box.width})


def has_colour(page, canvas):
    """Portraits are grey and charts' scales nearly so, so any strong colour is data."""
    return page.locator(canvas).evaluate("""(canvas) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.some((red, index) => index % 4 === 0 && Math.abs(red - data[index + 2]) > 60);
    }""")


def chips(page):
    return page.locator("#targets button")


def test_the_drawn_scene_shows_what_the_papers_are_about(server, page):
    page.goto(server.url)
    expect(chips(page)).to_have_text(["1 · tracking", "2 · tracking"])
    for meter in ("#rate", "#latency", "#work"):
        expect(page.locator(meter)).to_have_text(re.compile(r"\d"))
    offered = page.locator("#tracker option").evaluate_all("(options) => options.map(({ value }) => value)")
    schemas = server.http.get("/openapi.json").json()["components"]["schemas"]
    assert set(schemas["SessionConfig"]["properties"]["tracker"]["enum"]) <= set(offered)

    page.select_option("#tracker", "cascade")
    expect(page.locator("#rejected-note")).to_have_text(re.compile(r"^[1-9]\d+ of the cascade's"))
    expect(page.locator("#aspect")).to_contain_text("warp")
    for canvas in ("#rejected-view", "#aspect-chart", "#confidence-chart"):
        wait_until(lambda: has_colour(page, canvas))  # noqa: B023
    assert not has_colour(page, "#fisher-view")

    page.select_option("#tracker", "fisher")
    expect(page.locator("#fisher-note")).to_contain_text("heaviest")
    wait_until(lambda: has_colour(page, "#fisher-view"))


@pytest.mark.parametrize(
    "turn_away",
    [
        lambda page: chips(page).and_(page.locator("[aria-pressed=false]")).click(),
        lambda page: page.select_option("#tracker", "cascade"),
    ],
    ids=["another target", "another session"],
)
def test_features_are_never_shown_under_another_targets_name(server, page, turn_away):
    page.goto(server.url)
    expect(chips(page)).to_have_count(2)
    wait_until(lambda: has_colour(page, "#fisher-view"))
    held = []
    page.route("**/targets/*", lambda route: held.append(route))
    wait_until(lambda: page.title() and held)  # Playwright calls handlers only during a call of ours.
    late_answer = held[0].fetch()
    turn_away(page)
    expect(chips(page)).to_have_count(2)
    assert not has_colour(page, "#fisher-view")

    held[0].fulfill(response=late_answer)
    page.wait_for_timeout(300)
    assert not has_colour(page, "#fisher-view")
    expect(page.locator("#fisher-note")).to_be_empty()


def test_a_face_on_the_camera_gets_a_box_in_the_mirror(server, page):
    page.context.grant_permissions(["camera"])
    page.goto(server.url)
    page.get_by_role("button", name="Webcam").click()
    expect(chips(page)).to_have_text(["1 · tracking"])
    wait_for_box(page, 1, mirrored(BOXES[2]))
    page.select_option("#tracker", "fisher")
    expect(chips(page)).to_have_text(["1 · tracking"])
    drag(page, mirrored(SPOON))
    expect(page.locator("#chosen")).to_have_text("Target 2")
    wait_for_box(page, 2, mirrored(SPOON))


def test_targets_in_a_video_file_are_added_corrected_and_removed(server, page, clip):
    page.goto(server.url)
    page.select_option("#tracker", "fisher")
    page.get_by_label("Find faces").uncheck()
    page.set_input_files("#file", clip)
    expect(page.locator("#stage")).to_have_attribute("style", re.compile(r"--shape: 1\.33"))
    drag(page, SPOON)
    wait_for_box(page, 1, SPOON)

    wider = SPOON.model_copy(update={"x": 130, "width": 160})
    drag(page, wider)
    wait_for_box(page, 1, wider)
    page.get_by_role("button", name="Redraw").click()
    drag(page, FACE)
    wait_for_box(page, 1, FACE)
    expect(chips(page)).to_have_count(1)

    drag(page, SPOON)
    expect(page.locator("#chosen")).to_have_text("Target 2")
    drag(page, Box(x=100, y=120, width=0, height=0))
    expect(page.locator("#chosen")).to_have_text("Target 1")
    page.get_by_role("button", name="Remove").click()
    expect(chips(page)).to_have_text([re.compile("^2 ")])


def test_a_refused_camera_and_a_broken_file_are_explained(server, page):
    page.goto(server.url)
    page.get_by_role("button", name="Webcam").click()
    expect(page.get_by_role("alert")).to_contain_text("The camera was refused")
    page.set_input_files("#file", {"name": "<b>a.mp4", "mimeType": "video/mp4", "buffer": b"no video"})
    expect(page.get_by_role("alert")).to_contain_text("<b>a.mp4 cannot be played")
    page.get_by_role("button", name="Demo scene").click()
    expect(chips(page)).to_have_count(2)
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_missing_key_is_asked_for_on_a_phone(keyed_server, page):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(keyed_server.url)
    for title, key in [("This server needs a key", "wrong"), ("That key was not accepted", KEY)]:
        expect(page.get_by_role("alert")).to_contain_text(title)
        page.get_by_label("API key").fill(key)
        page.get_by_role("button", name="Connect").click()
    expect(chips(page)).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    assert page.url == f"{keyed_server.url}/"


def test_the_page_outlasts_a_cut_explains_an_ended_session_and_leaves_none(server, proxy, page):
    def opened():
        listed = server.http.get("/v1/sessions?limit=1000").json()["sessions"]
        return {session["id"] for session in listed} - before

    before = set()
    before = opened()
    proxy.faults[5] = lambda link: link.cut()
    page.goto(proxy.url)
    wait_until(lambda: proxy.answers > 20)
    expect(chips(page)).to_have_text(["1 · tracking", "2 · tracking"])
    [session_id] = opened()
    assert proxy.sockets == 2

    server.http.delete(f"/v1/sessions/{session_id}")
    expect(page.get_by_role("alert")).to_contain_text("Tracking has stopped")
    page.get_by_role("button", name="Start again").click()
    expect(chips(page)).to_have_count(2)
    page.goto(f"{proxy.url}/healthz")
    wait_until(lambda: not opened())


def test_the_docs_browser_code_runs(server, page):
    [code] = [code for code in code_blocks("docs/sdks.md", "js") if "captureFrames" in code]
    html = f'<video muted></video><script type="module">{code}</script>'.replace(
        "http://127.0.0.1:8000", server.url
    )
    page.context.grant_permissions(["camera", "local-network-access"])
    page.route("**/static/mine.html", lambda route: route.fulfill(body=html, content_type="text/html"))
    with page.expect_console_message(lambda line: line.text.startswith("20 ")) as logged:
        page.goto(f"{server.url}/static/mine.html")
    assert logged.value.args[1].json_value()[0]["state"] == "tracking"


def test_capture_scales_down_and_ends_with_the_video(server, page, clip):
    page.goto(f"{server.url}/healthz")
    sizes = page.evaluate(
        """async (bytes) => {
            const { Client, captureFrames } = await import("/static/followspot.js");
            const session = await new Client(location.origin).createSession();
            const src = URL.createObjectURL(new Blob([new Uint8Array(bytes)]));
            const video = Object.assign(document.createElement("video"), { src, muted: true });
            await video.play();
            const frames = captureFrames(video, { maxSide: 160 });
            const sizes = new Set();
            for await (const { width, height } of session.stream(frames)) sizes.add(`${width}x${height}`);
            return [...sizes];
        }""",
        list(clip.read_bytes()),
    )
    assert sizes == ["160x120"]
