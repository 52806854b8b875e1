"""Bytes to text to tokens to windows."""
