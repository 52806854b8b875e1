"""deploy/ and docker-compose.yml, checked by the programs that read them."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import kubernetes_validate
import pytest
import redis
import yaml
from ray.serve.schema import ServeDeploySchema

from tests.needs import need
from unabridged.cli import app
from unabridged.cluster import environment, launch
from unabridged.config.loading import load_settings
from unabridged_client.errors import ModelError

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
OBJECTS = [
    each
    for file in yaml.safe_load((DEPLOY / "kustomization.yaml").read_text())["resources"]
    for each in yaml.safe_load_all((DEPLOY / file).read_text())
]
[RAY_SERVICE] = [each["spec"] for each in OBJECTS if each["kind"] == "RayService"]
HEAD = RAY_SERVICE["rayClusterConfig"]["headGroupSpec"]["template"]["spec"]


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


def test_the_nodes_url_names_every_sentinel_by_a_service_that_outlives_its_pod():
    [pods] = [x for x in OBJECTS if x["kind"] == "StatefulSet" and x["metadata"]["name"] == "redis"]
    [ray] = HEAD["containers"]
    [url] = [each["value"] for each in ray["env"] if each["name"] == "UNABRIDGED_REDIS"]
    hosts = {
        each["spec"]["selector"].get("statefulset.kubernetes.io/pod-name"): each["metadata"]["name"]
        for each in OBJECTS
        if each["kind"] == "Service" and "clusterIP" not in each["spec"]
    }
    names = [hosts[f"redis-{n}"] for n in range(pods["spec"]["replicas"])]
    assert f"@{','.join(names)}/unabridged?" in url


def start_pod(folder, role, network):
    """The file that redis-start.sh would start Redis with, where pod N is at `network`.N."""
    getent = f'echo "{network}.$(echo $2 | tr -dc 0-9)   $2"'
    for name, script in {"getent": getent, "redis-server": 'cat "$1"'}.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    variables = {"PATH": f"{folder}:{os.defpath}", "POD_NAME": "redis-1", "REDISCLI_AUTH": "x"}
    command = ["sh", DEPLOY / "redis-start.sh", role]
    lines = subprocess.check_output(command, cwd=folder, env=variables, text=True).splitlines()
    return [line for line in lines if not line.startswith("#")]


def test_a_pod_keeps_its_role_at_new_addresses_and_its_sentinel_gets_no_name(tmp_path):
    (tmp_path / "sentinel.conf").write_text(  # as version 0.1 left it after a failover
        "sentinel resolve-hostnames yes\nsentinel announce-hostnames yes\n"
        'sentinel announce-ip "redis-1.redis"\nuser default on #0123 ~* +@all\n'
        "sentinel monitor unabridged redis-2.redis 6379 2\n"
        "sentinel known-replica unabridged redis-0.redis 6379\n"
    )
    for network in ("10.0.0", "10.0.0", "10.9.9"):
        assert start_pod(tmp_path, "server", network) == [f"replicaof {network}.0 6379"]
        assert start_pod(tmp_path, "sentinel", network) == [
            f"sentinel monitor unabridged {network}.2 6379 2",
            f"sentinel known-replica unabridged {network}.0 6379",
            f"sentinel announce-ip {network}.1",
        ]


def test_the_head_gives_the_volume_of_models_to_the_user_that_exports():
    [first], [ray] = HEAD["initContainers"], HEAD["containers"]
    [mount], user = first["volumeMounts"], HEAD["securityContext"]["runAsUser"]
    assert mount in ray["volumeMounts"]
    assert first["command"][-1].startswith(f"chown {user}:{user} {mount['mountPath']} ")


def test_the_images_two_lists_make_up_the_dependencies_and_serving_has_no_torch():
    def listed(*options):
        command = [sys.executable, DEPLOY / "requirements.py", *options]
        return subprocess.check_output(command, text=True).splitlines()

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    serving, wanted = listed("ocr"), project["optional-dependencies"]["ocr"]
    assert sorted(serving + listed("--exporters")) == sorted(project["dependencies"] + wanted)
    assert not [line for line in serving if line.startswith(("torch", "transformers", "peft"))]


@pytest.mark.parametrize(
    "words",
    [
        "ask {0} Who? --model owner/name",
        "export owner/name --out x",
        "pretrain {0} --base b --out x",
    ],
)
def test_without_torch_a_checkpoint_is_refused_with_the_cause(words, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setenv("UNABRIDGED_CACHE_DIR", str(tmp_path))
    (file := tmp_path / "terms.txt").write_text("The buyer pays.")
    with pytest.raises(ModelError, match="has no torch, and only reads ready bundles"):
        app(words.format(file).split(), standalone_mode=False)
