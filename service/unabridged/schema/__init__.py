"""The requests and replies that belong to no one task."""
