"""Learning and backups on a collection of three shards, against one server."""

import io

import pytest
import samples
from samples import fill
from twins import plain

import knn


@pytest.mark.short
def test_evaluate_and_tune(twins, random):
    fill(twins, "c", samples.table, random)
    assert twins.evaluate("c", folds=4, seed=3).scores.accuracy > 0
    twins.evaluate("c", task="regress", leave_one_out=True, shared_fit=True)
    twins.evaluate("c", fold_attribute="group", projection="pca")
    assert len(twins.tune("c", ks=[1, 5], metrics=["euclidean", "manhattan"], folds=3).candidates) >= 4


@pytest.mark.parametrize("call", ["condense", "edit", "balance"])
def test_a_resampling_makes_the_same_collection(twins, random, call):
    fill(twins, "c", samples.table, random)
    getattr(twins, call)("c", "d")
    assert len(twins.list_points("d")) > 0
    twins.wait_collection("d")
    twins.classify("d", samples.table(random, 20), include_neighbors=True)
    twins.upsert_points("d", samples.table(random, 5))
    twins.refuse(call, "c", "d")


def test_the_token_of_a_resampling_names_the_new_shards(cluster, random):
    client = cluster.client()
    fill(client, "c", samples.vectors, random)
    maker = cluster.client(token=client.token)
    maker.condense("c", "d")
    assert maker.token.count("=") == client.token.count("=") + 3


def test_a_projection(twins, random):
    fill(twins, "c", samples.table, random)
    queries = samples.table(random, 20)
    for options in {"steps": {"method": "pca", "components": 2}}, {"steps": "lda"}, {"remove": True}:
        twins.fit_projection("c", **options)
        twins.search("c", queries)
        twins.upsert_points("c", samples.table(random, 10), labels="a")
        twins.wait_collection("c")
        twins.search("c", queries)


def test_the_other_learning_calls(twins, random):
    fill(twins, "c", samples.table, random)
    twins.diagnose("c")
    twins.map_boundary("c", columns=["mass", "tiny"], resolution=10)
    predicted, _ = twins.fill_labels("c", store_from=0.7)
    assert 0 < (twins.list_points("c").labels == None).sum() < len(predicted)  # noqa: E711


@pytest.mark.parametrize(
    ("kind", "shards", "frozen"),
    [
        pytest.param(samples.table, 3, False, marks=pytest.mark.short),
        (samples.table, 3, True),
        (samples.table, 1, False),
        (samples.tokens, 3, False),
    ],
)
def test_a_backup_of_either_restores_on_both(twins, random, tmp_path, kind, shards, frozen):
    ids, queries = fill(twins, "c", kind, random, shard_count=shards), kind(random, 20)
    twins.update_collection("c", freeze_fit=frozen)
    twins.delete_points("c", ids[-40:])
    twins.wait_collection("c")
    expected = plain([twins.list_points("c"), twins.search("c", queries)])
    for name, source in ("from-single", twins.single), ("from-cluster", twins.next_node()):
        assert source.backup_collection("c", tmp_path / name).point_count == 260
        twins.restore_collection(name, tmp_path / name)
        assert plain([twins.list_points(name), twins.search(name, queries)]) == expected
        assert twins.upsert_points(name, queries).ids.min() > ids.max()


def test_a_damaged_backup_leaves_nothing(cluster, random):
    client, whole = cluster.client(), io.BytesIO()
    fill(client, "c", samples.vectors, random, 5000)
    client.backup_collection("c", whole)
    with pytest.raises((knn.DataLossError, knn.InvalidArgumentError)):
        client.restore_collection("d", io.BytesIO(whole.getvalue()[:-100]))
    assert [collection.name for collection in client.list_collections()] == ["c"]
    assert client.restore_collection("d", io.BytesIO(whole.getvalue())).point_count == 5000
