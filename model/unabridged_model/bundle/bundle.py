"""A bundle: a folder with a graph, a tokenizer and a manifest."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from unabridged_client.errors import ModelError
from unabridged_model.bundle.manifest import FORMAT, Graph, Manifest
from unabridged_model.text.tokens import TextTokenizer

MANIFEST_FILE = "manifest.json"
TOKENIZER_FILE = "tokenizer.json"


def is_bundle(path: Path) -> bool:
    """Whether a folder was made by export, even if it has been damaged since."""
    return (path / MANIFEST_FILE).is_file() and not (path / "config.json").exists()


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: Path) -> "Bundle":
        file = path / MANIFEST_FILE
        try:
            fields = json.loads(file.read_bytes())
            if fields["format"] > FORMAT:
                raise ModelError(
                    f"{path} is a bundle of format {fields['format']}, and this release reads up "
                    f"to format {FORMAT}. Upgrade Unabridged, or export the model again."
                )
            return cls(path.resolve(), Manifest.model_validate(fields))
        except (OSError, ValueError, KeyError, TypeError, ValidationError) as error:
            raise ModelError(f"Cannot read {file}: {error}. Export the model again.") from error

    def graph(self, precision: Graph) -> Path:
        """The ONNX file that runs at a precision. Its weights lie beside it, as `*.weights`."""
        return self.path / f"{precision}.onnx"

    @cached_property
    def tokenizer(self) -> TextTokenizer:
        file = self.path / TOKENIZER_FILE
        try:
            definition = file.read_text(encoding="utf-8")
            return TextTokenizer(definition, keep_layout=self.manifest.keep_layout)
        except Exception as error:  # the tokenizers library raises bare Exception
            raise ModelError(f"Cannot read {file}: {error}. Export the model again.") from error
