"""The learning tools, beside scikit-learn and imbalanced-learn. A peer too ends with an index of what it made."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from feature_sets import Sample
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import EditedNearestNeighbours, RandomUnderSampler
from interfaces import Job
from point_jobs import TENTH, command
from readings import AS_IT_IS, FILLED, result
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest, chi2, mutual_info_classif
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NeighborhoodComponentsAnalysis
from sklearn.preprocessing import StandardScaler

import knn
import knn.sklearn
from knn import v1
from knn.v1 import limits


def tools(client: knn.Client, data: Sample) -> Iterator[Job]:
    rows, classes = data.features.to_numpy(), data.labels.astype(np.int64)

    def model(*steps: Any) -> Any:
        return make_pipeline(*steps, KNeighborsClassifier(n_jobs=-1))

    def fitting(*steps: Any) -> Any:
        return lambda: model(*steps).fit(rows, classes)

    def tool(line: str, call: Any, kind: Any, **rest: Any) -> Job:
        verb, *flags = line.split()
        return Job(line.replace(" new", ""), call, result(kind), command(verb, "c", *flags, "--json"), **rest)

    scale = StandardScaler()
    evaluate = partial(client.evaluate, "c")
    yield tool("evaluate", evaluate, v1.Evaluation, peer=lambda: cross_val_predict(model(scale), rows, classes))
    regressor = make_pipeline(scale, KNeighborsRegressor(n_jobs=-1))
    peer = partial(cross_val_predict, regressor, rows, data.targets)
    yield tool("evaluate --task regress", partial(evaluate, task="regress"), v1.Evaluation, peer=peer)
    each = partial(evaluate, leave_one_out=True, shared_fit=True)
    yield tool(
        "evaluate --leave-one-out --shared-fit", each, v1.Evaluation, peer=lambda: fitting(scale)()[-1].predict(None)
    )
    # The default grid's largest k is the root of the number of points.
    yield tool("tune", partial(client.tune, "c"), v1.Tuning, growth=1.5)
    yield tool("diagnose", partial(client.diagnose, "c"), v1.Diagnosis)

    copy = partial(tool, kind=v1.Resampling, undo=lambda: client.delete_collection("new"))
    balance = partial(client.balance, "c", "new")
    yield copy("condense new", partial(client.condense, "c", "new"))
    wilson = EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode", n_jobs=-1)
    yield copy("edit new", partial(client.edit, "c", "new"), peer=fitting(scale, wilson))
    yield copy("balance new", balance, peer=fitting(scale, SMOTE()))
    cut = partial(balance, method="undersample")
    yield copy("balance new --method undersample", cut, peer=fitting(scale, RandomUnderSampler()))

    for method, fit in {
        "mutual-information": fitting(scale, SelectKBest(mutual_info_classif, k=4)),
        "chi-squared": fitting(SelectKBest(chi2, k=4), scale),
        "pca": fitting(scale, PCA(4)),
        "lda": fitting(scale, LinearDiscriminantAnalysis()),
        # On more points ours learns from a sample, and the peer would need a matrix of all pairs.
        "nca": fitting(scale, NeighborhoodComponentsAnalysis(4)) if data.size <= limits.NCA_POINTS else None,
    }.items():
        project = partial(client.fit_projection, "c", {"method": method, "components": 4})
        undo = partial(client.fit_projection, "c", remove=True)
        yield tool(f"project {method}=4", project, v1.ProjectionReport, peer=fit, undo=undo)

    def boundary() -> None:
        plane = make_pipeline(scale, PCA(2)).fit_transform(rows)
        grid = np.stack(np.meshgrid(*np.linspace(plane.min(axis=0), plane.max(axis=0), 200).T), -1).reshape(-1, 2)
        for k in 1, 5, 15:
            KNeighborsClassifier(k, n_jobs=-1).fit(plane, classes).predict(grid)

    plot = command("plot", "c", data.folder / "plot.svg", "--json")
    yield Job("plot", partial(client.map_boundary, "c"), result(v1.BoundaryMap), plot, peer=boundary)

    def predictions(estimator: Any) -> list[int]:
        return list(estimator.fit(rows, classes).predict(data.queries.to_numpy()))

    ours = partial(knn.sklearn.KNeighborsClassifier, server=client._calls._transport.connection.addresses[0])
    theirs = partial(predictions, KNeighborsClassifier(n_jobs=-1))
    yield Job("estimator: fit, predict", lambda: predictions(ours()), AS_IT_IS, list, theirs, theirs, is_replayed=False)

    known = data.groups > 0
    yield Job(
        "fill a tenth",
        partial(client.fill_labels, "c"),
        FILLED,
        command("fill", "c"),
        peer=lambda: model(scale).fit(rows[known], classes[known]).predict_proba(rows[TENTH]),
        prepare=lambda: (client.update_points("c", data.ids[TENTH], remove_label=True), client.wait_collection("c")),
    )
