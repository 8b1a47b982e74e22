"""knn on a cluster."""

import json

import pytest
from harness import ROOT
from rig import wait_for

TRAIN, TEST = ROOT / "data/penguins/train.csv", ROOT / "data/penguins/test.csv"


@pytest.mark.short
def test_an_import_into_three_shards_predicts_as_on_one_server(twins, cluster, shared, tmp_path):
    single, token = ["--server", shared[1]], ["--token-file", tmp_path / "token"]
    words = ["import", "birds", TRAIN, "--label", "species", "--shards", 3, "--replicas", 1]
    cluster.knn(*words, *single, *token)
    assert not (tmp_path / "token").exists()
    cluster.knn(*words, *token)
    assert "=" in (tmp_path / "token").read_text()
    for node, words in zip(
        cluster.nodes,
        [["classify", "birds", TEST, "--probabilities", "--neighbors"], ["export", "birds"], ["evaluate", "birds"]],
        strict=True,
    ):
        assert cluster.knn(*words, *token, nodes=[node]).stdout == cluster.knn(*words, *single).stdout != ""
    described = [line.split() for line in cluster.knn("describe", "birds").stdout.splitlines()]
    assert ["shards", "3"] in described and ["replicas", "1"] in described
    refusal = cluster.knn("import", "birds", TRAIN, "--shards", 2, check=False)
    assert "--shards 2 contradicts the collection, which has 3" in refusal.stderr


def test_the_token_file_is_sent_and_no_other_file_is_replaced(cluster, tmp_path):
    token = ["--token-file", tmp_path / "token"]
    cluster.knn("import", "birds", TRAIN, "--label", "species", *token)
    # A write that has not happened cannot be waited for.
    keys = [entry.partition("=")[0] for entry in (tmp_path / "token").read_text().split(",")]
    (tmp_path / "token").write_text(",".join(f"{key}=1000000" for key in keys))
    assert cluster.knn("search", "birds", TEST, "--timeout", 1, *token, check=False).returncode == 1
    (tmp_path / "token").write_text("a,b\n1,2\n")
    assert "does not hold a write token" in cluster.knn("drop", "birds", *token, check=False).stderr
    assert (tmp_path / "token").read_text() == "a,b\n1,2\n"


def test_cluster_shows_moves_and_removes(start):
    cluster = start(brokers=1)

    def replicas():
        listed = json.loads(cluster.knn("cluster", "--json").stdout)["replicas"]
        return [(one["shard"], one["node"], one["state"], one["point_count"], one["lag"]) for one in listed]

    cluster.knn("import", "list", TRAIN, "--label", "species", "--replicas", 2)
    first, second = cluster.holders("list")[0]
    (third,) = {"n1", "n2", "n3"} - {first, second}
    wait_for("both replicas", lambda: replicas() == [(0, node, "ready", 258, 0) for node in (first, second)])
    cluster.node(first).kill()
    wait_for("it to be missed", lambda: replicas()[0][:3] == (0, first, "down"))
    rows = [line.split() for line in cluster.knn("cluster", "--collection", "list").stdout.splitlines()]
    assert [first, "down", cluster.node(first).peer] in rows and ["list", "0", first, "down", "-", "-", "-"] in rows
    assert ["list", "0", second, "ready", "258"] in [row[:5] for row in rows]

    assert "whole number" in cluster.knn("cluster", "move", "list", "x", "--from", 1, "--to", 2, check=False).stderr
    cluster.knn("cluster", "move", "list", 0, "--from", first, "--to", third, "--timeout", 60)
    cluster.knn("cluster", "remove", first)
    wait_for("the move", lambda: replicas() == [(0, node, "ready", 258, 0) for node in sorted([second, third])])
    assert first not in cluster.knn("cluster").stdout


def test_a_single_server_says_that_it_is_no_cluster(cluster, shared):
    refusal = cluster.knn("cluster", "--server", shared[1], check=False)
    assert refusal.returncode == 1 and "--cluster" in refusal.stderr
