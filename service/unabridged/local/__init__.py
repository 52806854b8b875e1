"""The host that carries programs out in its caller's process."""
