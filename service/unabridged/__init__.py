"""Classify documents of any length, and answer questions about them."""
