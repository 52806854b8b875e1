"""Labelled documents and questions, from the files that people keep them in. No torch."""
