"""Keep the libraries' warnings and progress bars away from the user, who can't act on them."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from transformers.utils import logging as transformers_logging

_LIBRARIES = ("huggingface_hub", "onnx_ir", "onnxscript", "torch", "torch.onnx", "transformers")


@contextmanager
def quiet() -> Iterator[None]:
    levels = {logger: logger.level for logger in map(logging.getLogger, _LIBRARIES)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL)
    hook = transformers_logging.set_tqdm_hook(
        lambda tqdm, args, options: tqdm(*args, **options | {"disable": True})
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        transformers_logging.set_tqdm_hook(hook)
        for logger, level in levels.items():
            logger.setLevel(level)
