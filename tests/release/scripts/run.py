"""Calls a script's `main` with JSON on standard input, and prints its result as JSON.

The scripts in this folder run on the release's code, `tests` included. So their imports stay as
they are when today's modules move.
"""

import importlib
import json
import sys
from pathlib import Path

result = importlib.import_module(sys.argv[1]).main(**json.load(sys.stdin))
for name, module in list(sys.modules.items()):
    if name.startswith(("unabridged", "tests")) and module.__file__:
        assert Path(module.__file__).resolve().is_relative_to(Path.cwd()), f"{name} is today's"
print(json.dumps(result))
