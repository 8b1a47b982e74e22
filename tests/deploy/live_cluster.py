"""The cluster's Compose file. Debian's NATS and Prometheus stand in for the pinned ones, and Grafana is not run."""

import json
import re
import socket
import unittest

import manual
from dashboard import CLUSTER_PANELS, queries
from podman import ENVIRONMENT, follow, inspect, is_healthy, logs, start_service
from programs import DEPLOY, compose, wait_for
from prometheus import rules, series

NODES = ("knnd1", "knnd2", "knnd3")
BROKERS = ("nats1", "nats2", "nats3")
PENGUINS = (DEPLOY / "../data/penguins/train.csv").read_text()


def stack(*arguments, **options):
    return compose(*arguments, file="compose.cluster.yaml", environment=ENVIRONMENT, **options)


def container(service):
    return stack("ps", "--all", "--quiet", service).stdout.strip()


def up():
    stack("up", "--detach", "--pull", "never", "--no-build", *NODES, "prometheus")
    for node in map(container, NODES):
        wait_for("a node to be healthy", lambda node=node: is_healthy(node))


def knn(node, *arguments, **options):
    return stack("exec", "-T", node, "knn", *arguments, **options).stdout


class ClusterTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        start_service(cls)
        cls.addClassCleanup(stack, "down", "--volumes")
        start, use = manual.blocks("docs/deploy.md", "A cluster")
        follow(start, cwd=DEPLOY.parent)
        up()
        assert re.search(r"knnd3 +ready", follow(use, file="compose.cluster.yaml"))

    def test_it_serves_without_one_of_each_and_outlives_its_containers(self):
        before = knn("knnd1", "export", "penguins")
        self.assertEqual(len(before.splitlines()), 1 + 258)
        stack("kill", "knnd1", "nats1")
        knn("knnd2", "import", "more", "-", "--label", "species", "--timeout", "60", stdin=PENGUINS)
        self.assertEqual(knn("knnd3", "export", "penguins"), before)
        stack("down")
        up()
        self.assertEqual(knn("knnd1", "export", "penguins"), before)
        self.assertEqual(json.loads(knn("knnd1", "describe", "more", "--json"))["point_count"], 258)

    def test_the_panels_and_alerts_have_data(self):
        for title, target in queries("penguins", CLUSTER_PANELS):
            for one in wait_for(f"data in {title}", lambda target=target: series(target["expr"])):
                self.assertLessEqual(set(re.findall(r"{{(\w+)}}", target["legendFormat"])), set(one["metric"]))
        metrics = {name for rule in rules("knn-cluster") for name in re.findall(r"\bknn_\w+", rule["query"])}
        self.assertIn("knn_cluster_lag_records", metrics)
        for metric in metrics:
            wait_for(metric, lambda metric=metric: len({one["metric"]["instance"] for one in series(metric)}) == 3)

    def test_peers_are_not_served_on_the_clients_network(self):
        networks = inspect(container("knnd1"))["NetworkSettings"]["Networks"]
        socket.create_connection((networks["knn-cluster_cluster"]["IPAddress"], 7562), timeout=10).close()
        with self.assertRaises(ConnectionRefusedError):
            socket.create_connection((networks["knn-cluster_clients"]["IPAddress"], 7562), timeout=10)

    def test_secrets_are_private(self):
        text = stack("run", "--rm", "init", "cat", "/secrets/cluster-key", "/secrets/nats-routes.conf").stdout
        secrets = set(re.findall("[0-9a-f]{48}", text))
        self.assertEqual(len(secrets), 2)
        for name in map(container, ("init", *NODES, *BROKERS)):
            for secret in secrets:
                self.assertNotIn(secret, logs(name) + str(inspect(name)))
