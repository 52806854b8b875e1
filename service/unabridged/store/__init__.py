"""Where documents, readings and memory are kept: Redis, or an embedded SQLite file."""
