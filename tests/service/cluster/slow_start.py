"""A prefix for `unabridged serve` that holds it where it answers, but has not finished starting."""

import contextlib
import runpy
import sys
import time

from unabridged.cluster import local


@contextlib.contextmanager
def lingering_ray(private_ray=local.private_ray):
    with private_ray():
        from ray import serve

        def run_and_linger(targets, run_many=serve.run_many):
            run_many(targets)
            time.sleep(600)

        serve.run_many = run_and_linger
        yield


local.private_ray = lingering_ray
sys.argv = sys.argv[3:]
runpy.run_module("unabridged", run_name="__main__")
