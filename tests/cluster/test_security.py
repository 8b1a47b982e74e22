"""Nodes show NATS and each other the cluster's key, and can do so under mutual TLS."""

import grpc
import numpy as np
import pytest
import samples
from harness import certify
from rig import tls_flags, wait_for
from samples import fill

import knn


def issue(folder, name):
    """A new authority, and a certificate from it that is good for loopback."""
    ca, ca_key = certify(folder, f"{name}-authority")
    return knn.Tls(ca, *certify(folder, name, "-CA", ca, "-CAkey", ca_key, "-addext", "subjectAltName=IP:127.0.0.1"))


def check_shut_out(cluster, node, cause):
    """It either ends or stays unready, says why, and never becomes a member."""
    wait_for(f"{cause} in its log", lambda: cause in node.log.lower(), 20)
    assert node.process.poll() not in (None, 0) or not node.health()
    assert node.name not in [member.name for member in cluster.client(cluster.nodes[0]).get_cluster().nodes]
    assert cluster.key not in node.log


def peer_call(channel, key):
    """The status of an empty call to a node's port for peers."""
    with channel:
        try:
            headers = [("authorization", f"Bearer {key}")] if key else []
            channel.unary_unary("/knn.peer.v1.PeerService/Ask")(b"", timeout=10, metadata=headers)
        except grpc.RpcError as error:
            return error.code()
    return grpc.StatusCode.OK


@pytest.mark.short
def test_a_wrong_key_is_refused_by_nats_and_by_peers(start, tmp_path):
    cluster = start(brokers=1, nodes=1)
    (tmp_path / "wrong").write_text("w" * 32)
    check_shut_out(cluster, cluster.add_node({"--cluster-key": tmp_path / "wrong"}), "--cluster-key")
    node = cluster.nodes[0]
    for key in None, "w" * 32, cluster.key[:-1]:
        assert peer_call(grpc.insecure_channel(node.peer), key) is grpc.StatusCode.UNAUTHENTICATED
    assert peer_call(grpc.insecure_channel(node.peer), cluster.key) is not grpc.StatusCode.UNAUTHENTICATED
    assert peer_call(grpc.insecure_channel(node.address), cluster.key) is grpc.StatusCode.UNIMPLEMENTED
    with pytest.raises(knn.KnnError):
        knn.Client(node.peer).list_collections()


def test_mutual_tls(start, tmp_path, random):
    ours, theirs = issue(tmp_path, "ours"), issue(tmp_path, "theirs")
    cluster = start(brokers=1, tls=ours)
    client = cluster.client()
    fill(client, "c", samples.vectors, random, replica_count=1)
    assert client.search("c", np.zeros(5), k=999).counts == [300]

    def secure(tls):
        pem = [path and path.read_bytes() for path in (ours.ca, tls.key, tls.certificate)]
        return grpc.secure_channel(cluster.nodes[0].peer, grpc.ssl_channel_credentials(*pem))

    for channel in grpc.insecure_channel(cluster.nodes[0].peer), secure(knn.Tls()), secure(theirs):
        assert peer_call(channel, cluster.key) is grpc.StatusCode.UNAVAILABLE
    assert peer_call(secure(ours), None) is grpc.StatusCode.UNAUTHENTICATED
    distrustful = knn.Tls(theirs.ca, ours.certificate, ours.key)
    for tls in distrustful, knn.Tls(ours.ca, theirs.certificate, theirs.key):
        check_shut_out(cluster, cluster.add_node(tls_flags(tls)), "nats")


def test_api_keys_guard_the_calls_that_arrange_a_cluster(start, tmp_path):
    cluster = start(brokers=1, nodes=0)
    (tmp_path / "keys").write_text(f"read-write {'w' * 20}\nread-only {'r' * 20}\n")
    node = cluster.add_node({"--api-keys": tmp_path / "keys"})
    wait_for("it to be ready", node.health)
    reader = cluster.client(api_key="r" * 20)
    assert reader.get_cluster().node == node.name
    for key in None, cluster.key:
        with pytest.raises(knn.UnauthenticatedError):
            cluster.client(api_key=key).get_cluster()
    for call in lambda: reader.remove_node("n1"), lambda: reader.move_shard("c", 0, from_node="n1", to_node="n2"):
        with pytest.raises(knn.PermissionDeniedError):
            call()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"--cluster-key": None}, "--cluster-key"),
        ({"--cluster-key": "short"}, "16"),
        ({"--cluster-tls-ca": "short"}, "--cluster-tls-"),
        ({"--log-copies": 0}, "--log-copies"),
    ],
)
def test_bad_settings_are_refused(start, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "short").write_text("0123456789\n")
    node = start(brokers=1, nodes=0).add_node(flags)
    assert node.process.wait(20) != 0
    assert message in node.log and "0123456789" not in node.log


def test_a_name_that_is_in_use_is_refused(start, random):
    cluster = start(brokers=1, nodes=1)
    client = cluster.client()
    twin = cluster.add_node({"--node": "n1"})
    wait_for("its complaint", lambda: any("n1" in line and "error" in line for line in twin.log.splitlines()), 20)
    assert [node.peer_address for node in client.get_cluster().nodes] == [cluster.nodes[0].peer]
    fill(client, "c", samples.vectors, random, shard_count=1)
