"""Every reach into Ray's private modules. Check each when Ray's minor version changes."""

from typing import Any


def listen_on_loopback() -> None:
    """Keep a replica's gRPC server, which Ray opens on all interfaces, on loopback."""
    from ray._common.tls_utils import add_port_to_grpc_server
    from ray.serve._private import replica

    def add_loopback_port(server: Any, address: str) -> Any:
        port = address.rpartition(":")[2]
        return add_port_to_grpc_server(server, f"127.0.0.1:{port}")  # type: ignore[no-untyped-call]

    setattr(replica, "add_port_to_grpc_server", add_loopback_port)  # noqa: B010
