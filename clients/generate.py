"""Writes both SDKs' types from the server's schema: `python clients/generate.py`.

It needs the `dev` extra, and `npm install` in clients/js.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

CLIENTS = Path(__file__).resolve().parent
NODE_TOOLS = CLIENTS / "js" / "node_modules" / ".bin"
PYTHON_MODELS = CLIENTS / "python" / "followspot_client" / "models.py"
JS_TYPES = CLIENTS / "js" / "types"

_NOTE = "Generated from the server's schema by clients/generate.py. Do not edit."
# The server checks these. A client that did too would refuse a later server's answers.
_CHECKS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "maxLength", "additionalProperties"}
_CLOSED_CHOICES = {"state", "mode"}  # any other choice may grow
_PYTHON_OPTIONS = """
    --input-file-type openapi --output-model-type pydantic_v2.BaseModel --target-python-version 3.11
    --enum-field-as-literal all --use-schema-description --use-field-description --use-single-line-docstring
    --disable-future-imports --strict-nullable --formatters builtin
"""


def read_schema() -> dict[str, Any]:
    document: dict[str, Any] = json.loads(_run(sys.executable, "-m", "followspot.server.schema"))
    for schema in document["components"]["schemas"].values():
        _drop_checks(schema)
    return {key: document[key] for key in ("openapi", "info", "components")} | {"paths": {}}


def python_models(document: dict[str, Any]) -> str:
    document = json.loads(json.dumps(document))
    schemas = document["components"]["schemas"]
    del schemas["Command"], schemas["Reply"]  # unions, of which the SDK needs the members
    for schema in schemas.values():
        for name, field in schema.get("properties", {}).items():
            if "enum" in field and name not in _CLOSED_CHOICES:
                field["anyOf"] = [{"type": "string", "enum": field.pop("enum")}, {"type": field.pop("type")}]
            if "$ref" in field and field.pop("default", None) is not None:  # a group of settings
                schema.setdefault("required", []).append(name)
    generator = (sys.executable, "-m", "datamodel_code_generator", *_PYTHON_OPTIONS.split())
    header = f'"""{_NOTE}"""'
    source = _run(*generator, "--custom-file-header", header, given=json.dumps(document))
    return _run(sys.executable, "-m", "ruff", "format", "--stdin-filename", PYTHON_MODELS, given=source)


def typescript_wire(document: dict[str, Any]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "schema.json")
        source.write_text(json.dumps(document), "utf-8")
        return _run(NODE_TOOLS / "openapi-typescript", source, "--default-non-nullable=false")


def typescript_module() -> str:
    """The declarations of followspot.js, from its comments."""
    with tempfile.TemporaryDirectory() as folder:
        _run(
            NODE_TOOLS / "tsc",
            "--project",
            CLIENTS / "js",
            "--noEmit",
            "false",
            "--noCheck",
            "--outDir",
            folder,
        )
        return Path(folder, "followspot.d.ts").read_text("utf-8").replace("./types/wire.js", "./wire.js")


def _drop_checks(schema: dict[str, Any]) -> None:
    for key in (*_CHECKS, "title"):
        if not isinstance(schema.get(key), dict):
            schema.pop(key, None)
    parts = [*schema.get("properties", {}).values(), *schema.get("anyOf", []), schema.get("items")]
    for part in filter(None, parts):
        _drop_checks(part)


def _run(*command: str | Path, given: str = "") -> str:
    return subprocess.run(
        command, input=given, stdout=subprocess.PIPE, encoding="utf-8", check=True, cwd=CLIENTS
    ).stdout


def main() -> None:
    if not NODE_TOOLS.is_dir():
        sys.exit("Run `npm install` in clients/js first.")
    document = read_schema()
    PYTHON_MODELS.write_text(python_models(document), "utf-8")
    (JS_TYPES / "wire.d.ts").write_text(typescript_wire(document), "utf-8")
    (JS_TYPES / "followspot.d.ts").write_text(typescript_module(), "utf-8")


if __name__ == "__main__":
    main()
