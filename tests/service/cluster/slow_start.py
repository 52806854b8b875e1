"""A prefix for `unabridged serve` that holds it where it answers, but has not finished starting."""

import contextlib
import runpy
import sys
import time

from unabridged.cluster import environment


@contextlib.contextmanager
def lingering(own_sigterm=environment.own_sigterm):
    """It wraps `ray.init`, since Ray may not be imported before that."""
    with own_sigterm():
        yield
    from ray import serve

    def run_and_linger(targets, run_many=serve.run_many, **options):
        run_many(targets, **options)
        if targets[0].route_prefix:  # the ingress
            print("lingering", flush=True)
            time.sleep(600)

    serve.run_many = run_and_linger


environment.own_sigterm = lingering
sys.argv = sys.argv[3:]
runpy.run_module("unabridged", run_name="__main__")
