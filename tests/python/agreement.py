"""Compares the estimators' predictions with scikit-learn's on a folder of CSV sets.

Each set is a folder with train.csv and test.csv. The last column is predicted unless NAME=COLUMN says otherwise.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn.neighbors
from harness import serve
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import knn.sklearn

K = 5


def compare(folder, target, weights, server=None):
    """The number of queries, of those whose k-th neighbour is tied, and of the others whose answers differ."""
    train, test = (pd.read_csv(folder / f"{part}.csv") for part in ("train", "test"))
    target = target or train.columns[-1]
    y = pd.read_csv(folder / "train.csv", keep_default_na=False)[target].to_numpy()
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    X, queries = prepare.fit_transform(train.drop(columns=target)), prepare.transform(test.drop(columns=target))
    kind = "KNeighborsClassifier" if y.dtype == object else "KNeighborsRegressor"
    # scikit-learn's brute force expands the square, and so misplaces points at a distance of 0.
    theirs = getattr(sklearn.neighbors, kind)(K, weights=weights, algorithm="kd_tree").fit(X, y)
    ours = getattr(knn.sklearn, kind)(K, weights=weights, server=server).fit(X, y)

    distances = theirs.kneighbors(queries, K + 1)[0]
    is_tied = np.isclose(distances[:, -1], distances[:, -2], rtol=1e-9, atol=0)
    if y.dtype == object:
        agrees = ours.predict(queries) == theirs.predict(queries)
        agrees &= np.isclose(ours.predict_proba(queries), theirs.predict_proba(queries), 1e-9, 0).all(axis=1)
    else:
        agrees = np.isclose(ours.predict(queries), theirs.predict(queries), 1e-9, 0)
    is_near = np.isclose(ours.kneighbors(queries)[0], distances[:, :K], 1e-9, 0).all(axis=1)
    return len(queries), int(is_tied.sum()), int((~is_near | (~agrees & ~is_tied)).sum())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("targets", nargs="*", metavar="NAME=COLUMN")
    options = parser.parse_args()
    targets, differing = dict(pair.split("=") for pair in options.targets), 0
    with tempfile.TemporaryDirectory() as scratch, serve(scratch) as server:
        for folder in sorted(path.parent for path in options.data.glob("*/train.csv")):
            for weights in "uniform", "distance":
                queries, tied, wrong = compare(folder, targets.get(folder.name), weights, server)
                print(f"{folder.name}, {weights}: {queries} queries, {tied} tied at k, {wrong} differ", flush=True)
                differing += wrong
    return differing > 0


if __name__ == "__main__":
    sys.exit(main())
