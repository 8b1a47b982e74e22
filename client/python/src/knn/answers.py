"""The answers to a batch of queries, as arrays with a row for each query. One query is a batch of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
import scipy.sparse

from knn import v1
from knn._wire import Array, Integers, Mask, Packed, pad, split_text, starts_of


@dataclass(frozen=True, eq=False)
class Basis:
    """What answers rest on. Queries are counted from 0."""

    exact: bool
    # The oldest one, if the server refitted between the requests of a large call.
    fit_version: int
    # The queries for which a (column, value) was filled in.
    imputed: dict[tuple[str, float], list[int]]
    # The queries that gave a (column, category) that the fit does not have. A missing value is the category None.
    unseen: dict[tuple[str, str | None], list[int]]
    # The queries that had more points within their radius than a query can return.
    truncated_queries: list[int]

    @staticmethod
    def join(parts: Sequence[v1.Basis], firsts: Sequence[int]) -> "Basis":
        version = min((part.fit_version for part in parts), default=0)
        whole = Basis(all(part.exact for part in parts), version, {}, {}, [])
        for part, first in zip(parts, firsts, strict=True):
            for filled in part.imputed:
                whole.imputed.setdefault((filled.column, filled.value), []).extend(map(first.__add__, filled.queries))
            for new in part.unseen:
                key = (new.column, new.category if new.HasField("category") else None)
                whole.unseen.setdefault(key, []).extend(map(first.__add__, new.queries))
            whole.truncated_queries.extend(map(first.__add__, part.truncated_queries))
        return whole


class Neighbors:
    """Each query's neighbours, nearest first.

    `counts` says how many each query has, and `flat_ids` and `flat_distances` hold them one query after another.
    """

    def __init__(self, parts: Sequence[v1.NeighborBatch], basis: Basis) -> None:
        packed = Packed(v1.NeighborBatch, parts)
        self.counts: Integers = packed.integers("counts")
        self.flat_ids: Array = split_text(packed.raw("ids"), packed.integers("id_lengths"))
        self.flat_distances: Array = packed.raw("distances", "<f8")
        self.basis = basis

    @cached_property
    def ids(self) -> Array:
        """Queries by neighbours. A query with fewer than the others has "" for the rest."""
        return pad(self.flat_ids, self.counts, "")

    @cached_property
    def distances(self) -> Array:
        """Queries by neighbours. A query with fewer than the others has infinity for the rest."""
        return pad(self.flat_distances, self.counts, np.inf)

    def to_frame(self) -> pd.DataFrame:
        """A row for each neighbour: query (from 0), rank (from 1), id and distance."""
        query = np.repeat(np.arange(len(self)), self.counts)
        rank = np.arange(len(query)) - starts_of(self.counts)[query] + 1
        return pd.DataFrame({"query": query, "rank": rank, "id": self.flat_ids, "distance": self.flat_distances})

    def __len__(self) -> int:
        return len(self.counts)

    def __repr__(self) -> str:
        return f"Neighbors of {len(self)} queries\n{self.to_frame()}"


class Classification:
    """Each query's vote.

    `labels` has the winners, with None where a query `abstained`. `probabilities` is a sparse matrix of queries by
    `classes`, which are the labels that got a vote, in order. `neighbors` is None unless they were asked for.
    """

    def __init__(self, parts: Sequence[v1.ClassificationBatch], basis: Basis, has_neighbors: bool) -> None:
        packed = Packed(v1.ClassificationBatch, parts)
        counts = packed.integers("counts")
        # Each reply numbers its own labels.
        listed = np.fromiter(chain.from_iterable(part.labels for part in parts), object)
        offsets = starts_of(np.array([len(part.labels) for part in parts]))[:-1]
        votes_in = np.array([len(part.label_indexes) for part in parts], np.int64)
        classes, places = np.unique(listed, return_inverse=True)
        votes, starts = places[packed.integers("label_indexes") + np.repeat(offsets, votes_in)], starts_of(counts)

        self.classes: Array = classes
        self.abstained: Mask = counts == 0
        self.tied: Mask = packed.raw("tied", "?")
        self.labels: Array = np.full(len(counts), None, object)
        self.labels[counts > 0] = classes[votes[starts[:-1][counts > 0]]]
        shares = packed.raw("probabilities", "<f8")
        self.probabilities = scipy.sparse.csr_array((shares, votes, starts), shape=(len(counts), len(classes)))
        self.neighbors = Neighbors([part.neighbors for part in parts], basis) if has_neighbors else None
        self.basis = basis

    def to_frame(self) -> pd.DataFrame:
        """A row for each query: the label, its probability, and whether the vote was tied."""
        best = np.full(len(self), np.nan)
        voted = ~self.abstained
        best[voted] = np.maximum.reduceat(self.probabilities.data, self.probabilities.indptr[:-1][voted])
        return pd.DataFrame({"label": self.labels, "probability": best, "tied": self.tied})

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"Classification of {len(self)} queries\n{self.to_frame()}"


class Regression:
    """Each query's prediction.

    `values` and `deviations` are queries by targets, with NaN where a query `abstained`. `neighbors` is None unless
    they were asked for.
    """

    def __init__(
        self, parts: Sequence[v1.RegressionBatch], basis: Basis, has_neighbors: bool, target_names: Sequence[str]
    ) -> None:
        packed = Packed(v1.RegressionBatch, parts)
        self.target_names = list(target_names) or ["value"]
        self.abstained: Mask = packed.raw("abstained", "?")
        shape = (len(self.abstained), len(self.target_names))
        self.values: Array = packed.raw("values", "<f8").reshape(shape)
        self.deviations: Array = packed.raw("deviations", "<f8").reshape(shape)
        self.neighbors = Neighbors([part.neighbors for part in parts], basis) if has_neighbors else None
        self.basis = basis

    def to_frame(self) -> pd.DataFrame:
        """A row for each query: each target, and then each `<target>_deviation`."""
        names = [*self.target_names, *(f"{name}_deviation" for name in self.target_names)]
        return pd.DataFrame(np.hstack([self.values, self.deviations]), columns=names)

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"Regression of {len(self)} queries\n{self.to_frame()}"
