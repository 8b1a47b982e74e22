"""The estimators.

Their parameters are scikit-learn's, without `leaf_size` and `n_jobs`, and with three more: `server`, the address of
knnd; `client_options`, the other arguments of `knn.Client`; and `collection`, a name under which the points outlast the
estimator.
"""

from collections.abc import Mapping
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted

from knn import v1
from knn._values import texts
from knn._wire import Array, starts_of
from knn.answers import Neighbors
from knn.client import Client
from knn.sklearn._base import NeighborsBase
from knn.v1 import limits

# Shares of a vote that the server counts as equal.
_TIE = 1e-12


class _Predictor(NeighborsBase):
    _parameter_constraints: ClassVar[dict[str, Any]] = NeighborsBase._parameter_constraints | {
        "weights": [StrOptions({"distance", *v1.Weighting.DESCRIPTOR.fields_by_name}), None]
    }

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str | None = "uniform",
        algorithm: str = "auto",
        p: float | None = 2,
        metric: str = "minkowski",
        metric_params: Mapping[str, Any] | None = None,
        server: str | None = None,
        client_options: Mapping[str, Any] | None = None,
        collection: str | None = None,
    ) -> None:
        self.n_neighbors, self.weights, self.algorithm = n_neighbors, weights, algorithm
        self.p, self.metric, self.metric_params = p, metric, metric_params
        self.server, self.client_options, self.collection = server, client_options, collection

    def fit(self, X: Any, y: Any) -> Self:
        """Stores these rows in place of any earlier ones."""
        self._forget()
        fitted: Self = self.partial_fit(X, y)
        return fitted

    def _predict(self, call: Any, X: Any) -> Any:
        check_is_fitted(self)
        return self._ask(call, X, self.n_neighbors, weighting="inverse" if self.weights == "distance" else self.weights)


class KNeighborsClassifier(ClassifierMixin, _Predictor):  # type: ignore[misc]
    """scikit-learn's KNeighborsClassifier on a server, for one label a row. A tie goes to the first of `classes_`."""

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Adds rows. New classes may come at any time; `classes` puts some in `classes_` before they have a row."""
        X, y = self._validate(X, y)
        check_classification_targets(y)
        known = [self.classes_] if self.__sklearn_is_fitted__() else []
        if classes is not None:
            if len(strays := np.setdiff1d(y, classes)):
                raise ValueError(f"y has the labels {strays.tolist()}, which are not in classes")
            if known and not np.array_equal(unique_labels(classes), self.classes_):
                raise ValueError(f"classes={classes!r} is not the same as classes_, which is {self.classes_!r}")
            known.append(np.asarray(classes))
        if known:
            unique_labels(y, *known)  # Refuses a mix of text and numbers.
        merged = np.unique(np.concatenate([y, *known]))
        places = dict(zip(texts(merged, "y").values, range(len(merged)), strict=True))
        self._add(X, labels=y)
        self.classes_: Array = merged
        self._places: dict[str, int] = places
        return self

    def _votes(self, X: Any) -> Any:
        """Queries by `classes_`, sparse."""
        answer = self._predict(Client.classify, X)
        if strays := set(answer.classes) - set(self._places):
            raise ValueError(f"the collection has the labels {sorted(strays)}, which this estimator was not fitted on")
        columns = np.fromiter(map(self._places.__getitem__, answer.classes), np.intp)
        votes = answer.probabilities
        entries = (votes.data, columns[votes.indices], votes.indptr)
        return scipy.sparse.csr_array(entries, shape=(len(answer), len(self.classes_)))

    def predict_proba(self, X: Any) -> Array:
        """Each class's share of each query's vote."""
        shares: Array = self._votes(X).toarray()
        return shares

    def predict(self, X: Any) -> Array:
        """The class that wins each query's vote."""
        votes = self._votes(X)
        # The server orders labels as text, in which 10 comes before 9, so its choice among the tied is not used.
        starts = votes.indptr[:-1]
        best = np.repeat(np.maximum.reduceat(votes.data, starts), np.diff(votes.indptr))
        leaders = np.where(votes.data >= best * (1 - _TIE), votes.indices, len(self.classes_))
        winners: Array = self.classes_[np.minimum.reduceat(leaders, starts)]
        return winners


class KNeighborsRegressor(MultiOutputMixin, RegressorMixin, _Predictor):  # type: ignore[misc]
    """scikit-learn's KNeighborsRegressor on a server, for up to 256 targets."""

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Adds rows."""
        X, y = self._validate(X, y, multi_output=True, y_numeric=True)
        if scipy.sparse.issparse(y):
            raise TypeError("y is a sparse matrix; expected an array")
        if not self.__sklearn_is_fitted__():
            self._target_shape: tuple[int, ...] = y.shape[1:]
        self._add(X, [f"y{i}" for i in range(y.shape[1])] if y.ndim == 2 else None, targets=y)
        return self

    def predict(self, X: Any) -> Array:
        """The weighted mean of each query's neighbours' targets."""
        values: Array = self._predict(Client.regress, X).values
        return values.reshape(-1, *self._target_shape)


class NearestNeighbors(NeighborsBase):
    """scikit-learn's NearestNeighbors on a server."""

    _parameter_constraints: ClassVar[dict[str, Any]] = NeighborsBase._parameter_constraints | {
        "radius": [Interval(Real, 0, None, closed="both")]
    }

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        metric: str = "minkowski",
        p: float | None = 2,
        metric_params: Mapping[str, Any] | None = None,
        server: str | None = None,
        client_options: Mapping[str, Any] | None = None,
        collection: str | None = None,
    ) -> None:
        self.n_neighbors, self.radius, self.algorithm = n_neighbors, radius, algorithm
        self.metric, self.p, self.metric_params = metric, p, metric_params
        self.server, self.client_options, self.collection = server, client_options, collection

    def fit(self, X: Any, y: Any = None) -> Self:
        """Stores these rows in place of any earlier ones."""
        self._forget()
        return self.partial_fit(X)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Adds rows, which are numbered after the earlier ones."""
        self._add(self._validate(X))
        return self

    def _within(self, X: Any, radius: float | None) -> Neighbors:
        check_is_fitted(self)
        reach = (self.radius if radius is None else radius) * self._space.unit
        found: Neighbors = self._ask(Client.search, X, None, radius=reach)
        if cut := found.basis.truncated_queries:
            raise ValueError(f"query {cut[0]} has over {limits.MAX_K} rows in range, the most that the server returns")
        return found

    def radius_neighbors(
        self, X: Any = None, radius: float | None = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """An array of distances and one of row numbers for each query, or only the latter. Always nearest first."""
        found = self._within(X, radius)
        ends = starts_of(found.counts).tolist()

        def ragged(values: Array) -> Array:
            return np.fromiter(map(values.__getitem__, map(slice, ends, ends[1:])), object, len(found))

        rows = ragged(found.flat_ids.astype(np.intp))
        return (ragged(found.flat_distances / self._space.unit), rows) if return_distance else rows

    def radius_neighbors_graph(
        self, X: Any = None, radius: float | None = None, mode: str = "connectivity", sort_results: bool = False
    ) -> Any:
        """A CSR matrix of queries by fitted rows, with ones or distances for the rows in range."""
        return self._graph(self._within(X, radius), mode)
