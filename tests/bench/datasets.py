"""The benchmark's data, and the true answers for it."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_distances

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Rows = NDArray[np.int64]


@dataclass(frozen=True)
class Dataset:
    name: str
    points: Floats
    queries: Floats
    metric: str = "euclidean"

    def __str__(self) -> str:
        return f"{self.name} {len(self.points):,} x {self.points.shape[1]}"

    def spec(self) -> str:
        """The features and the metric of a CollectionSpec, in text format."""
        features = "bits { length:" if self.metric in ("hamming", "jaccard") else "vector { dimensions:"
        return f"{features} {self.points.shape[1]} }} metric {{ {self.metric} {{}} }}"

    def distances(self, query: int, rows: Rows) -> Doubles:
        """In float64, adding in the order of the axes."""
        points, asked = self.points[rows].astype(np.float64), self.queries[query].astype(np.float64)
        if self.metric == "cosine":
            points, asked = points / np.linalg.norm(points, axis=1, keepdims=True), asked / np.linalg.norm(asked)
        gaps = np.abs(points - asked)
        total: Doubles = np.cumsum(gaps**2 if self.metric in ("euclidean", "cosine") else gaps, axis=1)[:, -1]
        if self.metric == "jaccard":
            total /= np.maximum(np.maximum(points, asked).sum(1), 1)
        return np.sqrt(total) if self.metric == "euclidean" else total / 2 if self.metric == "cosine" else total

    def rough_distances(self, count: int) -> Doubles:
        """From each of the first queries to every point, to within rounding."""
        kind = bool if self.metric == "jaccard" else np.float64
        metric = "cityblock" if self.metric in ("manhattan", "hamming") else self.metric
        return np.asarray(cdist(self.queries[:count].astype(kind), self.points.astype(kind), metric))

    def nearest(self, count: int, k: int) -> Rows:
        """For each of the first queries, by brute force, ordered by distance and then by row."""
        found = []
        for query, rough in enumerate(self.rough_distances(count)):
            close = np.flatnonzero(rough <= np.partition(rough, k - 1)[k - 1] * (1 + 1e-9) + 1e-12)
            found.append(close[np.argsort(self.distances(query, close), kind="stable")[:k]])
        return np.array(found)


@dataclass(frozen=True, kw_only=True)
class SparseDataset(Dataset):
    """Under cosine. A row of `points` or `queries` is pairs of an index and a value, filled up with zeros."""

    point_matrix: csr_matrix
    query_matrix: csr_matrix

    @classmethod
    def of(cls, name: str, points: csr_matrix, queries: csr_matrix, metric: str = "cosine") -> Self:
        width = max(np.diff(matrix.indptr).max() for matrix in (points, queries))

        def pairs(matrix: csr_matrix) -> Floats:
            table = np.zeros((matrix.shape[0], width, 2), np.float32)
            table[np.arange(width) < np.diff(matrix.indptr)[:, None]] = np.column_stack([matrix.indices, matrix.data])
            return table.reshape(len(table), -1)

        return cls(name, pairs(points), pairs(queries), metric, point_matrix=points, query_matrix=queries)

    def __str__(self) -> str:
        return f"{self.name} {len(self.points):,} x {self.point_matrix.shape[1]:,}"

    def spec(self) -> str:
        return "sparse {} metric { cosine {} }"

    def distances(self, query: int, rows: Rows) -> Doubles:
        return np.asarray(
            cosine_distances(self.query_matrix[query].astype(float), self.point_matrix[rows].astype(float))[0]
        )

    def rough_distances(self, count: int) -> Doubles:
        return np.asarray(cosine_distances(self.query_matrix[:count].astype(float), self.point_matrix.astype(float)))


class SetDataset(SparseDataset):
    """Under jaccard. Every value is 1, and an index is a token."""

    def spec(self) -> str:
        return "tokens {} metric { jaccard {} }"

    def jaccard(self, query: int, points: csr_matrix) -> Doubles:
        asked = self.query_matrix[query]
        shared = (points @ asked.toarray()[0]).astype(np.float64)
        either = np.diff(points.indptr) + asked.nnz - shared
        return np.asarray((either - shared) / np.maximum(either, 1))

    def distances(self, query: int, rows: Rows) -> Doubles:
        return self.jaccard(query, self.point_matrix[rows])

    def rough_distances(self, count: int) -> Doubles:
        return np.array([self.jaccard(query, self.point_matrix) for query in range(count)])


def gaussian(dimensions: int) -> Dataset:
    values = np.random.default_rng(dimensions).standard_normal((105_000, dimensions), np.float32)
    return Dataset("Gaussian", values[:100_000], values[100_000:])


def uniform(dimensions: int, count: int = 1_000_000) -> Dataset:
    values = np.random.default_rng(dimensions).random((count + 20_000, dimensions), np.float32)
    return Dataset("uniform", values[:count], values[count:])


def clusters() -> Dataset:
    """400,000 points and 30,000 queries from 40 unit Gaussians in 8-d, whose centres have a deviation of 3."""
    random = np.random.default_rng(40)
    centres = random.normal(0, 3, (40, 8))
    values = (centres[random.integers(0, 40, 430_000)] + random.normal(0, 1, (430_000, 8))).astype(np.float32)
    return Dataset("clusters", values[:400_000], values[400_000:])


def manifold(count: int) -> Dataset:
    """Points of 128 dimensions on a curved surface of 16, with a little noise, and 10,000 queries."""
    random = np.random.default_rng(16)
    inner, outer = random.standard_normal((16, 256), np.float32) / 4, random.standard_normal((256, 128), np.float32) / 8
    parts = [
        np.tanh(random.standard_normal((10_000, 16), np.float32) @ inner) @ outer
        + 0.05 * random.standard_normal((10_000, 128), np.float32)
        for _ in range(1 + count // 10_000)
    ]
    return Dataset("surface", np.concatenate(parts[1:]), parts[0])


def from_folder(folder: Path, z_score: bool) -> Dataset:
    """The columns of numbers in train.csv, as points, and in test.csv, as queries."""
    with (folder / "train.csv").open(newline="") as train, (folder / "test.csv").open(newline="") as test:
        points, queries = list(csv.reader(train))[1:], list(csv.reader(test))[1:]
    columns = []
    for cells in zip(*points, *queries, strict=True):
        try:
            columns.append(np.array(cells, np.float64))
        except ValueError:
            continue
    table = np.column_stack(columns)
    if z_score:
        table = (table - table[: len(points)].mean(0)) / table[: len(points)].std(0)
    values = table.astype(np.float32)
    return Dataset(folder.name + (", z-scored" if z_score else ""), values[: len(points)], values[len(points) :])
