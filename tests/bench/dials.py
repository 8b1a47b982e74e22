"""Setting approximate contenders to one measured recall."""

from bisect import bisect_left
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from contenders import Contender, Knn
from datasets import Dataset, Rows
from graph_peers import Dialled
from race import quick_rate

K = 10
CHECKED_QUERIES = 2000


class Marker:
    """Marks answers against a float64 brute force over the rows that count."""

    def __init__(self, data: Dataset, k: int = K, counted: Rows | None = None) -> None:
        self.data, self.k, self.count = data, k, min(CHECKED_QUERIES, len(data.queries))
        self.counted = np.arange(len(data.points)) if counted is None else counted
        self.points, self.queries = data.points.astype(np.float64), data.queries[: self.count].astype(np.float64)
        if data.metric == "cosine":
            for vectors in (self.points, self.queries):
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        self.squares = np.einsum("ij,ij->i", self.points, self.points)
        wanted = self.points[self.counted]
        kth = [
            np.partition(self.squares[self.counted] - 2 * some @ wanted.T, k - 1)[:, k - 1]
            for some in np.array_split(self.queries, 40)
        ]
        self.limits = np.concatenate(kth)[:, None] + 1e-12 * np.abs(kth[0]).max()

    def scores(self, found: Rows) -> np.ndarray:
        """They grow with the true distances."""
        return self.squares[found] - 2 * np.array([self.points[rows] @ self.queries[i] for i, rows in enumerate(found)])

    def answers(self, contender: Contender) -> Rows:
        contender.query(self.k, self.count)
        return contender.rows().reshape(self.count, self.k)

    def recall(self, contender: Contender) -> float:
        found = self.answers(contender)
        is_hit = (found >= 0) & (found < len(self.points))
        return float(np.mean(is_hit & (self.scores(found * is_hit) <= self.limits)))

    def is_right(self, contender: Contender) -> bool:
        """Whether each query has k distinct rows that count, in the order of their true distances."""
        found = self.answers(contender)
        scores = self.scores(found)
        in_order = np.all(np.diff(scores) >= -1e-12 * np.abs(scores).max())
        return bool(in_order and np.all(np.diff(np.sort(found)) > 0) and np.all(np.isin(found, self.counted)))


class KnnGraph(Knn):
    """With its default settings. The dial is the recall that a query asks for, in ten thousandths."""

    notches = tuple(sorted({round(10_000 - 3000 * 0.95**step) for step in range(120)}))

    def __init__(self, build: Path, data: Dataset, threads: int, scratch: Path) -> None:
        super().__init__(build, data, threads, scratch, "graph")

    def turn(self, notch: int) -> None:
        self.ask("ask_recall", notch, 0)

    def replace_half(self) -> None:
        """Builds on the first two thirds of the points, and then puts the last third in place of the first."""
        self.ask("replace", 0, 0)

    def describe(self, notch: int) -> str:
        return f"asking for {notch / 10_000}"


@dataclass(frozen=True)
class Entry:
    contender: Dialled | KnnGraph
    notch: int
    recall: float
    rate: float


def entry_at(contender: Dialled | KnnGraph, marker: Marker, notch: int) -> Entry:
    contender.turn(notch)
    return Entry(contender, notch, marker.recall(contender), quick_rate(contender, marker.data, marker.k))


def just_reaching(
    contender: Dialled | KnnGraph, marker: Marker, recall: float, rate_to_beat: float = 0
) -> Entry | None:
    """The lowest notch that reaches the recall. It gives up once one that falls short is slower than `rate_to_beat`."""

    def reaches(notch: int) -> bool:
        contender.turn(notch)
        return marker.recall(contender) >= recall

    notches, low = contender.notches, 0
    for high in [*range(0, len(notches) - 1, 12), len(notches) - 1]:
        if reaches(notches[high]):
            return entry_at(contender, marker, notches[bisect_left(notches, True, low, high, key=reaches)])
        if marker.count / contender.query(marker.k, marker.count) < rate_to_beat:
            break
        low = high + 1
    return None
