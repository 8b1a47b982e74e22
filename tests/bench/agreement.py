"""The learning commands against scikit-learn and imbalanced-learn, on the same rows and the same folds."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import labeled_sets
import numpy as np
from command_line import Server, serve
from imblearn.under_sampling import EditedNearestNeighbours
from labeled_sets import SAME_FOLDS, LabeledSet, result
from report import print_row
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest, chi2, mutual_info_classif
from sklearn.model_selection import LeaveOneOut, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

# The label of each set, which is its last column.
SETS = {"wine": "cultivar", "wdbc": "diagnosis"}
SCALERS = {"z-score": StandardScaler, "min-max": MinMaxScaler, "robust": RobustScaler}
WEIGHTS = {"uniform": "uniform", "inverse": "distance"}
ROUNDING = 1e-9
# For methods that are not the same arithmetic: the accuracy that may be lost, on average over the sizes tried.
AS_GOOD = 0.01

# What was compared, what was found, and whether that passes.
Checks = Iterator[tuple[str, str, bool]]


def same(what: str, ours: Any, theirs: Any) -> tuple[str, str, bool]:
    gap = np.max(np.abs(np.subtract(ours, theirs)) / np.maximum(np.abs(theirs), 1))
    return what, f"{np.size(theirs)} value(s), within {gap:.0e}", bool(gap <= ROUNDING)


def label_scores(data: LabeledSet, found: Any, predicted: Any) -> tuple[list[float], list[float]]:
    matrix = np.zeros((len(found["classes"]),) * 2)
    for cell in found["confusion"]:
        matrix[cell["actual"], cell["predicted"]] = cell["count"]
    ours = [found["scores"][name] for name in ("accuracy", "balanced_accuracy", "macro_f1")]
    ours += [one[name] for name in ("precision", "recall", "f1", "support") for one in found["classes"]]
    pair = (data.answers, predicted)
    theirs = [
        metrics.accuracy_score(*pair),
        metrics.balanced_accuracy_score(*pair),
        metrics.f1_score(*pair, average="macro"),
    ]
    theirs += list(np.concatenate(metrics.precision_recall_fscore_support(*pair)))
    return [*ours, *matrix.flat], [*theirs, *metrics.confusion_matrix(*pair).flat]


def classification(data: LabeledSet, server: Server) -> Checks:
    ours, theirs, tuned, searched = [], [], [], []
    grid = result(server, "tune", "c", *SAME_FOLDS, "--k", "1,4,9")["candidates"]
    for k, weights, metric, scale in product([1, 4, 9], WEIGHTS, ["euclidean", "manhattan"], SCALERS):
        model = make_pipeline(SCALERS[scale](), KNeighborsClassifier(k, weights=WEIGHTS[weights], metric=metric))
        predicted = cross_val_predict(model, data.features, data.answers, cv=data.split)
        flags = ("--k", str(k), "--weights", weights, "--metric", metric, "--scale", scale)
        found = result(server, "evaluate", "c", *SAME_FOLDS, *flags)
        own, other = label_scores(data, found, predicted)
        ours += own + [fold["accuracy"] for fold in found["folds"]]
        theirs += other + list(cross_val_score(model, data.features, data.answers, cv=data.split))
        tuned += [one["score"] for one in grid if one["settings"] == found["settings"]]
        searched.append(other[0])
    yield same("evaluate: scores, classes, matrix and folds", ours, theirs)
    yield same("tune: scores", tuned, searched)

    model = make_pipeline(StandardScaler(), KNeighborsClassifier())
    found = result(server, "evaluate", "c", "--leave-one-out", "--tie-break", "smallest-label")
    predicted = cross_val_predict(model, data.features, data.answers, cv=LeaveOneOut())
    yield same("evaluate: leaving one out", *label_scores(data, found, predicted))


def regression(data: LabeledSet, server: Server) -> Checks:
    """The first column serves as a target."""
    data = replace(data, answer=data.header[0], regresses=True)
    data.upload(server, "r", "--ignore", data.header[-1])
    features, targets = data.features[:, 1:], data.features[:, 0]
    ours, theirs = [], []
    for k, weights in product([1, 4, 9], WEIGHTS):
        model = make_pipeline(StandardScaler(), KNeighborsRegressor(k, weights=WEIGHTS[weights]))
        pair = (targets, cross_val_predict(model, features, targets, cv=data.split))
        scores = result(server, "evaluate", "r", *SAME_FOLDS, "--k", str(k), "--weights", weights)["scores"]
        ours += [scores["rmse"], scores["mae"], scores["r2"]]
        theirs += [metrics.root_mean_squared_error(*pair), metrics.mean_absolute_error(*pair), metrics.r2_score(*pair)]
    yield same(f"evaluate: RMSE, MAE and R2 of {data.answer}", ours, theirs)


def editing(data: LabeledSet, server: Server) -> Checks:
    for k in (3, 4, 7):
        peer = EditedNearestNeighbours(sampling_strategy="all", n_neighbors=k, kind_sel="mode")
        classes = np.unique(data.answers, return_inverse=True)[1]  # Its majority rule takes only numbers.
        peer.fit_resample(StandardScaler().fit_transform(data.features), classes)
        server.knn("edit", "c", f"edited-{k}", "--k", str(k))
        server.knn("export", f"edited-{k}")
        kept = [int(json.loads(line)["id"]) for line in server.output.read_text().splitlines()[1:]]
        yield f"edit: k = {k}", f"drops {len(data.answers) - len(kept)} points", kept == sorted(peer.sample_indices_)


def held_out(data: LabeledSet, server: Server, step: str, *transforms: Any) -> tuple[float, float]:
    found = result(server, "evaluate", "c", *SAME_FOLDS, "--project", step)
    predicted = cross_val_predict(
        make_pipeline(*transforms, KNeighborsClassifier()), data.features, data.answers, cv=data.split
    )
    return found["scores"]["accuracy"], metrics.accuracy_score(data.answers, predicted)


def projections(data: LabeledSet, server: Server) -> Checks:
    scaled = StandardScaler().fit_transform(data.features)
    for step, peer in (("pca=5", PCA(5)), ("pca", PCA(0.95)), ("lda", LinearDiscriminantAnalysis())):
        found = result(server, "project", "c", step)
        matrix = np.reshape(found["projection"]["coefficients"], (scaled.shape[1], -1))
        ours, theirs = (scaled - found["projection"]["means"]) @ matrix, peer.fit_transform(scaled, data.answers)
        ours *= np.sum(ours * theirs, axis=0) / np.sum(ours * ours, axis=0)
        yield same(f"{step}: components, up to sign and scale", ours, theirs)
        yield same(f"{step}: shares of the variance", found["variance_shares"], peer.explained_variance_ratio_)
        yield same(f"{step}: accuracy in folds", *held_out(data, server, step, StandardScaler(), peer))
    scores = result(server, "project", "c", "chi-squared=5")["input_scores"]
    yield same("chi-squared: scores", scores, chi2(data.features, data.answers)[0])
    yield same(
        "chi-squared: accuracy in folds",
        *held_out(data, server, "chi-squared=5", SelectKBest(chi2, k=5), StandardScaler()),
    )
    server.knn("project", "c", "--remove")

    information = partial(mutual_info_classif, random_state=0)
    peers = {
        "mutual-information": {size: SelectKBest(information, k=size) for size in (2, 3, 5, 8, 10)},
        "nca": {size: NeighborhoodComponentsAnalysis(size, random_state=0) for size in (2, 3, 5, 8, scaled.shape[1])},
    }
    for method, sizes in peers.items():
        pairs = [held_out(data, server, f"{method}={size}", StandardScaler(), peer) for size, peer in sizes.items()]
        own, other = np.mean(pairs, axis=0)
        yield (
            f"{method}: held-out accuracy over {len(sizes)} sizes",
            f"{own:.4f} against {other:.4f}",
            own >= other - AS_GOOD,
        )


def run(folder: Path, build: Path, threads: int, scratch: Path) -> bool:
    """Prints the table for the sets that the folder has, and returns whether everything agreed."""
    print("\nThe learning commands against scikit-learn and imbalanced-learn\n")
    print_row(["Data", "Compared", "Found", "Agrees"], is_header=True)
    verdicts = []
    for name, label in SETS.items():
        if not (folder / name).is_dir():
            print_row([name, f"not run: it is not in {folder}", "", ""])
            continue
        data = labeled_sets.read([folder / name / "train.csv", folder / name / "test.csv"], label)
        with serve(build, threads, scratch) as server:
            data.upload(server, "c")
            parts = (
                classification(data, server),
                regression(data, server),
                editing(data, server),
                projections(data, server),
            )
            for what, found, agrees in (check for part in parts for check in part):
                print_row([name, what, found, "yes" if agrees else "WRONG"])
                verdicts.append(agrees)
    return bool(verdicts) and all(verdicts)
