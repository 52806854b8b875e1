"""Print what the package needs to serve ready bundles, one requirement a line.

pip can add to a package's dependencies but not leave any out, so an install without torch is:

    python deploy/requirements.py [EXTRA ...] > serving.txt
    pip install -r serving.txt && pip install --no-deps .
"""

import argparse
import re
import tomllib
from pathlib import Path

EXPORTERS = {"onnx-ir", "onnxscript", "peft", "torch", "transformers"}


def main() -> None:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("extras", nargs="*", help=f"any of {', '.join(extras)}")
    parser.add_argument("--exporters", action="store_true", help="print what is left out instead")
    arguments = parser.parse_args()
    for line in project["dependencies"]:
        if (re.split(r"[^\w.-]", line)[0] in EXPORTERS) == arguments.exporters:
            print(line)
    for name in arguments.extras:
        print(*extras.get(name) or parser.error(f"there is no extra {name!r}"), sep="\n")


if __name__ == "__main__":
    main()
