"""Run by test_update.py: a private Ray with nothing on it, until standard input closes."""

import json
import os
import sys

from unabridged.cluster.local import private_ray

with private_ray():
    import ray

    names = "RAY_AUTH_MODE", "RAY_AUTH_TOKEN", "HOME"
    address = {"UNABRIDGED_RAY_ADDRESS": ray.get_runtime_context().gcs_address}
    print(json.dumps(address | {name: os.environ[name] for name in names}), flush=True)
    print(ray.cluster_resources()["CPU"], flush=True)
    sys.stdin.read()
