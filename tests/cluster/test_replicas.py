"""Reading one's writes, catching up, and moving shards."""

import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import samples
import workload
from rig import wait_for
from samples import fill
from twins import plain
from workload import Load

import knn

TRIMMED = {"--log-bytes": 50_000}


@pytest.mark.short
@pytest.mark.parametrize("shards", [1, 3])
def test_a_read_on_any_node_sees_the_write_whose_token_it_has(cluster, shards):
    writer, *readers = (cluster.client(node) for node in cluster.nodes)
    writer.create_collection("c", np.eye(2), shard_count=shards)
    for step in range(60):
        key = writer.upsert_points("c", [step, 0], labels=str(step)).ids[0]
        reader = readers[step % 2]
        reader.add_token(writer.token)
        assert reader.search("c", [step, 0], k=1).ids == [[key]]
        assert reader.get_collection("c").point_count == step + 1


def test_a_stream_sees_writes_made_while_it_is_open(cluster):
    writer, reader = (cluster.client(node) for node in cluster.nodes[:2])
    writer.create_collection("c", np.eye(2), shard_count=3)
    reader.add_token(writer.token)

    def queries():
        for step in range(30):
            writer.upsert_points("c", [step, 0], labels=str(step))
            reader.add_token(writer.token)
            yield [step, 0]

    assert [answer.labels[0] for answer in reader.classify_stream("c", queries(), k=1)] == list(map(str, range(30)))


def test_the_token_of_the_most_shards_fits_a_header(start, random):
    cluster = start(brokers=1, nodes=2)
    writer = cluster.client(timeout=120)
    fill(writer, "c", samples.vectors, random, 3000, shard_count=knn.v1.limits.SHARDS, replica_count=1)
    assert writer.token.count("=") > knn.v1.limits.SHARDS
    assert cluster.client(cluster.nodes[1], token=writer.token).search("c", np.zeros(5), k=4000).counts == [3000]


def outgrow_the_logs(cluster, client, random, names):
    """Writes until every record that the logs hold now has been trimmed."""
    ends = {name: log["state"]["last_seq"] for name, log in cluster.shard_logs().items()}

    def write():
        for name in names:
            client.upsert_points(name, samples.table(random, 200), **samples.details(random, 200))
        return all(log["state"]["first_seq"] > ends[name] + 1 for name, log in cluster.shard_logs().items())

    wait_for("the logs to be trimmed", write)
    for name in names:
        client.wait_collection(name)


def contents(client, name):
    return plain([client.list_points(name), client.classify(name, samples.table(np.random.default_rng(1), 20))])


@pytest.mark.parametrize("how", [pytest.param("new", marks=pytest.mark.short), "absent", "emptied"])
def test_a_node_catches_up_from_a_snapshot_and_is_not_ready_until_then(start, random, how):
    cluster = start(brokers=1, nodes=2 if how == "new" else 3, flags=TRIMMED)
    sources = cluster.nodes[:2]
    client = cluster.client(*sources)
    layouts = {"whole": {"shard_count": 1}} | ({} if how == "new" else {"split": {"replica_count": 3}})
    names = list(layouts)
    for name, layout in layouts.items():
        doomed = fill(client, name, samples.table, random, **layout)[:100]
    if how != "new":
        cluster.nodes[2].kill()
    client.delete_points(names[-1], doomed)
    rows = samples.table(random, 9)
    first = client.upsert_points("whole", rows, request_id="r").ids
    outgrow_the_logs(cluster, client, random, names)
    expected = [contents(client, name) for name in names]

    # With the snapshots out of reach, it has to stay behind.
    for source in sources:
        source.process.send_signal(signal.SIGSTOP)
    if how == "emptied":
        shutil.rmtree(cluster.nodes[2].folder / "data")
    late = cluster.add_node() if how == "new" else cluster.nodes[2]
    if how != "new":
        late.start()
    wait_for("it to listen", lambda: late.health() is not None)
    with pytest.raises((knn.UnavailableError, knn.DeadlineExceededError)):
        cluster.client(late, token=client.token, timeout=2).list_points("whole")
    assert late.health() is False
    assert late.gauges("knn_cluster_ready") == {"": 0}
    (own,) = (replica for replica in cluster.client(late).get_cluster("whole").replicas if replica.node == late.name)
    assert own.state == knn.v1.REPLICA_STATE_CATCHING_UP
    assert late.gauges("knn_cluster_lag_records")['collection="whole",shard="0"'] == own.lag > 0

    for source in sources:
        source.process.send_signal(signal.SIGCONT)
    cluster.wait_ready()
    assert late.gauges("knn_cluster_ready") == {"": 1}
    wait_for("its lag to end", lambda: set(late.gauges("knn_cluster_lag_records").values()) == {0})
    assert late.log.count("replica_copied") == len(cluster.shard_logs())
    for source in sources:
        source.kill()
    alone = cluster.client(late)
    assert [contents(alone, name) for name in names] == expected
    assert (alone.upsert_points("whole", rows, request_id="r").ids == first).all()
    assert alone.upsert_points("whole", rows).ids.min() > max(expected[0][0]["ids"])


def test_a_node_that_was_away_learns_of_new_and_deleted_collections(start, random):
    cluster = start(brokers=1, nodes=2)
    first, second = cluster.nodes
    client = cluster.client(first)
    for name in "gone", "again":
        fill(client, name, samples.vectors, random, shard_count=1)
    assert second.kill(signal.SIGTERM) == 0
    for name in "gone", "again":
        client.delete_collection(name)
    fill(client, "again", samples.table, random, shard_count=1)
    client.update_collection("again", metric="manhattan")
    expected = contents(client, "again")
    second.start()
    cluster.wait_ready()
    first.kill()
    assert [collection.name for collection in cluster.client(second).list_collections()] == ["again"]
    assert contents(cluster.client(second), "again") == expected
    wait_for("the old logs to go", lambda: len(cluster.shard_logs()) == 1)


@pytest.mark.short
def test_shards_move_under_load_and_no_call_fails(start):
    cluster = start(brokers=1, flags=TRIMMED)
    client = cluster.client()
    workload.create(client, "c", shard_count=3, replica_count=1)
    with Load(cluster, ["c"], client.token, pause=0.01) as load:
        for target in "n1", "n3":
            for shard, (holder,) in cluster.holders("c", client.token).items():
                load.wait_for_writes(3)
                if holder != target:
                    client.move_shard("c", shard, from_node=holder, to_node=target)
            assert cluster.holders("c", client.token) == {shard: [target] for shard in range(3)}
    assert load.counts().keys() == {"acknowledged", "reads"}
    for node in cluster.nodes[:2]:
        wait_for("its replicas to go", lambda node=node: not node.gauges("knn_cluster_lag_records"))
        node.kill()
    assert load.faults(cluster.client(cluster.nodes[2]), "c") == []


def test_a_replica_catches_up_with_a_log_that_never_rests(start):
    cluster = start(brokers=1)
    client = cluster.client()
    workload.create(client, "c", replica_count=2)
    busy, restarted = map(cluster.node, cluster.holders("c", client.token)[0])
    (spare,) = set(cluster.nodes) - {busy, restarted}
    with Load(cluster, ["c"] * 3, client.token, pause=0, nodes=[busy]) as load:
        restarted.kill()
        load.wait_for_writes(20)
        restarted.start()
        wait_for("it to be ready", restarted.health, 30)
        client.move_shard("c", 0, from_node=restarted.name, to_node=spare.name)
    assert load.counts().keys() == {"acknowledged", "reads"}
    assert load.faults(cluster.client(spare), "c") == []


def test_settings_change_under_load_and_no_call_fails(cluster):
    client = cluster.client()
    for name, shards in ("whole", 1), ("split", 3):
        workload.create(client, name, shard_count=shards)
    with Load(cluster, ["whole", "split"], client.token, pause=0.01) as load:
        for metric, scaling in [("manhattan", "robust"), ("euclidean", "z-score"), ("chebyshev", "none")] * 2:
            load.wait_for_writes(3)
            for name in "whole", "split":
                client.update_collection(name, metric=metric, scaling=scaling)
    assert load.counts().keys() == {"acknowledged", "reads"}
    assert load.faults(client, "whole") == load.faults(client, "split") == []


def test_of_the_nodes_that_race_for_a_name_or_an_id_one_wins(cluster):
    clients = [cluster.client(node) for node in cluster.nodes]

    def winners(call):
        with ThreadPoolExecutor() as pool:
            errors = [one.exception() for one in [pool.submit(call, client) for client in clients]]
        assert all(error is None or isinstance(error, knn.AlreadyExistsError) for error in errors), errors
        return errors.count(None)

    assert winners(lambda client: client.create_collection("c", np.eye(2), shard_count=3)) == 1
    for key in "abcdefgh":
        assert winners(lambda client, key=key: client.upsert_points("c", [0, 0], ids=key, insert_only=True)) == 1
    assert winners(lambda client: client.upsert_points("c", np.zeros((50, 2)))) == 3
    assert clients[0].wait_collection("c").point_count == 158


def test_a_dead_node_is_replaced(start, random):
    cluster = start(brokers=1)
    client = cluster.client()
    fill(client, "c", samples.table, random)
    expected, (survivor, other, dead) = contents(client, "c"), cluster.nodes
    with pytest.raises(knn.FailedPreconditionError):
        client.remove_node(dead.name)
    dead.kill()
    wait_for("it to be missed", lambda: survivor.gauges("knn_cluster_nodes_up") == {"": 2})
    with pytest.raises(knn.FailedPreconditionError):
        client.remove_node(dead.name)
    spare = cluster.add_node()
    cluster.wait_ready()
    for shard, holders in cluster.holders("c", client.token).items():
        if dead.name in holders:
            client.move_shard("c", shard, from_node=dead.name, to_node=spare.name)
    client.remove_node(dead.name)
    assert [node.name for node in client.get_cluster().nodes] == ["n1", "n2", "n4"]
    other.kill()
    assert contents(client, "c") == expected


def test_a_bad_move_is_refused(cluster, random):
    client = cluster.client()
    fill(client, "c", samples.vectors, random, 20)
    before = cluster.holders("c", client.token)
    (free,) = {"n1", "n2", "n3"} - set(before[0])
    for name, shard, source, target, named in [
        ("absent", 0, before[0][0], free, "absent"),
        ("c", 3, before[0][0], free, "3"),
        ("c", 0, before[0][0], "stranger", "stranger"),
        ("c", 0, "stranger", free, "stranger"),
        ("c", 0, before[0][0], before[0][0], "node"),
    ]:
        with pytest.raises((knn.InvalidArgumentError, knn.NotFoundError, knn.FailedPreconditionError), match=named):
            client.move_shard(name, shard, from_node=source, to_node=target)
    assert cluster.holders("c", client.token) == before
