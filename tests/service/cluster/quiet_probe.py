"""Run by test_quiet.py in a network namespace: uses local mode, and prints who listened where."""

import json
import signal
import sys

import psutil

from tests.service.harness import Api
from unabridged.cluster import launch

trace, *arguments = sys.argv[1:]
strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-o", trace, "-e", "signal=none"]
strace += ["-e", "trace=connect,bind,sendto,sendmsg,sendmmsg"]

with launch.service(*arguments, prefix=strace, log=sys.stderr) as service, Api(service.url) as api:
    api.ended(api.store("the fee " * 500, classify=""))
    sockets = psutil.net_connections("inet")
    listeners = [each.laddr.ip for each in sockets if not each.raddr]
    [serve] = psutil.Process(service.process.pid).children()
    serve.send_signal(signal.SIGTERM)
    status = service.process.wait(60)  # strace ends only when every process has
print(json.dumps({"listeners": listeners, "status": status}))
