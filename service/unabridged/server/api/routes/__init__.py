"""Our own routes. Each parses, calls the ingress and returns."""
