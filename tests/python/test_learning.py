import asyncio

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import knn


def test_scores_are_scikit_learns(client, wine):
    X, y, _ = wine
    expected = cross_val_score(make_pipeline(StandardScaler(), KNeighborsClassifier(3)), X, y, cv=LeaveOneOut()).mean()
    validation = {"leave_one_out": True, "tie_break": "smallest-label"}
    found = client.evaluate("c", validation=validation, settings={"k": 3, "scaling": "z-score"}, progress=True)
    assert found.scores.accuracy == pytest.approx(expected)
    grid = {"ks": [3], "weightings": ["uniform"], "metrics": ["euclidean"], "scalings": ["none", "z-score"]}
    tuning = asyncio.run(knn.AsyncClient().tune("c", validation=validation, score="accuracy", **grid))
    assert (len(tuning.candidates), tuning.candidates[0].scores) == (2, found.scores)


def test_a_projection_is_learned_and_can_be_given_to_another_collection(client, wine):
    X, _, _ = wine
    client.update_collection("c", scaling="z-score")
    report = client.fit_projection("c", [{"method": "pca", "components": 2}])
    assert_allclose(
        report.variance_shares, PCA(2).fit(StandardScaler().fit_transform(X)).explained_variance_ratio_, 1e-5
    )
    source = client.get_collection("c")
    assert client.create_collection("d", source.spec, fit=source.fit).fit.projection == report.projection
    assert len(client.map_boundary("c", ks=[1], resolution=4).panels[0].classes) == 16
    client.fit_projection("c", remove=True)
    assert not client.get_collection("c").fit.HasField("projection")


def test_resampling_and_filling(client, store):
    store(np.array([[0.0], [1], [2], [3], [10], [11]]), labels=["a", "a", "a", "a", "b", "b"])
    assert [one.after for one in client.condense("c", "small").classes] == [1, 1]
    assert [one.after for one in client.balance("c", "even", k=1).classes] == [4, 4]
    assert '"b"' in client.edit("c", "clean").warnings[0]
    with pytest.raises(knn.FailedPreconditionError, match='class "b"'):
        client.balance("c", "other")
    assert client.diagnose("c").smallest_class.label == "b"
    client.upsert_points("c", np.array([[0.5], [10.5]]))
    found, counts = client.fill_labels("c", k=3, store_from=0.9)
    assert (found.labels, counts.stored_count) == (["a", "b"], 1)
