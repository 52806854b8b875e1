"""The host that carries programs out with a store and replicas, and its HTTP routes."""
