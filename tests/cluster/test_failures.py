"""No quorum, a missing shard, a silent node and damaged logs."""

import signal
import subprocess

import numpy as np
import pytest
import samples
from harness import BIN, serve
from rig import wait_for
from samples import fill
from twins import plain

import knn


@pytest.mark.short
def test_with_no_quorum_writes_fail_in_time_and_reads_go_on(start, random):
    cluster = start()
    client, rows = cluster.client(), samples.table(random, 10)
    for name, shards in ("whole", 1), ("split", 3):
        fill(client, name, samples.table, random, shard_count=shards)
        # So that the replicas have an earlier fit too.
        client.upsert_points(name, samples.table(random, 100))
        client.wait_collection(name)
    expected = {name: plain(client.classify(name, rows)) for name in ("whole", "split")}
    wait_for("every replica", lambda: not any(replica.lag for replica in client.get_cluster().replicas))
    for broker in cluster.brokers[:2]:
        broker.kill()

    hasty = client.with_timeout(2)
    for write in (
        lambda: hasty.upsert_points("whole", rows, request_id="r"),
        lambda: hasty.upsert_points("split", rows, request_id="r"),
        lambda: hasty.create_collection("new", rows),
    ):
        # A deadline that passes is a DeadlineExceededError.
        with pytest.raises(knn.UnavailableError) as failure:
            write()
        assert "cannot reach knnd" not in str(failure.value)
    for node in cluster.nodes:
        reader = cluster.client(node, token=client.token, timeout=5)
        assert {name: plain(reader.classify(name, rows)) for name in expected} == expected

    cluster.brokers[0].start()
    for name in expected:
        cluster.client(retry_for=60).upsert_points(name, rows, request_id="r")
        assert client.upsert_points(name, rows, request_id="r").inserted_count == 10
        assert client.get_collection(name).point_count == 410


def test_reads_go_on_without_nats_while_a_node_restarts(start, random):
    cluster = start(brokers=1)
    client, rows = cluster.client(), samples.table(random, 10)
    fill(client, "c", samples.table, random)
    expected = plain(client.classify("c", rows))
    cluster.brokers[0].kill()
    wait_for("the nodes to miss each other", lambda: cluster.nodes[0].gauges("knn_cluster_nodes_up")[""] < 2)
    for node in cluster.nodes:
        assert plain(cluster.client(node, token=client.token, timeout=5).classify("c", rows)) == expected
    assert cluster.nodes[0].kill(signal.SIGTERM) == 0
    cluster.nodes[0].start()
    assert plain(client.classify("c", rows)) == expected
    cluster.brokers[0].start()
    cluster.wait_ready()
    assert client.upsert_points("c", rows).inserted_count == 10


@pytest.mark.short
def test_a_missing_shard_fails_the_query(start, random, tmp_path):
    cluster = start(brokers=1)
    client, rows = cluster.client(), samples.vectors(random, 10)
    fill(client, "c", samples.vectors, random, replica_count=1)
    expected = plain(client.search("c", rows))
    holder = cluster.node(cluster.holders("c", client.token)[1][0])
    holder.kill()
    hasty = client.with_timeout(1)
    for read in hasty.search, hasty.classify, hasty.regress:
        with pytest.raises(knn.UnavailableError, match="shard 1"):
            read("c", rows)
    with pytest.raises(knn.UnavailableError, match="shard 1"):
        hasty.list_points("c")
    with pytest.raises((knn.UnavailableError, knn.DeadlineExceededError)):
        hasty.backup_collection("c", tmp_path / "backup")
    holder.start()
    assert plain(client.search("c", rows)) == expected


def test_clients_and_nodes_go_around_a_silent_node(start, random):
    cluster = start(brokers=1)
    client, rows = cluster.client(), samples.vectors(random, 10)
    fill(client, "c", samples.vectors, random)
    expected = plain(client.search("c", rows))
    others = [cluster.client(node, token=client.token) for node in cluster.nodes[1:]]
    assert [plain(other.search("c", rows)) for other in others] == [expected] * 2
    cluster.nodes[0].process.send_signal(signal.SIGSTOP)
    assert [plain(reader.search("c", rows)) for reader in (*others, client)] == [expected] * 3
    assert "c,300," in cluster.knn("list").stdout
    assert client.upsert_points("c", rows).inserted_count == 10


def stopped(cluster, node):
    """Waits until a node's replica of "c" has stopped, and returns why."""
    wait_for("the metric", lambda: node.gauges("knn_cluster_replica_stopped") == {'collection="c",shard="0"': 1})
    client = cluster.client()

    def reports():
        replicas = client.get_cluster("c").replicas
        return [one for one in replicas if one.node == node.name and one.state == knn.v1.REPLICA_STATE_STOPPED]

    why = wait_for("its report", reports)[0].failure
    assert why in cluster.knn("cluster").stdout and why in node.log
    return why


@pytest.mark.short
def test_a_gap_stops_the_replica_that_meets_it(start):
    cluster = start(brokers=1, nodes=2)
    sound, late = cluster.nodes
    client = cluster.client(sound)
    client.create_collection("c", np.eye(2))
    client.upsert_points("c", [0, 0])
    cluster.client(late, token=client.token).list_points("c")
    late.kill()
    for step in range(1, 6):
        client.upsert_points("c", [step, 0])
    ((name, log),) = cluster.shard_logs().items()
    missing = log["state"]["last_seq"] - 2
    assert cluster.jetstream(lambda logs: logs.delete_msg(name, missing))
    late.start()
    assert str(missing) in stopped(cluster, late)
    client.upsert_points("c", [6, 0])
    assert client.search("c", [0, 0], k=9).counts == [7]
    sound.kill()
    with pytest.raises((knn.UnavailableError, knn.DataLossError)):
        cluster.client(late, timeout=2).search("c", [0, 0])


@pytest.mark.short
def test_a_bad_checksum_stops_the_replicas_and_spares_other_collections(start):
    cluster = start(brokers=1, nodes=2)
    client = cluster.client()
    client.create_collection("c", np.eye(2))
    client.upsert_points("c", [1, 0])
    (name,) = cluster.shard_logs()
    client.create_collection("other", np.eye(2))

    async def append_a_flipped_bit(logs):
        record = (await logs.get_last_msg(name, f"knn.log.{name}")).data
        await logs.publish(f"knn.log.{name}", record[:-1] + bytes([record[-1] ^ 1]))

    cluster.jetstream(append_a_flipped_bit)
    client.upsert_points("other", [1, 0])
    with pytest.raises((knn.UnavailableError, knn.DataLossError), match="checksum"):
        client.with_timeout(5).upsert_points("c", [2, 0])
    assert client.search("other", [0, 0]).counts == [1]
    client.delete_collection("other")
    for node in cluster.nodes:
        assert "checksum" in stopped(cluster, node)
    client.delete_collection("c")
    client.create_collection("c", np.eye(2))
    assert client.upsert_points("c", [1, 0]).inserted_count == 1


def test_a_log_that_went_backwards_stops_the_replica(start):
    cluster = start(brokers=1, nodes=1)
    client = cluster.client()
    client.create_collection("c", np.eye(2))
    for step in range(3):
        client.upsert_points("c", [step, 0])
    (name,) = cluster.shard_logs()

    async def empty(logs):
        settings = (await logs.stream_info(name)).config
        await logs.delete_stream(name)
        await logs.add_stream(settings)

    cluster.jetstream(empty)
    with pytest.raises((knn.UnavailableError, knn.DataLossError)):
        client.with_timeout(3).upsert_points("c", [9, 0])
    assert name in stopped(cluster, cluster.nodes[0])


def test_a_nodes_replicas_can_be_read_by_a_single_server_but_not_changed(start, random, tmp_path):
    cluster = start(brokers=1, nodes=1)
    client, (node,) = cluster.client(), cluster.nodes
    ids = fill(client, "c", samples.vectors, random, replica_count=1)
    node.kill()
    for folder in node.folder / "data", node.folder / "data/cluster":
        repair = subprocess.run([BIN / "knnd", "--repair", "--data-dir", folder], capture_output=True, text=True)
        assert repair.returncode != 0 and "cluster" in repair.stderr
    (tmp_path / "data").symlink_to(node.folder / "data/cluster")
    with serve(tmp_path) as address, knn.Client(address) as single:
        assert sorted(key for shard in range(3) for key in single.list_points(f"c.{shard}").ids) == list(ids)
        for write in lambda: single.upsert_points("c.0", np.zeros(5)), lambda: single.delete_points("c.0", all=True):
            with pytest.raises(knn.FailedPreconditionError):
                write()
    node.start()
    assert list(client.list_points("c").ids) == list(ids)
