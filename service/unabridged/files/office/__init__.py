"""The formats that anydoc reads, and the formatting that it would lose."""
