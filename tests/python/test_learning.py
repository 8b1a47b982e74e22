"""The calls that measure and improve a collection, against scikit-learn and brute force."""

import asyncio

import numpy as np
import pytest
from harness import sample
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.metrics import precision_score
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import knn


def test_evaluate_is_cross_validation(client, wine, capsys):
    X, y, _ = wine
    model = make_pipeline(MinMaxScaler(), PCA(2), KNeighborsClassifier(3, weights="distance"))
    predicted = cross_val_predict(model, X, y, cv=LeaveOneOut())
    settings = {"k": 3, "weighting": "inverse", "scaling": "min-max", "projection": {"method": "pca", "components": 2}}
    result = client.evaluate("c", leave_one_out=True, progress=True, **settings)
    assert result.scores.accuracy == pytest.approx((predicted == y).mean())
    assert_allclose(knn.to_frame(result.classes)["precision"], precision_score(y, predicted, average=None))
    assert "100/100" in capsys.readouterr().err
    assert len(asyncio.run(knn.AsyncClient().evaluate("c", folds=3, leave_one_out=False)).folds) == 3
    with pytest.raises(ValueError, match="only one"):
        client.evaluate("c", folds=3, leave_one_out=True)
    with pytest.raises(knn.NotFoundError, match="absent"):
        client.evaluate("absent")


def test_tune_scores_each_candidate_and_its_rows_are_arguments(client, store):
    X, y, _ = sample("wine", "cultivar")
    folds = np.arange(len(X)) % 4
    store(X, labels=y, attributes={"fold": folds})
    grid = {"ks": range(1, 4), "weightings": "inverse", "metrics": ["manhattan", {"minkowski": {"p": 3}}]}
    table = knn.to_frame(client.tune("c", fold_attribute="fold", scalings=np.array(["z-score"]), **grid).candidates)
    assert len(table) == 6
    for row in table.itertuples():
        voter = KNeighborsClassifier(row.k, weights="distance", p=1 if row.metric == "manhattan" else 3)
        predicted = cross_val_predict(make_pipeline(StandardScaler(), voter), X, y, cv=PredefinedSplit(folds))
        again = client.evaluate(
            "c", fold_attribute="fold", k=row.k, weighting=row.weighting, metric=row.metric, scaling=row.scaling
        )
        assert row.accuracy == again.scores.accuracy == pytest.approx((predicted == y).mean())


def test_condense_edit_and_balance(client, wine):
    X, y, _ = wine
    client.condense("c", "few", seed=1)
    assert client.get_collection("few").point_count < len(X) / 3
    assert_array_equal(client.classify("few", X, k=1).labels, y)

    client.edit("c", "clean", k=3)
    survives = KNeighborsClassifier(3).fit(StandardScaler().fit_transform(X), y).predict(None) == y
    assert_array_equal(client.list_points("clean").ids.astype(int), np.flatnonzero(survives))

    sizes = knn.to_frame(client.balance("c", "even", method="undersample", class_size=20).classes)
    assert dict(zip(sizes["label"], sizes["before"], strict=True)) == y.value_counts().to_dict()
    assert client.list_points("even").to_frame()["label"].value_counts().tolist() == [20] * 3


def test_a_class_that_is_too_small_is_named(client, store):
    store([[0], [1], [2], [3], [10], [11]], labels=list("aaaabb"))
    assert [one.after for one in client.balance("c", "even", k=1).classes] == [4, 4]
    assert '"b"' in client.edit("c", "clean").warnings[0]
    with pytest.raises(knn.FailedPreconditionError, match='class "b"'):
        client.balance("c", "other")


def test_a_projection_is_fitted_copied_and_removed(client, wine):
    X, _, queries = wine
    plain = client.search("c", queries).distances
    model = make_pipeline(StandardScaler(), PCA(3)).fit(X)
    report = client.fit_projection("c", [{"method": "pca", "components": 3}])
    assert_allclose(report.variance_shares, model[1].explained_variance_ratio_)
    source = client.get_collection("c")
    client.create_collection("half", source.spec, fit=source.fit)
    client.upsert_points("half", X[:60])
    truth = cdist(model.transform(queries), model.transform(X[:60]))
    assert_allclose(client.search("half", queries).distances, np.sort(truth)[:, :5])
    assert client.fit_projection("c", "lda").component_count == 2
    client.fit_projection("c", remove=True)
    assert_allclose(client.search("c", queries).distances, plain)


def test_diagnose_finds_the_column_that_drowns_the_rest(client, wine):
    client.update_collection("c", scaling="none")
    first, variances = knn.to_frame(client.diagnose("c").features).iloc[0], wine[0].var()
    assert (first["name"], first["share"]) == ("proline", pytest.approx(variances.max() / variances.sum(), 0.01))


def test_fill_labels(client, store):
    X, y, _ = sample("wine", "cultivar")
    ids = store(X, labels=y.where(y.index < 80)).ids
    scaled = StandardScaler().fit_transform(X)
    model = KNeighborsClassifier(7, weights="distance").fit(scaled[:80], y[:80])
    predictions, counts = client.fill_labels("c", k=7, weighting="inverse", store_from=0.9)
    confidences = model.predict_proba(scaled[80:]).max(axis=1)
    assert_array_equal(predictions.loc[ids[80:], "label"], model.predict(scaled[80:]))
    assert_allclose(predictions["confidence"], confidences)
    assert counts.stored_count == (confidences >= 0.9).sum() == client.get_collection("c").labeled_count - 80


def test_map_boundary(client, store):
    store([[0, 0], [1, 1]], labels=["low", "high"])
    boundary = client.map_boundary("c", columns=["x0", "x1"], ks=[1], resolution=10)
    grid = np.array(boundary.labels)[boundary.panels[0].classes].reshape(10, 10)
    assert (grid[0, 0], grid[-1, -1]) == ("low", "high")
