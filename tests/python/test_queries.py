"""Answers, against brute force and scikit-learn."""

import asyncio

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from harness import sample
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import knn
from knn import attribute, column, label, schema


@pytest.mark.parametrize("form", ["{}", "猫{}", "{}\0", "{:x<100}"])
def test_search_is_brute_force_whatever_the_ids(client, store, random, form):
    points, queries = random.random((200, 4), np.float32), random.random((30, 4), np.float32)
    ids = np.array([form.format(row) for row in range(200)], object)
    store(points, settings={"metric": {"minkowski": {"p": 3}}, "index": "kd-tree"}, ids=ids)
    found, truth = client.search("c", queries, k=3), cdist(queries, points, "minkowski", p=3)
    assert found.ids.tolist() == ids[truth.argsort()[:, :3]].tolist()
    assert_allclose(found.distances, np.sort(truth)[:, :3])
    assert found.basis.exact


def test_sparse_vectors_bits_tokens_and_strings(client, random):
    bits = random.random((40, 21)) < 0.4
    cases = [
        (scipy.sparse.coo_array(bits.astype(float)), schema.sparse(), cdist(bits, bits, "cosine")),
        (bits, schema.bits(21), cdist(bits, bits, "hamming") * 21),
        ([np.flatnonzero(row) for row in bits], schema.tokens(), cdist(bits, bits, "jaccard")),
        (["".join("猫a"[int(bit)] for bit in row) for row in bits], schema.text(21), cdist(bits, bits, "hamming") * 21),
    ]
    for number, (features, spec, truth) in enumerate(cases):
        client.create_collection(f"c{number}", spec)
        client.upsert_points(f"c{number}", features)
        assert_allclose(client.search(f"c{number}", features, k=4).distances, np.sort(truth)[:, :4], atol=1e-12)


def test_a_radius_gives_ragged_rows(client, store):
    store([[0], [1], [5]], ids=list("abc"))
    found = client.search("c", [[0], [9], [5]], radius=1)
    assert found.ids.tolist() == [["a", "b"], ["", ""], ["c", ""]]
    assert_array_equal(found.distances, [[0, 1], [np.inf, np.inf], [0, np.inf]])
    assert found.to_frame().to_numpy().tolist() == [[0, 1, "a", 0], [0, 2, "b", 1], [2, 1, "c", 0]]
    assert client.search("c", ids="a", k=1).ids.tolist() == [["b"]]


def test_no_queries_have_no_answers(client, wine):
    for ask in client.search, client.classify, client.regress:
        assert len(ask("c", wine[2][:0]).to_frame()) == 0


def test_classify_is_a_scaled_pipeline(client, wine):
    X, y, queries = wine
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(7, weights="distance")).fit(X, y)
    shuffled = queries[queries.columns[::-1]].assign(extra="ignored")
    votes = client.classify("c", shuffled, k=7, weighting="inverse", include_neighbors=True)
    assert_array_equal(votes.labels, model.predict(queries))
    assert_allclose(votes.probabilities.toarray(), model.predict_proba(queries))
    assert_allclose(votes.to_frame()["probability"], model.predict_proba(queries).max(axis=1))
    assert_allclose(votes.neighbors.distances, model[1].kneighbors(model[0].transform(queries))[0])
    for one in queries.iloc[3], queries.iloc[3].to_dict(), queries.to_numpy()[3]:
        assert_array_equal(client.search("c", one, k=7).ids[0], votes.neighbors.ids[3])


def test_regress_with_two_targets(client, store, random):
    points, targets = random.random((60, 3), np.float32), random.random((60, 2))
    store(points[:50], settings={"target_names": ["a", "b"]}, targets=targets[:50])
    model = KNeighborsRegressor().fit(points[:50], targets[:50])
    nearest = targets[model.kneighbors(points[50:])[1]]
    frame = client.regress("c", points[50:]).to_frame()
    assert_allclose(frame[["a", "b"]], model.predict(points[50:]))
    assert_allclose(frame[["a_deviation", "b_deviation"]], nearest.std(axis=1))
    assert_allclose(client.regress("c", points[50:], average="median").values, np.median(nearest, axis=1))


def test_ties_weights_and_abstentions(client, store):
    store([[1], [2]], labels=["z", "a"], targets=[1, 2])
    votes = client.classify("c", [[0], [50]], k=2, radius=3)
    assert (list(votes.labels), list(votes.tied), list(votes.abstained)) == (["z", None], [True, False], [False, True])
    assert client.classify("c", [0], tie_break="smallest-label").labels[0] == "a"
    assert_allclose(client.classify("c", [0], class_weights={"a": 3}).probabilities.toarray(), [[0.75, 0.25]])
    assert_array_equal(client.regress("c", [[0], [50]], radius=3).values, [[1.5], [np.nan]])


def test_filters_select_as_pandas_does(client, store):
    X, y, _ = sample("penguins", "species")
    n, mass = pd.Series(range(len(X))), X["body_mass_g"]
    ids = store(X, labels=y, attributes={"n": n + 2**53}).ids
    for condition, truth in [
        ((column("island") == "Dream") & (label() != "Adelie"), (X["island"] == "Dream") & (y != "Adelie")),
        ((attribute("n") > np.int64(2**53 + 200)) | (attribute("n") <= 2**53), (n > 200) | (n == 0)),
        (column("body_mass_g").between(3000, 3500.5), mass.between(3000, 3500.5)),
        (~label().isin(["Gentoo", "Adelie"]) & (column("body_mass_g") < 3500), (y == "Chinstrap") & (mass < 3500)),
    ]:
        assert_array_equal(client.list_points("c", filter=condition).ids, ids[truth])
        assert set(client.search("c", X[:1], k=300, filter=condition).flat_ids) == set(ids[truth])
    with pytest.raises(TypeError, match="between"):
        assert 1 < attribute("n") < 3


def test_settings_change_and_an_alias_moves(client, store):
    store([[3, 4]])
    client.set_alias("live", "c")
    assert client.search("live", [0, 0]).distances == 5
    changed = client.update_collection("c", metric="manhattan", vector_weights=np.array([2, 1]), default_k=1)
    assert (changed.spec.default_k, client.search("live", [0, 0]).distances) == (1, 10)
    client.create_collection("d", schema.table(["x"]), scaling="none")
    client.upsert_points("d", {"x": 2})
    client.set_alias("live", "d")
    assert client.search("live", {"x": 0}).distances == 2
    client.delete_alias("live")
    with pytest.raises(knn.NotFoundError, match="live"):
        client.search("live", {"x": 0})


@pytest.mark.parametrize("index", ["lsh", "graph"])
def test_an_approximate_index_reaches_its_recall(client, store, random, index):
    points = (random.normal(size=(20_200, 6)) @ random.normal(size=(6, 48))).astype(np.float32)
    store(points[200:], settings={"index": {index: {"recall": 0.9}}})
    assert client.wait_collection("c").active_index.WhichOneof("kind") == index
    truth = np.sort(cdist(points[:200], points[200:]))[:, :10]
    assert (client.search("c", points[:200], k=10).distances <= truth[:, -1:] + 1e-9).mean() > 0.87
    assert_allclose(client.search("c", points[:200], k=10, recall=1).distances, truth)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k is 0; expected an integer from 1 to 10000"),
        ({"k": 2.5}, "k is 2.5"),
        ({"weighting": "distance"}, "expected one of uniform, inverse"),
        ({"weighting": {"uniform": {}, "inverse": {}}}, "only one"),
        ({"tie_break": "first"}, "expected one of nearest, smallest_label"),
        ({"neighbours": 3}, "'neighbours'"),
        ({"ids": "a"}, "either"),
        ({"filter": "x < 3"}, "does not describe a Filter"),
        ({"query": {"alcohl": 1}}, "alcohl"),
    ],
)
def test_bad_options_are_named(client, wine, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        client.classify("c", **{"query": wine[2], **options})


def test_streams_answer_as_calls_do_one_batch_at_a_time(client, store, random):
    points = random.random((300, 2), np.float32)
    store(points, labels=points[:, 0] > 0.5, targets=points[:, 1])
    for name in "search", "classify", "regress":
        batches = iter([points[:1], points])
        answers = getattr(client, f"{name}_stream")("c", batches, k=300)
        assert len(next(answers)) == batches.__length_hint__() == 1
        [second] = answers
        pd.testing.assert_frame_equal(second.to_frame(), getattr(client, name)("c", points, k=300).to_frame())
    with pytest.raises(knn.InvalidArgumentError, match="radius"):
        list(client.search_stream("c", [points], radius=-1))


def test_asyncio_answers_as_blocking_does(client, random):
    points = random.random((20_000, 3), np.float32)

    async def batches():
        yield points[:5]

    async def use():
        async with knn.AsyncClient() as other:
            await other.create_collection("c", points)
            await asyncio.gather(*(other.upsert_points("c", part) for part in np.split(points, 4)))
            streamed = [found async for found in other.search_stream("c", batches())]
            # The blocking client also works under a running loop, as in a notebook.
            return await other.search("c", points), streamed[0], client.search("c", points)

    whole, streamed, expected = asyncio.run(use())
    assert_array_equal(whole.ids, expected.ids)
    assert_array_equal(streamed.ids, expected.ids[:5])
    assert not whole.distances[:, 0].any()
