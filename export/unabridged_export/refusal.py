"""One sentence for a network that PyTorch or ONNX Runtime cannot make a graph of."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr

from unabridged_client.errors import ModelError
from unabridged_model.bundle.manifest import Manifest

CURE = "use a checkpoint of a family that docs/models.md lists"
_CAUSE_CHARS = 100


@contextmanager
def refusing(manifest: Manifest) -> Iterator[None]:
    try:
        with redirect_stderr(io.StringIO()):  # where PyTorch prints all of a trace that failed
            yield
    except (ModelError, OSError, MemoryError):
        raise
    except Exception as error:  # an architecture that nobody has tried can raise anything
        cause = error.__cause__ or error
        first = re.split(r"\n|\. |\.$", str(cause).strip())[0][:_CAUSE_CHARS]
        raise ModelError(
            f"This {manifest.architecture} model cannot be made into an ONNX graph "
            f"({first or type(cause).__name__}): {CURE}."
        ) from error
