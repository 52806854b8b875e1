"""Several hosts on one machine, in network namespaces that have no way out."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from loadtests.waiting import happens, until
from unabridged.cluster.environment import LOOPBACK
from unabridged_client.errors import ServiceError

HUB = "10.77.0.1"  # the address of the process that makes the network

# Whatever runs in a process namespace ends with its first process.
_UNSHARE = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def isolated(module: str, *arguments: str) -> list[str]:
    """The command that runs a Python module in empty namespaces, where it can make a `Network`."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    return [*_UNSHARE, *as_root, sys.executable, "-m", module, *arguments]


def can_isolate() -> bool:
    has_programs = all(map(shutil.which, ["unshare", "ip", "mount"]))
    return has_programs and subprocess.run(isolated("this"), capture_output=True).returncode == 0


@dataclass(frozen=True)
class Host:
    address: str
    link: str
    process: subprocess.Popen[bytes]


class Network:
    """A bridge, and an environment in which Ray looks up nothing. `names` resolve to the hub."""

    def __init__(self, folder: Path, names: Sequence[str] = ()) -> None:
        if os.getpid() != 1 or _ip("address", "show", "up"):
            raise ServiceError("A test network can only be made by a command from `isolated`.")
        self._folder = folder
        self._hosts: list[Host] = []
        self._strays: dict[int, int] = {}  # by the process whose namespace counted them
        _ip("link", "set", "lo", "up")
        _ip("link", "add", "hub", "type", "bridge")
        _ip("address", "add", f"{HUB}/24", "dev", "hub")
        _ip("link", "set", "hub", "up")
        self._names = f"127.0.0.1 localhost\n{HUB} {os.uname().nodename} {' '.join(names)}\n"
        self.forget_names()
        for name in ("hosts", "resolv.conf"):
            subprocess.run(["mount", "--bind", folder / name, f"/etc/{name}"], check=True)

        self.home = Path(tempfile.mkdtemp(dir=folder, prefix=""))
        # Without this file in its home, Ray probes the cloud providers' metadata addresses.
        (self.home / "ray_bootstrap_config.yaml").write_text("{}")
        for name in list(os.environ):
            if name.startswith(("RAY_", "UNABRIDGED_")) or name.lower().endswith("_proxy"):
                del os.environ[name]
        programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        os.environ.update(HOME=str(self.home), PATH=programs, RAY_USAGE_STATS_ENABLED="0")
        os.environ.update(RAY_TMPDIR=str(self.home), RAY_ENABLE_UV_RUN_RUNTIME_ENV="0")
        os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
        os.environ.update(LOOPBACK, PYTHONUNBUFFERED="1")

    def start(
        self, name: str, command: Sequence[str], variables: Mapping[str, str] | None = None
    ) -> subprocess.Popen[bytes]:
        """Run a command on the hub, with its output in NAME.log."""
        with (self._folder / f"{name}.log").open("wb") as log:
            environment = {**os.environ, **(variables or {})}
            return subprocess.Popen(
                command, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log
            )

    def start_host(
        self, name: str, command: Sequence[str], variables: Mapping[str, str] | None = None
    ) -> Host:
        """Run a command on a new host, whose address takes the place of `{address}` in it."""
        number = len(self._hosts) + 1
        address, link = f"10.77.0.{number + 1}", f"link{number}"
        script = f"""read wired; ip link set lo up; ip address add {address}/24 dev eth0
            ip link set eth0 up; exec "$@" """
        words = [word.replace("{address}", address) for word in command]
        process = self.start(name, [*_UNSHARE, "sh", "-ec", script, "sh", *words], variables)
        own, its = Path("/proc/self/ns/net"), Path(f"/proc/{process.pid}/ns/net")
        until(lambda: its.readlink() != own.readlink(), "the host's namespace")
        _ip("link", "add", link, "type", "veth", "peer", "eth0", "netns", str(process.pid))
        _ip("link", "set", link, "master", "hub", "up")
        assert process.stdin
        process.stdin.write(b"\n")
        process.stdin.flush()
        self._hosts.append(Host(address, link, process))
        return self._hosts[-1]

    def lose(self, host: Host) -> None:
        """As in a power cut: the link goes first, so no peer is told that a connection closed."""
        self.num_strays()  # its count goes with it
        _ip("link", "set", host.link, "down")
        host.process.kill()
        host.process.wait()

    def num_strays(self) -> int:
        """How often any process has tried an address outside the network, by the kernel's count."""
        living = [host.process.pid for host in self._hosts if host.process.poll() is None]
        for pid in [os.getpid(), *living]:
            names, values = Path(f"/proc/{pid}/net/snmp").read_text().splitlines()[:2]
            self._strays[pid] = int(values.split()[names.split().index("OutNoRoutes")])
        return sum(self._strays.values())

    def name(self, host: Host, name: str) -> None:
        with (self._folder / "hosts").open("a") as hosts:
            hosts.write(f"{host.address} {name}\n")

    def forget_names(self, server: str = "127.0.0.1") -> None:
        """From now on, the hosts' names are asked of this name server."""
        (self._folder / "hosts").write_text(self._names)
        (self._folder / "resolv.conf").write_text(f"nameserver {server}\n")

    def log(self, name: str) -> str:
        return (self._folder / f"{name}.log").read_text(errors="replace")

    def wait_for_ray(self, name: str) -> None:
        if not happens(lambda: "Ray runtime started" in self.log(name), 60):
            raise ServiceError(f"Ray did not start on {name}:\n{self.log(name)[-2000:]}")


def _ip(*arguments: str) -> bytes:
    return subprocess.check_output(["ip", *arguments])
