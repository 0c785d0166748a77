import httpx
import pytest
from websockets.exceptions import InvalidStatus

from tests.server.talk import ask, close_code, frame, refusal
from tests.servers import running_server

KEY = "a-key-for-tests"


@pytest.fixture(scope="module")
def keyed():
    with running_server(api_key=KEY) as server:
        yield server
    assert not any(secret in line for line in server.log for secret in (KEY, "SECRET"))


@pytest.fixture
def session(keyed):
    created = keyed.http.post("/v1/sessions").json()
    yield f"/v1/sessions/{created['id']}", created["token"]
    assert not any(created["token"] in line for line in keyed.log)


def call(server, method, path, credential=None, **headers):
    bearer = {"Authorization": f"Bearer {credential}"} if credential else {}
    return httpx.request(method, server.url + path, headers=bearer | headers, trust_env=False)


@pytest.mark.parametrize("credential", [None, "wrong", KEY[:-1], "a.b"])
def test_every_call_but_health_needs_a_credential(keyed, credential):
    paths = keyed.http.get("/openapi.json").json()["paths"]
    for path, methods in paths.items():
        for method in methods:
            response = keyed.http.request(method, path, headers={"Authorization": f"Bearer {credential}"})
            assert response.status_code == (200 if path in ("/healthz", "/readyz") else 401)
    assert refusal(call(keyed, "GET", "/v1/sessions", credential)) == (401, "unauthorized")


def test_the_reference_needs_no_key(keyed):
    for path in ("/docs", "/openapi.json", "/docs/static/swagger-ui.css"):
        assert call(keyed, "GET", path).status_code == 200


def test_a_token_opens_its_own_session_and_the_cascades_alone(keyed, session):
    path, token = session
    other = keyed.create()
    for allowed in (path, f"{path}/snapshot", "/v1/cascades"):
        assert call(keyed, "GET", allowed, token).status_code == 200
    for refused in (other, f"{other}/snapshot", f"{path}0", "/v1/sessions", "/metrics"):
        assert call(keyed, "GET", refused, token).status_code == 401
    for refused in ("/v1/sessions", "/v1/sessions/restore"):
        assert call(keyed, "POST", refused, token).status_code == 401
    relabelled = other.rpartition("/")[2] + "." + token.partition(".")[2]
    assert call(keyed, "GET", other, relabelled).status_code == 401


def test_a_browser_sends_its_token_as_a_subprotocol(keyed, session):
    path, token = session
    browser = {"additional_headers": {}, "subprotocols": ["followspot.v1", f"bearer.{token}"]}
    with keyed.stream(path, origin="https://app.example", **browser) as socket:
        assert socket.subprotocol == "followspot.v1"
        assert ask(socket, frame())["type"] == "result"
    with keyed.stream(keyed.create(), **browser) as socket:
        assert close_code(socket) == 4401


def test_a_secret_in_a_url_is_neither_accepted_nor_logged(keyed, session):
    path, token = session
    with keyed.stream(f"{path}/stream?token={token}&SECRET=", additional_headers={}) as socket:
        assert close_code(socket) == 4401
    with keyed.stream(f"{path}/stream?SECRET=") as socket:
        assert ask(socket, frame())["type"] == "result"
    assert call(keyed, "GET", f"{path}?token={token}&SECRET").status_code == 401


def test_with_a_key_any_page_may_call_with_a_token(keyed, session):
    path, token = session
    asking = {"Access-Control-Request-Method": "PUT", "Access-Control-Request-Headers": "authorization"}
    assert call(keyed, "OPTIONS", path, Origin="https://app.example", **asking).status_code == 200
    response = call(keyed, "GET", path, token, Origin="https://app.example", Host="tracker.example")
    assert (response.status_code, response.headers["Access-Control-Allow-Origin"]) == (200, "*")


@pytest.mark.parametrize(
    "origin", ["https://other.example", "null", "http://localhost:1", "http://127.0.0.1"]
)
def test_with_no_key_other_origins_are_refused(server, origin):
    assert refusal(call(server, "POST", "/v1/sessions", Origin=origin)) == (403, "forbidden")
    with pytest.raises(InvalidStatus, match="403"):
        server.stream(server.create(), origin=origin).close()


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example:80", "127.0.0.1.other.example", ""]
)
def test_with_no_key_other_hosts_are_refused(server, host):
    response = call(server, "GET", "/v1/sessions", Host=host, Origin=f"http://{host}")
    assert refusal(response) == (403, "forbidden")


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:9"])
def test_with_no_key_its_own_pages_are_served(server, host):
    assert call(server, "POST", "/v1/sessions", Host=host, Origin=f"http://{host}").status_code == 201
