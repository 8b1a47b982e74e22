"""What befalls a cluster in service: restarts, lost disks, large calls, and collections that come and go."""

import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import samples
import workload
from network import Namespaces
from rig import wait_for
from samples import fill
from twins import plain
from workload import Load

import knn


def test_a_rolling_restart_fails_no_call(start):
    cluster = start()
    client = cluster.client()
    workload.create(client, "c", shard_count=3)
    with Load(cluster, ["c"], client.token, pause=0.01) as load:
        for node in cluster.nodes:
            load.wait_for_writes(3)
            assert node.kill(signal.SIGTERM) == 0
            load.wait_for_writes(3)
            node.start()
            cluster.wait_ready()
    assert load.counts().keys() == {"acknowledged", "reads"}
    assert load.faults(client, "c") == []


def test_a_client_leaves_a_node_that_is_cut_off_from_the_rest(start, random):
    cluster = start(brokers=1, network=Namespaces())
    client, rows = cluster.client(), samples.vectors(random, 10)
    fill(client, "c", samples.vectors, random, shard_count=1)
    first, *others = cluster.nodes
    cluster.network.cut([first.host], [server.host for server in others + cluster.brokers])
    # A node's patience with one call is 20 s, and one that hears nobody must not use it.
    began = time.monotonic()
    ids = client.upsert_points("c", rows).ids
    assert cluster.client(token=client.token).get_points("c", ids).missing_ids == []
    assert time.monotonic() - began < 20, "the node waited for all of its patience"


def test_nodes_keep_their_data_when_nats_has_lost_its_own(start, random):
    cluster = start(brokers=1, nodes=2)
    client, (broker,) = cluster.client(), cluster.brokers
    fill(client, "c", samples.vectors, random)
    expected = plain(client.list_points("c"))
    for server in broker, *cluster.nodes:
        server.kill()
    (broker.folder / "data").rename(broker.folder / "away")
    for server in broker, *cluster.nodes:
        server.start()
    with pytest.raises((knn.UnavailableError, knn.DataLossError, knn.FailedPreconditionError)):
        client.with_timeout(5).create_collection("d", np.eye(2))
    for server in broker, *cluster.nodes:
        server.close()
        server.process = None
    shutil.rmtree(broker.folder / "data")
    (broker.folder / "away").rename(broker.folder / "data")
    for server in broker, *cluster.nodes:
        server.start()
    cluster.wait_ready()
    assert plain(client.list_points("c")) == expected


def test_a_move_with_nothing_to_copy_from_is_completed_later(start, random):
    cluster = start(brokers=1, nodes=2, flags={"--log-bytes": 50_000})
    client = cluster.client()
    fill(client, "c", samples.vectors, random, shard_count=1, replica_count=1)
    for _ in range(10):
        client.upsert_points("c", samples.vectors(random, 500))
    wait_for("a trim", lambda: all(log["state"]["first_seq"] > 2 for log in cluster.shard_logs().values()))
    expected, source = plain(client.list_points("c")), cluster.node(cluster.holders("c", client.token)[0][0])
    (target,) = (node for node in cluster.nodes if node is not source)
    source.kill()
    move = {"from_node": source.name, "to_node": target.name}
    with pytest.raises((knn.UnavailableError, knn.DeadlineExceededError)):
        client.with_timeout(3).move_shard("c", 0, **move)
    with pytest.raises(knn.UnavailableError):
        cluster.client(timeout=3).list_points("c")
    source.start()
    client.move_shard("c", 0, **move)
    assert cluster.holders("c", client.token) == {0: [target.name]}
    source.kill()
    assert plain(client.list_points("c")) == expected


def test_calls_of_the_largest_size(twins, random):
    rows = random.normal(size=(12_000, 256)).astype(np.float32)
    twins.create_collection("c", rows, shard_count=3, scaling="z-score", index="flat")
    ids = twins.upsert_points("c", rows).ids
    twins.wait_collection("c")
    twins.search("c", rows[:100], k=10_000)
    assert all(twins.search("c", rows[:3], radius=1e9).counts == 10_000)
    twins.search("c", ids=ids[:2000], k=1)
    assert (twins.next_node().get_points("c", ids).features == rows).all()
    twins.create_collection("d", np.eye(1), shard_count=3)
    twins.upsert_points("d", np.zeros((100_001, 1)))
    twins.delete_points("d", all=True)


def test_the_command_line_imports_parts_in_order(cluster, random, tmp_path):
    rows = random.normal(size=(3000, 1024)).astype(np.float32)
    np.save(tmp_path / "rows.npy", rows)
    cluster.knn("import", "c", tmp_path / "rows.npy", "--index", "flat")
    assert (cluster.client().list_points("c").features == rows).all()


def test_deleted_collections_leave_nothing(start, random):
    cluster = start(brokers=1, nodes=2)
    client = cluster.client()

    def footprint():
        return [
            {name: stream["state"]["messages"] for name, stream in cluster.brokers[0].streams().items()},
            [len(list((node.folder / "data/cluster").rglob("CURRENT"))) for node in cluster.nodes],
            [node.gauges("knn_cluster_lag_records") for node in cluster.nodes],
        ]

    def threads():
        return sum(len(list(Path(f"/proc/{node.process.pid}/task").iterdir())) for node in cluster.nodes)

    before, threads_before = footprint(), threads()
    for _ in range(10):
        fill(client, "c", samples.table, random, 30)
        client.delete_collection("c")
    wait_for("what they held to go", lambda: footprint() == before, 20)
    # Pools may have grown, but not by a thread for each of the 60 replicas.
    wait_for("their threads to end", lambda: threads() < threads_before + 40, 20)
