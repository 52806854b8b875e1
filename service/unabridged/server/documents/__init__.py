"""Stored documents: their bytes, their text and their events."""
