"""Runs in a model's replicas: it does the work, apart from Ray."""
