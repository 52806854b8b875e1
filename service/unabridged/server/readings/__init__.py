"""Moving stored readings on, by a model's replicas."""
