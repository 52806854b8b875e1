"""Load tests, fault runs and benchmarks."""
