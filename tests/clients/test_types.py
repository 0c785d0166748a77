"""The SDKs' types are what the server's schema gives today. To mend: python clients/generate.py"""

import json

import pytest

from clients import generate
from followspot_client.models import Result, SessionInfo
from tests.clients.tools import JS, NODE_TOOLS, needs_node, output_of, walk

STALE = "stale: run python clients/generate.py"


@pytest.fixture(scope="module")
def schema():
    return generate.read_schema()


def test_the_python_models_are_current(schema):
    assert generate.PYTHON_MODELS.read_text("utf-8") == generate.python_models(schema), STALE


@needs_node
def test_the_typescript_types_are_current(schema):
    assert (generate.JS_TYPES / "wire.d.ts").read_text("utf-8") == generate.typescript_wire(schema), STALE
    assert (generate.JS_TYPES / "followspot.d.ts").read_text("utf-8") == generate.typescript_module(), STALE


@needs_node
def test_the_module_and_the_page_agree_with_the_types():
    output_of(NODE_TOOLS / "tsc", "--project", JS / "tsconfig.page.json")


def test_a_later_servers_fields_events_and_trackers_are_accepted(server):
    path = server.create()
    server.http.post(f"{path}/targets", json={"box": walk()[2][0].model_dump()})
    result = server.http.post(f"{path}/frames", content=walk()[1][0]).json()
    result["targets"][0]["box"]["angle"] = 1
    result["events"].append({"type": "waved", "target": 1})
    assert Result.model_validate_json(json.dumps(result | {"mood": 1})).events[-1].type == "waved"

    info = server.http.get(path).json()
    info["settings"] |= {"tracker": "later", "min_size": 1, "unheard_of": {}}
    assert SessionInfo.model_validate(info).settings.tracker == "later"
