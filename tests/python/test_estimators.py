"""The estimators, against scikit-learn's checks and against its own estimators."""

import copy
import gc
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
import sklearn.neighbors
from agreement import compare
from harness import ROOT, sample, serve
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import knn
from knn.sklearn import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors


def names(client):
    gc.collect()
    return [collection.name for collection in client.list_collections()]


@pytest.mark.parametrize("kind", [KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors])
def test_check_estimator(client, kind):
    results = check_estimator(kind(), on_skip=None)
    passed = {result["check_name"] for result in results if result["status"] == "passed"}
    assert {"check_estimators_pickle", "check_estimator_cloneable", "check_fit_idempotent"} <= passed
    # scikit-learn skips this one unless SciPy's array API mode is on.
    assert {result["check_name"] for result in results} - passed <= {"check_array_api_input"}
    del results
    assert names(client) == []


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(("name", "target"), [("wine", "cultivar"), ("wine", "proline"), ("penguins", "species")])
def test_predictions_are_scikit_learns(name, target, weights):
    queries, tied, differing = compare(ROOT / "data" / name, target, weights)
    assert differing == 0 and tied < queries / 10


COVARIANCE = np.array([[2, 0.3], [0.3, 0.5]])


@pytest.mark.parametrize(
    "settings",
    [
        {"p": 1},
        {"p": 3},
        {"p": np.inf},
        *({"metric": name} for name in ("cityblock", "cosine", "haversine", "hamming", "jaccard")),
        {"metric": "mahalanobis", "metric_params": {"V": COVARIANCE}, "algorithm": "ball_tree"},
        {"metric": "mahalanobis", "metric_params": {"VI": COVARIANCE}, "algorithm": "brute"},
    ],
)
def test_distances_are_scikit_learns(random, settings):
    is_discrete = settings.get("metric") in ("hamming", "jaccard")
    X = random.random((80, 12)) < 0.5 if is_discrete else random.uniform(-1.5, 1.5, (80, 2))
    ours, theirs = (kind(**settings).fit(X[:60]) for kind in (NearestNeighbors, sklearn.neighbors.NearestNeighbors))
    for queries in X[60:], None:
        assert_allclose(ours.kneighbors(queries)[0], theirs.kneighbors(queries)[0], atol=1e-12)
        mine, other = (model.radius_neighbors_graph(queries, 0.47, "distance").toarray() for model in (ours, theirs))
        assert_allclose(mine, other, atol=1e-12)


def test_graphs_and_ragged_answers_are_scikit_learns(random):
    X = random.random((50, 3))
    ours, theirs = NearestNeighbors(radius=0.2).fit(X), sklearn.neighbors.NearestNeighbors(radius=0.2).fit(X)
    assert_array_equal(ours.kneighbors_graph().toarray(), theirs.kneighbors_graph().toarray())
    for mine, other in zip(ours.radius_neighbors(), theirs.radius_neighbors(sort_results=True), strict=True):
        assert list(map(len, mine)) == list(map(len, other))
        assert_allclose(np.concatenate(mine), np.concatenate(other))
    with pytest.raises(ValueError, match="n_neighbors = 50, n_samples_fit = 50"):
        ours.kneighbors(n_neighbors=50)
    with pytest.raises(ValueError, match="over 10000 rows in range"):
        NearestNeighbors().fit(np.zeros((10_001, 1))).radius_neighbors([[0]])


def test_float64_is_kept_and_nothing_is_scaled():
    model = NearestNeighbors(n_neighbors=2).fit([[1700000050, 0], [1700000001, 0]])
    assert_array_equal(model.kneighbors([[1700000002, 0]]), [[[1, 48]], [[1, 0]]])


def test_a_wide_sparse_matrix_stays_sparse_and_says_if_it_is_rounded(random):
    X = scipy.sparse.random(60, 5000, 0.05, "csr", random_state=random)
    with pytest.warns(DataConversionWarning, match="float32"):
        ours = NearestNeighbors(metric="cosine").fit(X)
    theirs = sklearn.neighbors.NearestNeighbors(metric="cosine").fit(X)
    assert_allclose(ours.kneighbors()[0], theirs.kneighbors()[0], rtol=1e-6)


def test_a_tie_goes_to_the_first_class_even_a_late_one():
    model = KNeighborsClassifier(2).fit([[1], [50]], [10, 11]).partial_fit([[2]], [9])
    assert (model.classes_.tolist(), model.predict([[0]]).tolist()) == ([9, 10, 11], [9])
    assert_array_equal(model.predict_proba([[0]]), [[0.5, 0.5, 0]])


def test_partial_fit_adds_up_to_fit(random):
    X, y = random.random((90, 3)), random.random((90, 2))
    model = KNeighborsRegressor()
    for rows in np.split(np.arange(90), 3):
        model.partial_fit(X[rows], y[rows])
        with pytest.raises(knn.InvalidArgumentError, match="targets"):
            model.partial_fit(X, y[:, 0])
    theirs = sklearn.neighbors.KNeighborsRegressor().fit(X, y)
    assert_allclose(model.predict(X), theirs.predict(X))
    assert_array_equal(model.kneighbors(X)[1], theirs.kneighbors(X)[1])


def test_a_parallel_grid_search_scores_as_scikit_learns_and_cleans_up(client):
    X, y, _ = sample("wine", "cultivar")
    grid = {"kneighborsclassifier__n_neighbors": [1, 4], "kneighborsclassifier__p": [1, 2]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), kind()), grid, cv=3, n_jobs=jobs).fit(X, y)
        for kind, jobs in [(KNeighborsClassifier, 2), (sklearn.neighbors.KNeighborsClassifier, 1)]
    )
    assert_array_equal(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert len(names(client)) == 1
    del ours
    assert names(client) == []


def test_a_pickle_carries_its_points_to_another_server(client, tmp_path):
    X = np.array([[0.0], [1.0]])
    model = KNeighborsClassifier(1).fit(X, ["a", "b"])
    X[:] = 9
    twin, saved = copy.deepcopy(model).partial_fit([[2]], ["c"]), pickle.dumps(model)
    assert (model.predict([[2]]), twin.predict([[2]])) == ("b", "c")
    model.close()
    del twin
    assert names(client) == []
    with serve(tmp_path) as other:
        moved = pickle.loads(saved).set_params(server=other)
        assert list(moved.predict([[0], [2]])) == ["a", "b"]
        assert names(client) == []
        moved.close()


def test_collections_end_with_the_program(client):
    program = "import knn.sklearn; model = knn.sklearn.NearestNeighbors().fit([[0]]); print(model.n_samples_fit_)"
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr, names(client)) == ("1\n", "", [])


def test_a_named_collection_lasts_and_its_pickle_is_small(client, random):
    X = random.random((5000, 4))
    model = KNeighborsClassifier(1, collection="kept").fit(X[:-1], ["a"] * 4999).partial_fit(X[-1:], ["b"])
    saved = pickle.dumps(model)
    del model
    assert len(saved) < 2000 and len(names(client)) == 1
    assert pickle.loads(saved).predict(X[-1:]) == client.classify("kept", X[-1], k=1).labels == "b"

    KNeighborsClassifier(collection="kept").fit(X[:9], ["c"] * 9)
    assert len(names(client)) == 1 and client.get_collection("kept").point_count == 9
    with pytest.raises(knn.NotFoundError):
        pickle.loads(saved).predict(X[:1])


def test_an_older_pickle_does_not_name_rows_that_it_lacks(client):
    model = NearestNeighbors(n_neighbors=1, collection="kept").fit([[0], [1]])
    saved = pickle.dumps(model)
    model.partial_fit([[100]])
    with pytest.raises(ValueError, match="another copy"):
        pickle.loads(saved).kneighbors_graph([[99]])


def test_a_failed_fit_destroys_nothing_and_leaves_nothing(client, store):
    store(np.eye(2))
    NearestNeighbors(collection="kept").fit([[1]])
    before = names(client)
    for model, message in (
        (NearestNeighbors(collection="c"), "no estimator"),
        (NearestNeighbors(collection="kept"), "1e"),
    ):
        with pytest.raises(ValueError, match=message):
            model.fit([[1e200]])
        with pytest.raises(NotFittedError):
            model.kneighbors([[0]])
    assert names(client) == before
