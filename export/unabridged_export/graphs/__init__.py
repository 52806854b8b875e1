"""A network is traced once, then rewritten into one graph for each engine and precision."""
