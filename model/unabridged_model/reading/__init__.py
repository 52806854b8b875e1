"""The reading step, which moves any task through a document."""
