"""Text to tokens to windows to a result, without torch."""
