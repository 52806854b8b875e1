"""The service's settings."""

from unabridged.config.settings import DEFAULT_MODELS, ModelSettings, ReplicaSettings, Settings

__all__ = ["DEFAULT_MODELS", "ModelSettings", "ReplicaSettings", "Settings"]
