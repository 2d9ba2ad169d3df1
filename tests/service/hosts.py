"""Hosts on one machine: each has its own network, name, /tmp, /dev/shm and /var/lib.

The calling thread moves into a new network namespace that holds their bridge. None of these
namespaces has a default route, so nothing in them can reach anything else.
"""

import ctypes
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

REPOSITORY = Path(__file__).parents[2]
_NEW_NETWORK = 0x40000000
_SUBNET = "10.213.0"
_DIES_WITH_US = ["setpriv", "--pdeathsig=KILL"]


def shell(script):
    subprocess.run(["sh", "-ec", script], check=True)


@contextmanager
def own_network():
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/thread-self/ns/net").open() as before:
        if libc.unshare(_NEW_NETWORK):
            raise OSError(ctypes.get_errno(), "cannot make a network namespace")
        try:
            shell(
                "ip link set lo up; ip link add switch type bridge; ip link set switch up;"
                f"ip address add {_SUBNET}.1/24 dev switch"
            )
            yield
        finally:
            assert libc.setns(before.fileno(), _NEW_NETWORK) == 0


def start_in_background(command, **options):
    return subprocess.Popen([*_DIES_WITH_US, *command], stdin=subprocess.DEVNULL, **options)


class Host:
    """`names` are all the hosts of its network. It also sees the folders in `shared`."""

    def __init__(self, name, names, folder, shared):
        self.name, self.folder, self.tmp = name, folder / name, folder / name / "tmp"
        addresses = {other: f"{_SUBNET}.{number}" for number, other in enumerate(names, start=2)}
        self.address, self._service = addresses[name], None
        self.tmp.mkdir(parents=True)
        self.tmp.chmod(0o1777)
        (self.folder / "lib").mkdir()
        lines = ["127.0.0.1 localhost", *(f"{ip} {host}" for host, ip in addresses.items())]
        (self.folder / "hosts").write_text("\n".join(lines) + "\n")
        mounts = [(self.folder / "hosts", "/etc/hosts"), ("/dev/null", "/etc/resolv.conf")]
        mounts.append((self.folder / "lib", "/var/lib"))
        for path in (REPOSITORY, Path(sys.prefix), Path(sys.base_prefix), *shared):
            if path.is_relative_to("/tmp"):
                (inside := self.tmp / path.relative_to("/tmp")).mkdir(parents=True, exist_ok=True)
                mounts.append((path, inside))
        steps = [shlex.join(["mount", "--bind", str(what), str(where)]) for what, where in mounts]
        steps += [f"mount --rbind {shlex.quote(str(self.tmp))} /tmp", f"hostname {name}"]
        steps += ["mount -t tmpfs -o size=2560m shm /dev/shm", "echo ready", "exec cat"]
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--uts", "sh", "-ec", "\n".join(steps)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout.readline() == b"ready\n"
        inside = f"nsenter --net --target {self._holder.pid} ip"
        shell(
            f"ip link add {name} type veth peer eth0 netns {self._holder.pid};"
            f"ip link set {name} master switch up; {inside} link set lo up;"
            f"{inside} link set eth0 up; {inside} address add {self.address}/24 dev eth0"
        )

    def path(self, inside):
        """Where a path under its /var/lib is for the tests."""
        return self.folder / "lib" / Path(inside).relative_to("/var/lib")

    def start(self, command, environment):
        """As in a container, under an init whose death ends everything."""
        self.environment = environment
        container = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
        init = ["sh", "-c", 'cd "$HOME" && "$@"; exit', "init"]
        with (self.folder / "log").open("a") as log:
            self._service = start_in_background(
                [*self._enter(self._holder.pid), *container, *init, *command],
                env=environment,
                stdout=log,
                stderr=log,
            )

    def run(self, *command, **changes):
        """Like `docker exec`."""
        assert self._service.poll() is None, (self.folder / "log").read_text()
        if not (inits := psutil.Process(self._service.pid).children()):
            return subprocess.CompletedProcess(command, 1)
        return subprocess.run(
            [*self._enter(inits[0].pid), "--pid", "--wdns=/tmp", *map(str, command)],
            env=self.environment | changes,
            capture_output=True,
            text=True,
            timeout=300,
        )

    def processes(self):
        return psutil.Process(self._service.pid).children(recursive=True)

    def kill(self):
        if self._service and self._service.poll() is None:
            for init in psutil.Process(self._service.pid).children():
                os.kill(init.pid, 9)
            self._service.wait()

    def remove(self):
        self.kill()
        self._holder.communicate()

    def _enter(self, process):
        return ["nsenter", f"--target={process}", "--net", "--mount", "--uts"]
