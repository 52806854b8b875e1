"""Every reach into Ray's private modules. Check each when Ray's minor version changes."""

import contextlib
import shlex
from collections.abc import Collection, Iterator
from typing import Any
from unittest.mock import patch

import ray


def listen_on_node_address() -> None:
    """Keep a replica's gRPC server, which Ray opens on all interfaces, on its node's address."""
    from ray._common.network_utils import build_address
    from ray._common.tls_utils import add_port_to_grpc_server
    from ray.serve._private import replica

    def add_port(server: Any, address: str) -> Any:
        own = build_address(ray.util.get_node_ip_address(), address.rpartition(":")[2])
        return add_port_to_grpc_server(server, own)

    setattr(replica, "add_port_to_grpc_server", add_port)  # noqa: B010


@contextlib.contextmanager
def only_what_serves() -> Iterator[None]:
    """For around `ray.init`: start no autoscaler, no dashboard and no agent for the dashboard."""
    from ray._private import services

    start = services.start_ray_process

    def start_without_agent(command: list[str], *rest: Any, **options: Any) -> Any:
        return start(list(map(_without_agent, command)), *rest, **options)

    with (
        patch("ray._private.node.Node.start_monitor"),
        patch("ray._private.node.Node.start_api_server"),
        patch.object(services, "start_ray_process", start_without_agent),
    ):
        yield


def _without_agent(argument: str) -> str:
    """The raylet waits for its agent's ports, and ends if the agent does. So `cat` stands in."""
    core: Any = ray._raylet
    name, _, command = argument.partition("=")
    if name != "--dashboard_agent_command":
        return argument
    options = dict(word.partition("=")[::2] for word in shlex.split(command))
    for port in ("METRICS_AGENT", "METRICS_EXPORT", "DASHBOARD_AGENT_LISTEN"):
        own = getattr(core, f"{port}_PORT_NAME")
        core.persist_port(options["--session-dir"], options["--node-id"], own, -1)  # not in use
    return f'{name}=/bin/sh -c "exec cat"'


def unplaced(apps: Collection[str]) -> bool:
    """Whether a replica of these applications has yet to be given a node."""
    return any(not node for node, _ in _replicas(apps))


def room_for(apps: Collection[str]) -> list[dict[str, float]]:
    """What each node has free, with what the replicas of these applications hold on it."""
    from ray._private.state import available_resources_per_node

    free: dict[str, dict[str, float]] = available_resources_per_node()
    for node, options in _replicas(apps):
        if node in free:
            for kind in ("CPU", "GPU"):
                free[node][kind] = free[node].get(kind, 0) + options.get(f"num_{kind.lower()}s", 0)
    return list(free.values())


def _replicas(apps: Collection[str]) -> list[tuple[str | None, dict[str, Any]]]:
    """The node of each, and its actor's options."""
    from ray.serve.context import _get_global_client

    client: Any = _get_global_client()
    return [
        (replica.get("node_id"), deployment["deployment_config"]["ray_actor_options"])
        for name, app in client.get_serve_details()["applications"].items()
        if name in apps
        for deployment in app["deployments"].values()
        for replica in deployment["replicas"]
    ]


def proxy_address() -> tuple[str, int]:
    """Where Serve's proxies listen. One that runs already ignores the address that we ask for."""
    from ray.serve.context import _get_global_client

    options: Any = getattr(_get_global_client(), "http_config", None)
    return options.host, options.port
