"""`ray start` for a test network, where it is told its address and so has no need to find it.

Even with --node-ip-address, Ray finds its address by connecting a socket to 8.8.8.8. The switch
that `Network` sets stops that in every Ray process, but it also makes `ray start` refuse to join a
cluster. So it is undone here, for this process alone.
"""

import sys
from unittest.mock import patch

from ray.scripts.scripts import start

if __name__ == "__main__":
    address, *options = sys.argv[1:]
    with (
        patch("ray._private.services.node_ip_address_from_perspective", return_value=address),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", True),
    ):
        start([f"--node-ip-address={address}", *options])
