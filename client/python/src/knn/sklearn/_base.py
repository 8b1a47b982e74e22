"""What the three estimators share: their parameters, storing rows, and finding neighbours."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from knn._wire import Array, starts_of
from knn.answers import Neighbors
from knn.client import Client
from knn.sklearn._space import ALGORITHMS, METRICS, Space
from knn.sklearn._store import Store, row_ids

ACCEPTED: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}


class NeighborsBase(BaseEstimator):  # type: ignore[misc]
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_neighbors": [Interval(Integral, 1, None, closed="left")],
        "algorithm": [StrOptions(ALGORITHMS)],
        "metric": [StrOptions(METRICS)],
        "p": [Interval(Real, 1, None, closed="both"), None],
        "metric_params": [dict, None],
        "server": [str, None],
        "client_options": [dict, None],
        "collection": [str, None],
    }

    n_neighbors: int
    algorithm: str
    metric: str
    p: float | None
    metric_params: Mapping[str, Any] | None
    server: str | None
    client_options: Mapping[str, Any] | None
    collection: str | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_store")

    def close(self) -> None:
        """Deletes the collection now, unless it is a lasting one. Using the estimator again makes another."""
        if self.__sklearn_is_fitted__():
            self._store.close()

    def _connect(self) -> Client:
        return Client(self.server, **(self.client_options or {}))

    def _forget(self) -> None:
        """So that a fit that fails leaves an estimator that is not fitted, rather than half of each fit."""
        if self.__sklearn_is_fitted__():
            del self._store

    def _validate(self, *data: Any, **checks: Any) -> Any:
        self._validate_params()
        return validate_data(self, *data, reset=not self.__sklearn_is_fitted__(), **ACCEPTED, **checks)

    def _add(self, X: Any, target_names: list[str] | None = None, **columns: Array) -> None:
        if self.__sklearn_is_fitted__():
            self._store.append(self._connect, {"features": self._space.features(X), **columns})
        else:
            self._space: Space = Space(X, self.metric, self.p, self.metric_params, self.algorithm)
            self._space.spec.target_names.extend(target_names or [])
            store = Store(self._space.spec, self.collection or None)
            store.fill(self._connect, {"features": self._space.features(X), **columns})
            self._store: Store = store
        self.n_samples_fit_ = self._store.count

    def _ask(self, call: Any, X: Any, k: int | None, **options: Any) -> Any:
        """Calls a query method of Client. With no X, each fitted row is a query, and is not its own neighbour."""
        if X is None:
            options["ids"] = row_ids(0, self._store.count)
        else:
            options["query"] = self._space.features(validate_data(self, X, reset=False, **ACCEPTED))
        if k is not None and k > self._store.count - (X is None):
            raise ValueError(
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, "
                f"but n_neighbors = {k}, n_samples_fit = {self._store.count}"
            )
        answer = call(*self._store.open(self._connect), k=k, **options)
        rows = answer.flat_ids.astype(np.intp) if self.collection and isinstance(answer, Neighbors) else np.empty(0)
        if (rows >= self._store.count).any():
            raise ValueError(f"collection={self.collection!r} has rows that another copy of this estimator added")
        return answer

    def _nearest(self, X: Any, n_neighbors: int | None) -> Neighbors:
        check_is_fitted(self)
        found: Neighbors = self._ask(Client.search, X, self.n_neighbors if n_neighbors is None else n_neighbors)
        return found

    def _graph(self, found: Neighbors, mode: str) -> Any:
        if mode not in ("connectivity", "distance"):
            raise ValueError(f"mode is {mode!r}; expected 'connectivity' or 'distance'")
        values = found.flat_distances / self._space.unit if mode == "distance" else np.ones(len(found.flat_ids))
        entries = (values, found.flat_ids.astype(np.intp), starts_of(found.counts))
        return scipy.sparse.csr_matrix(entries, shape=(len(found), self._store.count))

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances and the row numbers of each query's neighbours, or only the row numbers."""
        found = self._nearest(X, n_neighbors)
        rows = found.ids.astype(np.intp)
        return (found.distances / self._space.unit, rows) if return_distance else rows

    def kneighbors_graph(self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity") -> Any:
        """A CSR matrix of queries by fitted rows, with ones or distances for the neighbours."""
        return self._graph(self._nearest(X, n_neighbors), mode)
