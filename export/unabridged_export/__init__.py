"""Checkpoint to ONNX bundle."""
