"""A private Redis and a service as child processes."""

from unabridged.cluster.launch import Server, free_port, has_redis, private_redis, service

__all__ = ["Server", "free_port", "has_redis", "private_redis", "service"]
