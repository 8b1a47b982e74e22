"""A real cluster for a test: NATS servers and knnd nodes that it can stop, start and look into."""

import asyncio
import json
import os
import re
import secrets
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import grpc
import nats
from harness import BIN, ROOT
from network import Loopback, free_port

import knn

NATS = os.environ.get("KNN_NATS_SERVER", ROOT / "build/tools/nats-server/usr/sbin/nats-server")
HTTP = build_opener(ProxyHandler({}))


def wait_for(what, condition, seconds=60):
    """Returns the first true result of `condition`. A connection that fails counts as a false one."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := condition():
                return result
        except OSError as error:
            result = error
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}; last got {result!r}"
        time.sleep(0.05)


class Server:
    """A program with a folder of its own, whose output goes to the file `log` there."""

    def __init__(self, folder, host):
        self.name, self.folder, self.host = folder.name, folder, host
        self.command, self.process = [], None
        folder.mkdir()

    def new_address(self):
        return f"{self.host.ip}:{free_port()}"

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def start(self):
        assert self.process is None
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([*self.host.enter, *self.command], stdout=log, stderr=log)

    def check_alive(self):
        assert self.process.poll() is None, f"{self.name} ended with {self.process.poll()}:\n{self.log[-3000:]}"

    def kill(self, how=signal.SIGKILL):
        """Returns the exit code."""
        self.check_alive()
        process, self.process = self.process, None
        process.send_signal(how)
        return process.wait(60)

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Broker(Server):
    """A NATS server."""

    def __init__(self, folder, host):
        super().__init__(folder, host)
        self.address, self.route, self.monitor = self.new_address(), self.new_address(), self.new_address()
        self.command = [NATS, "--config", folder / "nats.conf"]

    def configure(self, brokers, key, tls):
        settings = {
            "server_name": self.name,
            "listen": self.address,
            "http": self.monitor,
            "max_payload": 16 << 20,
            "authorization": {"token": key},
            "jetstream": {"store_dir": str(self.folder / "data"), "sync_interval": "always"},
        }
        if len(brokers) > 1:
            routes = [f"nats://{broker.route}" for broker in brokers if broker is not self]
            settings["cluster"] = {"name": "knn", "listen": self.route, "routes": routes}
        if tls:
            files = {"ca_file": tls.ca, "cert_file": tls.certificate, "key_file": tls.key}
            settings["tls"] = {"verify": True} | {name: str(path) for name, path in files.items()}
        (self.folder / "nats.conf").write_text(json.dumps(settings, indent=1))

    def is_current(self):
        """Whether it has caught up with the others. If not, this raises an OSError."""
        with HTTP.open(f"http://{self.monitor}/healthz", timeout=5):
            return True

    def streams(self):
        """What it knows of each stream that it holds, by name."""
        with HTTP.open(f"http://{self.monitor}/jsz?streams=true", timeout=5) as reply:
            accounts = json.load(reply).get("account_details", [])
        return {stream["name"]: stream for account in accounts for stream in account.get("stream_detail", [])}


class Node(Server):
    """A knnd."""

    def __init__(self, folder, host, flags):
        super().__init__(folder, host)
        self.address, self.metrics, self.peer = self.new_address(), self.new_address(), self.new_address()
        own = {"--node": self.name, "--data-dir": folder / "data", "--listen": self.address}
        own |= {"--metrics-listen": self.metrics, "--peer-listen": self.peer}
        self.command = [BIN / "knnd", *(str(word) for pair in (own | flags).items() for word in pair)]
        self.command += ["--allow-anonymous"] if host.enter else []

    def health(self):
        """True for SERVING, False for NOT_SERVING, and None if it does not answer."""
        self.check_alive()
        with grpc.insecure_channel(self.address, [("grpc.use_local_subchannel_pool", 1)]) as channel:
            try:
                return channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=5) == b"\x08\x01"
            except grpc.RpcError:
                return None

    def gauges(self, name):
        """Each series of a metric, by its labels' text."""
        with HTTP.open(f"http://{self.metrics}/metrics", timeout=5) as reply:
            lines = re.findall(rf"^{name}(?:{{(.*)}})? (\S+)$", reply.read().decode(), re.MULTILINE)
        return {labels: float(value) for labels, value in lines}


class Cluster(ExitStack):
    """Runs within its `with` block. `flags` are given to every knnd, and `tls` is for NATS and between peers."""

    def __init__(self, folder, *, nodes=3, brokers=3, network=None, tls=None, flags=None):
        super().__init__()
        self.folder, self.network, self.key = Path(folder), network or Loopback(), secrets.token_hex(16)
        self.callback(self.network.close)
        (self.folder / "key").write_text(self.key + "\n")
        self.brokers = [Broker(self.folder / f"nats{i + 1}", self.network.add_host()) for i in range(brokers)]
        self.nodes, self._node_count, self._tls = [], nodes, tls
        urls = ",".join(f"{'tls' if tls else 'nats'}://{broker.address}" for broker in self.brokers)
        self.flags = {"--cluster": urls, "--cluster-key": self.folder / "key", "--log-copies": brokers, "--threads": 1}
        self.flags |= tls_flags(tls) | (flags or {})

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            for broker in self.brokers:
                self.callback(broker.close)
                broker.configure(self.brokers, self.key, self._tls)
                broker.start()
            for _ in range(self._node_count):
                self.add_node()
            self.wait_ready()
            on_failure.pop_all()
        return self

    def add_node(self, flags=None):
        """Starts one, and does not wait for it. A flag whose value is None is left out."""
        merged = {flag: value for flag, value in (self.flags | (flags or {})).items() if value is not None}
        node = Node(self.folder / f"n{len(self.nodes) + 1}", self.network.add_host(), merged)
        self.callback(node.close)
        self.nodes.append(node)
        node.start()
        return node

    def node(self, name):
        return next(node for node in self.nodes if node.name == name)

    def client(self, *nodes, token="", timeout=60, **options):
        """Of these nodes in this order, or of all."""
        addresses = ",".join(node.address for node in nodes or self.nodes)
        client = self.enter_context(knn.Client(addresses, timeout=timeout, **options))
        client.add_token(token)
        return client

    def knn(self, *words, nodes=None, check=True):
        environment = os.environ | {"KNN_SERVER": ",".join(node.address for node in nodes or self.nodes)}
        command = [BIN / "knn", *map(str, words)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def wait_ready(self):
        """Until every running node serves, and knows that the others do."""
        running = [node for node in self.nodes if node.process]
        for node in running:
            wait_for(f"{node.name} to be ready", node.health)
        for node in running:
            with knn.Client(node.address, timeout=10) as client:
                wait_for(
                    f"{node.name} to hear from the others",
                    lambda: {one.name for one in client.get_cluster().nodes if one.ready} >= {n.name for n in running},
                )

    def holders(self, collection, token=""):
        """The names of the nodes that hold each shard."""
        found = {}
        for replica in self.client(token=token).get_cluster(collection).replicas:
            found.setdefault(replica.shard, []).append(replica.node)
        return found

    def shard_logs(self):
        """What a running NATS server knows of each shard's stream, by name."""
        streams = next(broker for broker in self.brokers if broker.process).streams()
        return {name: stream for name, stream in streams.items() if re.fullmatch(r"KNN_\w+_\d+", name)}

    def leader(self, stream):
        """The NATS server that leads a stream."""

        def leads(broker):
            return broker.process and broker.streams().get(stream, {}).get("cluster", {}).get("leader") == broker.name

        return wait_for(f"a leader of {stream}", lambda: next(filter(leads, self.brokers), None))

    def jetstream(self, action):
        """Returns the result of `action`, a coroutine function of a JetStream context."""

        async def act():
            urls = [f"nats://{broker.address}" for broker in self.brokers if broker.process]
            async with await nats.connect(urls, token=self.key) as connection:
                return await action(connection.jetstream(timeout=20))

        return asyncio.run(act())


def tls_flags(tls):
    if not tls:
        return {}
    return {"--cluster-tls-ca": tls.ca, "--cluster-tls-cert": tls.certificate, "--cluster-tls-key": tls.key}
