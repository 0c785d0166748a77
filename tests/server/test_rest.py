import json
import re
from pathlib import Path

import pytest

from followspot import Box, Session, SessionConfig
from followspot.errors import FollowspotError
from followspot.server.refusals import status_of
from tests.footage import overlap
from tests.server.talk import box, frame, refusal, untimed


def post_frame(server, path, step=0, **params):
    return server.http.post(f"{path}/frames", content=frame(step), params=params)


def test_a_session_is_created_read_listed_and_ended(server):
    created = server.http.post("/v1/sessions", json={"tracker": "fisher", "seed": 7})
    assert created.status_code == 201
    session = created.json()
    assert SessionConfig(**session["settings"]) == SessionConfig(tracker="fisher", seed=7)
    assert session["token"]

    path = f"/v1/sessions/{session['id']}"
    result = post_frame(server, path).json()
    read = server.http.get(path).json()
    assert (read["next_frame"], read["latest_result"]) == (1, result)
    assert "token" not in read

    assert server.http.delete(path).status_code == 204
    assert refusal(server.http.get(path)) == (404, "unknown_session")


def test_pages_list_each_session_once(server):
    mine = {server.create().rpartition("/")[2] for _ in range(5)}
    listed, after = [], ""
    while after is not None:
        page = server.http.get("/v1/sessions", params={"limit": 2, "after": after}).json()
        assert len(page["sessions"]) <= 2
        listed += [session["id"] for session in page["sessions"]]
        after = page["next"]
    assert mine <= set(listed)
    assert listed == sorted(set(listed))


def test_a_target_is_added_inspected_corrected_and_removed(server):
    path = server.create(detect_faces=False)
    added = server.http.post(f"{path}/targets", json={"box": box()})
    assert (added.status_code, added.json()) == (201, {"id": 1})
    [target] = post_frame(server, path).json()["targets"]
    assert overlap(Box(**target["box"]), Box(**box())) > 0.9

    model = server.http.get(f"{path}/targets/1").json()
    assert model["kalman"]["x"]["value"] == pytest.approx(160, abs=10)

    corner = {"x": 10, "y": 10, "width": 50, "height": 50}
    assert server.http.put(f"{path}/targets/1", json={"box": corner}).json() == {"id": 1}
    [target] = post_frame(server, path).json()["targets"]
    assert overlap(Box(**target["box"]), Box(**corner)) > 0.9

    assert server.http.delete(f"{path}/targets/1").status_code == 204
    assert refusal(server.http.get(f"{path}/targets/1")) == (404, "unknown_target")


def test_results_are_the_librarys(server):
    path, session = server.create(), Session()
    for step in range(20):
        expected = session.process(frame(step)).model_dump(mode="json")
        assert untimed(post_frame(server, path, step).json()) == untimed(expected)
    assert expected["targets"]


def test_a_restored_session_goes_on_like_the_original(server):
    path = server.create()
    server.http.post(f"{path}/targets", json={"box": box()})
    for step in range(5):
        post_frame(server, path, step)
    restored = server.http.post("/v1/sessions/restore", content=server.http.get(f"{path}/snapshot").content)
    assert restored.status_code == 201
    copy = f"/v1/sessions/{restored.json()['id']}"
    assert copy != path
    for step in range(5, 10):
        assert untimed(post_frame(server, copy, step).json()) == untimed(
            post_frame(server, path, step).json()
        )


def test_a_numbered_frame_can_be_posted_twice(server):
    path = server.create()
    first = post_frame(server, path, frame=4, timestamp=2.5).json()
    assert (first["frame"], first["timestamp"]) == (4, 2.5)
    assert post_frame(server, path, frame=4, timestamp=2.5).json() == first
    assert refusal(post_frame(server, path, frame=3)) == (422, "invalid_frame_number")
    assert refusal(post_frame(server, path, timestamp=1)) == (422, "invalid_timestamp")
    assert refusal(post_frame(server, path, timestamp="nan")) == (422, "invalid_timestamp")
    for name, value in [("frame", -1), ("frame", 2**53), ("frame", 1.5), ("timestamp", "soon")]:
        refused = post_frame(server, path, **{name: value})
        assert refusal(refused) == (422, "invalid_request")
        assert refused.json()["message"].startswith(f"{name}: ")


@pytest.mark.parametrize("body", [b"", b"{}", b"\xef\xbb\xbf{}\r\n"])
def test_settings_are_read_as_curl_sends_them(server, body):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert server.http.post("/v1/sessions", content=body, headers=form).status_code == 201


@pytest.mark.parametrize(
    ("method", "path", "body", "expected", "cause"),
    [
        ("POST", "/v1/sessions", '{"trackr": "fisher"}', (422, "invalid_settings"), "trackr"),
        ("POST", "/v1/sessions", '{"fps": NaN}', (422, "invalid_settings"), "fps"),
        ("POST", "/v1/sessions", '{"cascade_name": "cat"}', (422, "invalid_settings"), "cat"),
        ("POST", "/v1/sessions", "{", (422, "invalid_settings"), "JSON"),
        ("POST", "/v1/sessions", " " * 70_000, (413, "limit_exceeded"), "65536"),
        ("POST", "/v1/sessions/restore", "junk", (422, "invalid_snapshot"), "not a followspot snapshot"),
        ("GET", "/v1/sessions?limit=0", "", (422, "invalid_request"), "limit"),
        ("POST", "SESSION/targets", "{}", (422, "invalid_request"), "box"),
        ("POST", "SESSION/targets", '{"box": {"x": 1}}', (422, "invalid_box"), "box.width"),
        (
            "POST",
            "SESSION/targets",
            json.dumps({"box": box() | {"x": float("nan")}}),
            (422, "invalid_box"),
            "nan",
        ),
        ("DELETE", "SESSION/targets/9", "", (404, "unknown_target"), "9"),
        ("GET", "SESSION/targets/first", "", (422, "invalid_request"), "target"),
        ("POST", "SESSION/frames", "", (422, "undecodable_frame"), "empty"),
        ("POST", "/v1/sessions/none/frames", "", (404, "unknown_session"), "session"),
        ("GET", "/v1/cascades/cat", "", (404, "unknown_cascade"), "face"),
        ("GET", "/v2", "", (404, "not_found"), "path"),
        ("GET", "/static/%00", "", (404, "not_found"), "path"),
        ("GET", "/static/%2e%2e/app.py", "", (404, "not_found"), "path"),
        ("PATCH", "SESSION", "", (405, "method_not_allowed"), "method"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_has_a_code_and_names_its_cause(server, method, path, body, expected, cause):
    session = server.create()
    response = server.http.request(method, path.replace("SESSION", session), content=body)
    assert refusal(response) == expected
    assert cause in response.json()["message"]
    assert post_frame(server, session).status_code == 200


def test_a_cascades_features_can_be_drawn(server):
    [summary] = server.http.get("/v1/cascades").json()["cascades"]
    features = server.http.get(f"/v1/cascades/{summary['name']}").json()["features"]
    assert len(features) == summary["feature_count"] == 2135
    assert {feature["stage"] for feature in features} == set(range(summary["stage_count"]))
    # The file's first feature: "3 7 14 4 -1." and "3 9 14 2 2.", in a window of 20 by 20.
    assert [list(rectangle.values()) for rectangle in features[0]["rectangles"]] == [
        [0.15, 0.35, 0.7, 0.2, -1],
        [0.15, 0.45, 0.7, 0.1, 2],
    ]


def test_the_reference_page_loads_nothing_from_other_hosts(server):
    page = server.http.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) >= 2
    for asset in assets:
        assert asset.startswith("/")
        assert server.http.get(asset).status_code == 200


def test_the_page_may_load_only_its_own_scripts(server):
    assert "default-src 'self'" in server.http.get("/").headers["Content-Security-Policy"]
    assert "javascript" in server.http.get("/static/followspot.js").headers["Content-Type"]


def test_the_schema_has_the_streams_messages_and_no_dangling_reference(server):
    document = server.http.get("/openapi.json")
    schemas = document.json()["components"]["schemas"]
    assert {"Command", "Reply"} <= set(schemas)
    assert set(re.findall(r"#/components/schemas/(\w+)", document.text)) <= set(schemas)


def test_the_documented_codes_are_the_servers():
    table = (Path(__file__).parents[2] / "docs" / "protocol.md").read_text().partition("## Errors")[2]
    rows = re.findall(r"^\| (`.*?) \|(.*?)\|", table, re.MULTILINE)
    documented = {code: statuses for codes, statuses in rows for code in re.findall(r"`(\w+)`", codes)}
    kinds = [FollowspotError]
    for kind in kinds:
        kinds += kind.__subclasses__()
    served = {kind.code: kind for kind in kinds if kind.__module__ == "followspot.server.refusals"}
    assert set(served) <= set(documented) <= {kind.code for kind in kinds}
    for kind in kinds:
        if documented.get(kind.code, "").strip():
            assert str(status_of(kind("why"))) in documented[kind.code]
