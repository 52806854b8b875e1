"""Finding the parts of a document that match a question."""
