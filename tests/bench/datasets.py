"""The benchmark's data, and the true answers for it."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]


@dataclass(frozen=True)
class Dataset:
    name: str
    points: Floats
    queries: Floats

    def __str__(self) -> str:
        return f"{self.name} {len(self.points):,} x {self.points.shape[1]}"

    def distances(self, query: int, rows: Rows | slice = slice(None)) -> NDArray[np.float64]:
        """In float64, adding in the order of the axes."""
        gaps = self.points[rows].astype(np.float64) - self.queries[query].astype(np.float64)
        total = np.zeros(len(gaps))
        for axis in gaps.T:
            total += axis * axis
        return np.sqrt(total)

    def nearest(self, query: int, k: int) -> Rows:
        """By brute force, ordered by distance and then by row."""
        distances = self.distances(query)
        close = np.flatnonzero(distances <= np.partition(distances, k - 1)[k - 1])
        return close[np.argsort(distances[close], kind="stable")[:k]]


def uniform(dimensions: int) -> Dataset:
    values = np.random.default_rng(dimensions).random((1_020_000, dimensions), np.float32)
    return Dataset("uniform", values[:1_000_000], values[1_000_000:])


def clusters() -> Dataset:
    """400,000 points and 30,000 queries from 40 unit Gaussians in 8-d, whose centres have a deviation of 3."""
    random = np.random.default_rng(40)
    centres = random.normal(0, 3, (40, 8))
    values = (centres[random.integers(0, 40, 430_000)] + random.normal(0, 1, (430_000, 8))).astype(np.float32)
    return Dataset("clusters", values[:400_000], values[400_000:])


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
