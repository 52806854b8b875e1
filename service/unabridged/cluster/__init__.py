"""Running the ingress on Ray Serve."""
