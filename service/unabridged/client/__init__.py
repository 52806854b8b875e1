"""Python's ways in: clients of a running service, and a reader that needs none."""
