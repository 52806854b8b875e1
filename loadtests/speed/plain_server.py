"""A vector model behind plain FastAPI and ONNX Runtime, as a rival.

Usage: python -m loadtests.speed.plain_server BUNDLE PORT
"""

import sys
from pathlib import Path

import numpy as np
import uvicorn
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from tokenizers import Tokenizer

from unabridged_model.bundle.bundle import Bundle
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.onnx_runner import OnnxRunner


class Body(BaseModel):
    input: str


def main(folder: str, port: str) -> None:
    """It runs our own graph, one thread for each request, which suits many clients best."""
    bundle, app = Bundle.open(Path(folder)), FastAPI()
    tokenizer, layout = Tokenizer.from_file(f"{folder}/tokenizer.json"), Layout(bundle.manifest)
    runner = OnnxRunner(bundle, "fp32", 1)

    @app.post("/v1/embeddings")
    def embed(body: Body) -> JSONResponse:
        [output] = runner.run([layout.frame(np.array(tokenizer.encode(body.input).ids))])
        vector = output.heads["vector"]
        return JSONResponse({"data": [{"embedding": (vector / np.linalg.norm(vector)).tolist()}]})

    uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning")


if __name__ == "__main__":
    main(*sys.argv[1:])
