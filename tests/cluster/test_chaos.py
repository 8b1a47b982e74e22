"""Kills and partitions under load lose and double nothing, and the replicas end identical."""

import os
import random
import time
from collections import Counter

import pytest
import workload
from network import Namespaces
from rig import wait_for
from twins import plain
from workload import Load

COLLECTIONS = {"whole": {}, "split": {"shard_count": 3, "replica_count": 2}}


def kill_a_node(cluster, random):
    random.choice(cluster.nodes).kill()


def kill_two_nodes(cluster, random):
    for node in random.sample(cluster.nodes, 2):
        node.kill()


def kill_a_leader(cluster, random):
    cluster.leader(random.choice(sorted(cluster.shard_logs()))).kill()


def kill_a_node_and_a_broker(cluster, random):
    random.choice(cluster.nodes).kill()
    random.choice(cluster.brokers).kill()


def kill_everything(cluster, _):
    for server in cluster.brokers + cluster.nodes:
        server.kill()


def part(cluster, some, others=None):
    others = others or [server for server in cluster.brokers + cluster.nodes if server not in some]
    cluster.network.cut([server.host for server in some], [server.host for server in others])


def isolate_a_node(cluster, random):
    part(cluster, [random.choice(cluster.nodes)])


def part_a_node_from_its_peers(cluster, random):
    node, *peers = random.sample(cluster.nodes, len(cluster.nodes))
    part(cluster, [node], peers)


def part_a_node_from_nats(cluster, random):
    part(cluster, [random.choice(cluster.nodes)], cluster.brokers)


def isolate_a_leader(cluster, random):
    part(cluster, [cluster.leader(random.choice(sorted(cluster.shard_logs())))])


def leave_a_node_with_a_leader(cluster, random):
    part(cluster, [random.choice(cluster.nodes), cluster.leader(random.choice(sorted(cluster.shard_logs())))])


KILLS = [kill_a_node, kill_two_nodes, kill_a_leader, kill_a_node_and_a_broker, kill_everything]
CUTS = [isolate_a_node, part_a_node_from_its_peers, part_a_node_from_nats, isolate_a_leader, leave_a_node_with_a_leader]


def mend(cluster):
    cluster.network.heal()
    for server in cluster.brokers + cluster.nodes:
        if server.process is None:
            server.start()
        server.check_alive()


def contents(client, name):
    return plain([client.list_points(name), client.search(name, workload.rows_of(range(20)), k=50)])


def check_replicas(cluster, load):
    client = cluster.client(token=load.token())
    for name in COLLECTIONS:
        client.wait_collection(name)
        assert load.faults(client, name) == []
    expected = {name: contents(client, name) for name in COLLECTIONS}

    def level():
        replicas = client.get_cluster().replicas
        return len(replicas) == 9 and len({(r.collection, r.shard, r.position, r.point_count) for r in replicas}) == 4

    wait_for("each shard's replicas to be at one position", level)
    # A replica is known to have answered only when the others of its shard are down.
    for first in range(3):
        left, *others = cluster.nodes[first:] + cluster.nodes[:first]
        for name, other in zip(["split", "whole"], others, strict=True):
            other.kill()
            assert contents(cluster.client(left, token=client.token), name) == expected[name]
        mend(cluster)
        cluster.wait_ready()


def endure(start, harms):
    seed = int(os.environ.get("KNN_TEST_SEED", "1"))
    chance, cluster = random.Random(seed), start(network=Namespaces(), flags={"--log-bytes": 50_000})
    client = cluster.client()
    for name, settings in COLLECTIONS.items():
        workload.create(client, name, **settings)
    with Load(cluster, COLLECTIONS, client.token, timeout=3, pause=0.005) as load:
        for number, harm in enumerate(chance.sample(harms, len(harms)), 1):
            began = time.monotonic()
            harm(cluster, chance)
            # Some faults end before anything has noticed them, and some outlast an election.
            time.sleep(chance.choice([0.2, 1, 2, 4, 9] if harm in CUTS else [0, 0.5, 1, 2, 6]))
            mend(cluster)
            load.wait_for_writes(3)
            cluster.wait_ready()
            print(f"round {number}, {harm.__name__}: {time.monotonic() - began:.1f} s", flush=True)
    print(f"seed {seed}: {dict(load.counts())}, {dict(Counter(harm.__name__ for harm in harms))}")
    check_replicas(cluster, load)
    return cluster, load


@pytest.mark.short
def test_three_rounds(start):
    endure(start, [kill_a_node, kill_a_leader, isolate_a_node])


def test_fifty_rounds(start):
    cluster, load = endure(start, (KILLS + CUTS) * 5)
    assert load.counts()["unanswered"] > 0, "the faults never reached a writer"
    assert any(log["state"]["first_seq"] > 1 for log in cluster.shard_logs().values()), "no log was trimmed"
