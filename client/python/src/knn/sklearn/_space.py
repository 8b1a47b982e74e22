"""Translates scikit-learn's metrics, algorithms and units into the server's."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.exceptions import DataConversionWarning

from knn import schema, v1
from knn._settings import build
from knn._wire import Array

_SYNONYMS = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev", "p": "minkowski"}
_POWERS = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
_PARAMETERS = {"minkowski": {"p"}, "mahalanobis": {"V", "VI"}}
METRICS = {*_SYNONYMS, *v1.Metric.DESCRIPTOR.fields_by_name}
ALGORITHMS = {"brute", *v1.Index.DESCRIPTOR.fields_by_name}

_EARTH_RADIUS_KM = 6371.0088
# Up to this many columns, a sparse matrix is stored as a table, which keeps float64 and takes every metric.
_WIDEST_DENSIFIED = 256


def _metric(name: str, p: float | None, parameters: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := sorted(set(parameters) - _PARAMETERS.get(name, set())):
        raise ValueError(f"metric_params has {unknown}, which the server's {name} metric does not take")
    if name == "minkowski":
        power = parameters.get("p", p)
        return {_POWERS[power]: {}} if power in _POWERS else {name: {"p": power}}
    if name == "mahalanobis" and parameters:
        covariance = np.asarray(parameters["V"]) if "V" in parameters else np.linalg.inv(parameters["VI"])
        # An inverse is symmetric only to within rounding.
        return {name: {"covariance": covariance if "V" in parameters else (covariance + covariance.T) / 2}}
    return {name: {"latitude": "x0", "longitude": "x1"} if name == "haversine" else {}}


class Space:
    """How rows like X are stored and compared. A distance on the server is `unit` times scikit-learn's."""

    def __init__(self, X: Any, metric: str, p: float | None, parameters: Mapping[str, Any] | None, algorithm: str):
        self._metric = _SYNONYMS.get(metric, metric)
        width = X.shape[1]
        self._is_sparse = scipy.sparse.issparse(X) and width > _WIDEST_DENSIFIED
        self.unit: float = {"haversine": _EARTH_RADIUS_KM, "hamming": width}.get(self._metric, 1)
        self.spec = schema.sparse(width) if self._is_sparse else schema.table(f"x{i}" for i in range(width))
        index = "flat" if algorithm == "brute" else algorithm
        distance = _metric(self._metric, p, parameters or {})
        self.spec.MergeFrom(build(v1.CollectionSpec, metric=distance, index=index, scaling="none"))

    def features(self, X: Any) -> Any:
        """X, which is float64, as the collection takes it."""
        if self._metric == "jaccard":
            X = (X != 0).astype(np.float64)
        if not self._is_sparse:
            dense: Array = X if isinstance(X, np.ndarray) else X.toarray()
            return np.degrees(dense) if self._metric == "haversine" else dense
        matrix = scipy.sparse.csr_array(X)
        if (matrix.data != matrix.data.astype(np.float32)).any():
            message = "the server rounds sparse values to float32; convert X to that type to silence this warning"
            warnings.warn(message, DataConversionWarning, stacklevel=2)
        return matrix
