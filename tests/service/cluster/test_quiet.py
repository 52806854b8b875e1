"""Local mode listens on loopback only, and tries no outside connection."""

import ipaddress
import json
import os
import re
import shutil
import subprocess
import sys

from tests.needs import need

# A namespace that leads nowhere, but looks like a cloud machine: a private address and a route.
_NETWORK = """
ip link set lo up
ip link add near type veth peer name far
ip address add 10.99.0.2/24 dev near
ip link set near up
ip route add default via 10.99.0.1
exec "$@"
"""


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_local_mode_stays_on_loopback(models, tmp_path):
    need(all(map(shutil.which, ["strace", "ip", "unshare"])), "needs strace and iproute2")
    unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    unshare += [] if os.geteuid() == 0 else ["--map-root-user"]
    need(subprocess.run([*unshare, "true"]).returncode == 0, "needs network namespaces")
    trace = tmp_path / "trace"
    probe = [sys.executable, "-m", "tests.service.cluster.quiet_probe", str(trace)]
    probe += ["--model", f"label={models['label'].bundle.path}", "--data-dir", str(tmp_path)]
    bare = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    output = subprocess.check_output(
        [*unshare, "sh", "-ec", _NETWORK, "sh", *probe], env=bare | {"HOME": str(tmp_path)}
    )

    seen = json.loads(output)
    assert seen["status"] == 0
    assert len(seen["listeners"]) > 3
    assert [ip for ip in seen["listeners"] if not is_loopback(ip)] == []
    calls = [line for line in trace.read_text().splitlines() if " bind(" not in line]
    targets = re.findall(r'htons\((\d+)\).*?inet_(?:addr|pton)\([^"]*"([^"]+)"', "\n".join(calls))
    assert len(targets) > 3
    assert {(ip, port) for port, ip in targets if not is_loopback(ip) or port == "53"} == set()
