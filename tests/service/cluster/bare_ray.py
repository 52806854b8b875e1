"""Run by test_update.py: a private Ray with nothing on it, until standard input closes.

A line of input reserves that many CPUs for other work, and the next line frees them.
"""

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
    for line in sys.stdin:
        other_work = ray.util.placement_group([{"CPU": float(line)}])
        print(other_work.wait(60), flush=True)
        sys.stdin.readline()
        ray.util.remove_placement_group(other_work)
