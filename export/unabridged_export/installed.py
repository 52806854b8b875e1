"""An installation can leave out torch, as the `slim` image does, and then only reads bundles."""

from importlib.util import find_spec

from unabridged_client.errors import ModelError


def need_torch(purpose: str) -> None:
    if not find_spec("torch"):
        raise ModelError(
            f"Cannot {purpose}: this installation has no torch, and only reads ready bundles. "
            "Make a bundle with the cpu image or a full installation, as with "
            "`unabridged export CHECKPOINT --out FOLDER`, and give that folder here."
        )
