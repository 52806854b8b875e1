"""How a model reads a document. Knows nothing of HTTP, Ray or Redis."""
