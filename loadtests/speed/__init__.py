"""Benchmarks. Each gives ratios between things that took turns in one run."""
