import json
import subprocess

import kubernetes_validate
import yaml

from followspot.server.settings import ServerSettings
from tests.deployment.stack import DOCKER, needs
from tests.servers import environment

SETTINGS = {f"FOLLOWSPOT_{name.upper()}" for name in ServerSettings.model_fields}


def output(*command, **settings):
    return subprocess.run(
        command, env=environment(**settings), check=True, capture_output=True, text=True
    ).stdout


@needs("docker-compose")
def test_compose_accepts_the_file_and_only_haproxy_is_published():
    config = output("docker-compose", "-f", DOCKER / "compose.yaml", "config", "--format", "json")
    services = json.loads(config)["services"]
    published = {
        name: service["ports"][0]["host_ip"] for name, service in services.items() if "ports" in service
    }
    assert published == {"haproxy": "127.0.0.1"}
    assert set(services["followspot"]["environment"]) <= SETTINGS
    volumes = [volume for service in services.values() for volume in service.get("volumes", [])]
    mounted = {volume["source"] for volume in volumes if volume["type"] == "bind"}
    assert mounted == {str(DOCKER / "haproxy.cfg"), str(DOCKER / "valkey.conf")}


@needs("kubectl")
def test_the_kubernetes_manifests_fit_the_apis_schemas():
    resources = list(yaml.safe_load_all(output("kubectl", "kustomize", DOCKER)))
    assert len(resources) > 5
    for resource in resources:
        kubernetes_validate.validate(resource, "1.33", strict=True)
    [replicas] = [r for r in resources if (r["kind"], r["metadata"]["name"]) == ("Deployment", "followspot")]
    [container] = replicas["spec"]["template"]["spec"]["containers"]
    assert {variable["name"] for variable in container["env"]} <= SETTINGS


def test_a_key_is_made_once_unless_one_is_set(tmp_path):
    file = tmp_path / "api-key"
    assert "given" not in output(DOCKER / "show-key", api_key_file=file, api_key="given")
    assert not file.exists()
    shown = output(DOCKER / "show-key", api_key_file=file)
    assert len(file.read_text()) > 32
    assert file.read_text() in shown == output(DOCKER / "show-key", api_key_file=file)
    assert file.stat().st_mode & 0o077 == 0
