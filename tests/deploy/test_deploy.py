"""deploy/ and docker-compose.yml, checked by the programs that read them."""

import shutil
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import redis
import yaml
from ray.serve.schema import ServeDeploySchema

from tests.needs import need
from unabridged.cluster import environment, launch
from unabridged.config.loading import load_settings

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
OBJECTS = [
    each
    for file in yaml.safe_load((DEPLOY / "kustomization.yaml").read_text())["resources"]
    for each in yaml.safe_load_all((DEPLOY / file).read_text())
]
[RAY_SERVICE] = [each["spec"] for each in OBJECTS if each["kind"] == "RayService"]


def test_compose_takes_every_profile_and_publishes_only_on_loopback():
    need(shutil.which("docker-compose"), "needs docker-compose on PATH")
    command = ["docker-compose", "--profile", "gpu", "--profile", "locust", "config"]
    services = yaml.safe_load(subprocess.check_output(command, cwd=ROOT))["services"]
    assert {"unabridged", "unabridged-gpu", "locust", "grafana"} <= services.keys()
    assert "ports" not in services["redis"]
    for service in services.values():
        assert all("127.0.0.1" in str(port) for port in service.get("ports", ()))


def test_prometheus_takes_its_configuration_and_alerts():
    need(shutil.which("promtool"), "needs promtool on PATH")
    command = ["promtool", "check", "config", DEPLOY / "prometheus" / "prometheus.yml"]
    assert "9 rules found" in subprocess.check_output(command, text=True)


def test_redis_keeps_every_write_and_evicts_nothing(tmp_path):
    need(launch.has_redis(), "needs redis-server on PATH")
    options = "--appendonly", "no", "--appendfsync", "no", "--include", str(DEPLOY / "redis.conf")
    with launch.private_redis(tmp_path, *options) as server:
        found = redis.Redis.from_url(server.url).config_get("append*", "maxmemory-policy")
    wanted = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
    assert wanted.items() <= found.items()


def pods():
    cluster = RAY_SERVICE["rayClusterConfig"]
    for group in [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]:
        head = {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "ray"}}
        yield head | {"template": group["template"]}


@pytest.mark.parametrize(
    "each", [*pods(), *(x for x in OBJECTS if x["kind"] != "RayService")], ids=lambda x: x["kind"]
)
def test_kubernetes_objects_fit_their_schemas(each):
    assert kubernetes_validate.validate(each, kubernetes_validate.latest_version(), strict=True)


def test_ray_serve_takes_the_config_and_nodes_get_the_switches_of_local_mode():
    [application] = ServeDeploySchema(**yaml.safe_load(RAY_SERVICE["serveConfigV2"])).applications
    assert application.args["config"].endswith("/unabridged.yaml")
    assert load_settings(DEPLOY / "unabridged.yaml").of_model("qa").most_replicas == 2
    lines = (DEPLOY / "ray.env").read_text().splitlines()
    assert {f"{name}={value}" for name, value in environment.WORKERS.items()} <= set(lines)


def test_an_old_cluster_outlasts_its_requests_and_its_proxies_drain():
    settings = load_settings(DEPLOY / "unabridged.yaml")
    delay = RAY_SERVICE["rayClusterDeletionDelaySeconds"]
    assert delay > settings.deadline + settings.drain_seconds
    assert "MIN_DRAINING_PERIOD" not in (DEPLOY / "ray.env").read_text()  # Ray's own is 30 s


def test_the_nodes_url_names_every_sentinel():
    [pods] = [x for x in OBJECTS if x["kind"] == "StatefulSet" and x["metadata"]["name"] == "redis"]
    [ray] = RAY_SERVICE["rayClusterConfig"]["headGroupSpec"]["template"]["spec"]["containers"]
    [url] = [each["value"] for each in ray["env"] if each["name"] == "UNABRIDGED_REDIS"]
    hosts = [f"redis-{n}.{pods['spec']['serviceName']}" for n in range(pods["spec"]["replicas"])]
    assert f"@{','.join(hosts)}/unabridged?" in url
    assert "sentinel monitor unabridged " in (DEPLOY / "redis-start.sh").read_text()
