"""A review's table, and its files."""
