"""Where a test's servers live: on loopback, or each in a network namespace of its own."""

import os
import random
import socket
import subprocess
from dataclasses import dataclass


@dataclass(frozen=True)
class Host:
    ip: str
    # What runs a command there.
    enter: tuple[str, ...] = ()


_unused_ports = random.sample(range(10_000, 32_000), 22_000)


def free_port():
    """One below those that the kernel hands out, so that it is still free when its server restarts."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    while True:
        port = _unused_ports.pop()
        with socket.socket() as probe:
            if port % 8 == worker % 8 and probe.connect_ex(("127.0.0.1", port)) != 0:
                return port


class Loopback:
    def add_host(self):
        return Host("127.0.0.1")

    def close(self):
        pass


def _ip(commands, enter=()):
    subprocess.run([*enter, "ip", "-batch", "-"], input="\n".join(commands) + "\n", text=True, check=True)


class Namespaces:
    """Hosts whose packets this process's namespace routes. A cut drops them there, so neither side is told."""

    def __init__(self):
        assert os.environ.get("KNN_TEST_NAMESPACE"), "run this through ./run test-cluster, which makes a namespace"
        subprocess.run(["sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward"], check=True)
        self._holders, self._cuts = [], set()

    def add_host(self):
        holder = subprocess.Popen(
            ["unshare", "--net", "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._holders.append(holder)
        assert holder.stdout.readline()
        link, subnet = f"knn{holder.pid}", f"10.{holder.pid // 256 % 256}.{holder.pid % 256}"
        host = Host(f"{subnet}.2", ("nsenter", f"--net=/proc/{holder.pid}/ns/net"))
        pair = f"link add name {link} type veth peer name eth0 netns {holder.pid}"
        _ip([pair, f"address add {subnet}.1/24 dev {link}", f"link set {link} up"])
        inside = [f"address add {host.ip}/24 dev eth0", "link set eth0 up", "link set lo up"]
        _ip([*inside, f"route add default via {subnet}.1"], host.enter)
        return host

    def cut(self, some, others):
        """Parts two groups of hosts. The test itself still reaches both."""
        pairs = {pair for one in some for other in others for pair in ((one.ip, other.ip), (other.ip, one.ip))}
        _ip(f"rule add from {source} to {sink} blackhole" for source, sink in pairs - self._cuts)
        self._cuts |= pairs

    def heal(self):
        _ip(f"rule del from {source} to {sink} blackhole" for source, sink in self._cuts)
        self._cuts = set()

    def close(self):
        self.heal()
        for holder in self._holders:
            holder.communicate()
