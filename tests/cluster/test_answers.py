"""A collection of three shards answers as one server does, to the last bit."""

import numpy as np
import pytest
import samples
from samples import fill

import knn

short = pytest.mark.short


def ask_everything(twins, queries, ids, weighting="inverse"):
    found = twins.search("c", queries, k=12)
    assert (found.counts == 12).all() and found.basis.exact
    radius, some = float(np.median(found.distances[:, 4])), knn.attribute("group") < 2
    twins.search("c", queries, k=10_000)
    twins.search("c", queries, filter=some & ~(knn.label() == "a"))
    twins.search("c", queries, radius=radius)
    twins.search("c", queries, radius=radius, k=3)
    twins.search("c", ids=ids[:30], k=4, filter=some)
    twins.classify("c", queries, k=4, include_neighbors=True)
    twins.classify("c", queries, k=9, balanced=True, weighting=weighting)
    twins.classify("c", queries, k=2, class_weights={"c": 3}, tie_break="smallest-label", filter=some)
    twins.classify("c", ids=ids[:30], radius=radius, balanced=True)
    twins.regress("c", queries, weighting=weighting, include_neighbors=True)
    twins.regress("c", ids=ids[:30], average="median", radius=radius)
    twins.search_stream("c", [queries, queries], k=3)
    twins.classify_stream("c", [queries])
    twins.regress_stream("c", [queries])


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        pytest.param(samples.table, {}, marks=short),
        pytest.param(samples.table, {"shard_count": 1}, marks=short),
        (samples.table, {"scaling": "robust", "metric": "manhattan", "index": "kd-tree", "replica_count": 1}),
        (samples.table, {"scaling": "min-max", "metric": {"minkowski": {"p": 3}}, "replica_count": 3}),
        (samples.table, {"metric": "hamming"}),
        (samples.places, {"metric": "haversine", "index": "ball-tree"}),
        (samples.flags, {"metric": "jaccard"}),
        pytest.param(samples.vectors, {}, marks=short),
        (samples.vectors, {"metric": "cosine"}),
        (samples.vectors, {"metric": "dot"}),
        (samples.vectors, {"metric": "mahalanobis"}),
        (samples.vectors, {"metric": "chebyshev", "scaling": "z-score", "index": "vp-tree"}),
        (samples.bits, {}),
        (samples.bits, {"metric": "jaccard"}),
        (samples.texts, {}),
        (samples.sparse, {"metric": "cosine"}),
        (samples.sparse, {"metric": "euclidean"}),
        pytest.param(samples.tokens, {}, marks=short),
    ],
    ids=lambda value: getattr(value, "__name__", None) or "-".join(map(str, value.values())),
)
def test_queries(twins, random, kind, settings):
    ids = fill(twins, "c", kind, random, **settings)
    weighting = "uniform" if settings.get("metric") == "dot" else "gaussian"
    ask_everything(twins, kind(random, 40), ids, weighting)
    twins.get_points("c", [*ids[::-7], "absent"])


@short
def test_one_query_in_plain_fields(twins, cluster, random, shared):
    fill(twins, "c", samples.table, random)
    for command in "search", "classify", "regress":
        words = [command, "c", "--query", "mass=3000,time=NA,tiny=0,size=m,coat=green", "--k", 7]
        assert cluster.knn(*words).stdout == cluster.knn(*words, "--server", shared[1]).stdout != ""


@pytest.mark.parametrize("shards", [1, 3])
def test_a_history_of_writes(twins, random, shards):
    ids = list(fill(twins, "c", samples.table, random, shard_count=shards))
    queries = samples.table(random, 20)
    for step in range(4):
        named = [*random.choice(ids, 20), f"new-{step}", ids[step], ids[step]]
        twins.upsert_points("c", samples.table(random, len(named)), ids=named, **samples.details(random, len(named)))
        ids += list(twins.upsert_points("c", samples.table(random, 30 + step), labels="d", request_id=f"r{step}").ids)
        twins.update_points("c", ids[:10], labels="e", weights=3, attributes={"note": "x"})
        twins.delete_points("c", [*ids[10:20], "absent"])
        twins.delete_points("c", filter=knn.column("mass") > 5600 - 100 * step)
        twins.wait_collection("c")
        ids = list(twins.list_points("c").ids)
        ask_everything(twins, queries, ids)
    assert twins.delete_points("c", all=True) == len(ids)
    twins.wait_collection("c")
    assert twins.classify("c", queries).abstained.all()
    twins.upsert_points("c", queries)


def test_pages(twins, random):
    fill(twins, "c", samples.vectors, random, 120)
    twins.upsert_points("c", samples.vectors(random, 4), ids=["Z", "a", "é", "~"])
    assert len(twins.iter_points("c", page_size=7)) == 18
    twins.iter_points("c", page_size=1, filter=knn.attribute("group") == 3)
    twins.iter_points("c", page_size=124)
    twins.iter_points("c", filter=knn.attribute("group") == 9)


@short
def test_a_repeated_write_is_stored_once_through_any_node(twins, random):
    fill(twins, "c", samples.vectors, random, 10)
    rows = samples.vectors(random, 20)
    assert len({tuple(twins.upsert_points("c", rows, request_id="r").ids) for _ in range(4)}) == 1
    twins.refuse("upsert_points", "c", rows + 1, request_id="r")
    assert [twins.delete_points("c", filter=knn.label() == "a", request_id="d") > 0 for _ in range(3)] == [True] * 3
    ids = list("abcdefghijklmnopqrst")
    for _ in range(2):
        assert twins.upsert_points("c", rows, ids=ids, insert_only=True, request_id="i").inserted_count == 20
    for _ in range(2):
        twins.update_points("c", ids, labels="z", request_id="u")
        twins.delete_points("c", ids[:5])
    twins.get_collection("c")


@short
def test_errors_name_the_same_rows_and_store_nothing(twins, random):
    ids, rows = fill(twins, "c", samples.places, random, 50, metric="haversine"), samples.places(random, 30)
    bad = rows.assign(lat=np.where(np.isin(np.arange(30), [17, 23]), 139.7, rows["lat"]))
    fresh = [f"p{i}" for i in range(30)]
    assert "17" in twins.refuse("upsert_points", "c", bad, ids=fresh)
    assert "17" in twins.refuse("upsert_points", "c", bad)
    assert "17" in twins.refuse("search", "c", bad)
    assert "21" in twins.refuse("upsert_points", "c", rows, weights=np.where(np.arange(30) == 21, -1, 1))
    assert ids[9] in twins.refuse("upsert_points", "c", rows, ids=[*fresh[:27], *ids[9:12]], insert_only=True)
    assert "row 2" in twins.refuse("update_points", "c", [*ids[:20], "gone", "lost", "absent"], labels="z")
    assert "row 2" in twins.refuse("classify", "c", ids=[*ids[:20], "gone", "lost", "absent"])
    twins.refuse("search", "c", rows, filter=knn.column("absent") > 1)
    twins.refuse("search", "c", rows, radius=-1)
    twins.refuse("search", "absent", rows)
    twins.refuse("create_collection", "c", rows)
    twins.refuse("create_collection", "d", np.eye(2), metric="dot", index="kd-tree", shard_count=3)
    twins.refuse("update_collection", "c", index="kd-tree", metric="dot")
    assert len(twins.list_points("c")) == 50
    twins.upsert_points("c", rows)


def test_settings_change_and_a_fit_freezes(twins, random):
    ids, queries = fill(twins, "c", samples.table, random), samples.table(random, 20)
    for change in (
        {"metric": "manhattan", "index": "kd-tree"},
        {"scaling": "max-abs", "column_weights": {"mass": 3}},
        {"default_k": 2, "default_weighting": "inverse-square"},
        {"freeze_fit": True},
        {"freeze_fit": False},
    ):
        twins.update_collection("c", **change)
        twins.upsert_points("c", samples.table(random, 50), labels="d")
        fitted = twins.wait_collection("c")
        twins.classify("c", queries, include_neighbors=True)
    ask_everything(twins, queries, ids)
    twins.create_collection("d", fitted.spec, fit=fitted.fit)
    twins.upsert_points("d", queries)
    twins.search("d", queries)


def test_aliases_and_lists(twins, random):
    fill(twins, "c", samples.vectors, random, 20)
    fill(twins, "d", samples.vectors, random, 30, shard_count=1)
    for name, count in ("c", 20), ("d", 30):
        twins.set_alias("live", name)
        assert twins.search("live", np.zeros(5), k=99).counts == [count]
        twins.list_collections()
    twins.refuse("set_alias", "c", "d")
    twins.delete_collection("d")
    twins.refuse("delete_alias", "live")
    twins.refuse("get_collection", "d")
    fill(twins, "d", samples.bits, random, 10)
    twins.list_collections()


@pytest.mark.parametrize("index", ["graph", "lsh"])
def test_an_approximate_index_reaches_its_recall(cluster, random, index):
    client, rows = cluster.client(), random.normal(size=(6000, 8)).astype("f")
    client.create_collection("c", rows, index=index, shard_count=3)
    client.upsert_points("c", rows)
    client.wait_collection("c")
    queries = random.normal(size=(300, 8)).astype("f")
    tenth = np.sort(np.linalg.norm(queries[:, None].astype(float) - rows, axis=2))[:, 9:10]
    assert (client.search("c", queries, k=10).distances <= tenth * (1 + 1e-12)).mean() > 0.93
    assert np.allclose(client.search("c", queries, k=10, recall=1).distances[:, 9:], tenth, 1e-12, 0)


def test_a_metric_that_restricts_the_rows_cannot_be_changed_to(cluster, random):
    client = cluster.client()
    fill(client, "c", samples.places, random, 20)
    with pytest.raises(knn.KnnError, match="cluster") as refusal:
        client.update_collection("c", metric="haversine")
    assert isinstance(refusal.value, knn.FailedPreconditionError | knn.InvalidArgumentError)


def test_the_comparison_notices_one_bit(twins):
    twins.create_collection("c", np.eye(2), shard_count=3)
    twins.single.upsert_points("c", np.float32([[1, 0]]), ids="a")
    twins.next_node().upsert_points("c", np.float32([[1 + 2**-23, 0]]), ids="a")
    with pytest.raises(AssertionError, match="search"):
        twins.search("c", [0, 0])
