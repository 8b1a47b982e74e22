"""Timing contenders side by side, each at its best setting, and checking what they answer."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
from contenders import Contender, Setting
from datasets import Dataset, Rows

ROUNDS = 7
CHECKED_QUERIES = 100
# A slow contender answers only as many of the queries as fit in this time.
TUNING_SECONDS = 0.15
RACE_SECONDS = 0.5


@dataclass(frozen=True)
class Result:
    rate: float  # Queries a second.
    setting: Setting
    recall: float  # The share of hits that are no farther than the true k-th neighbour.
    is_exact: bool  # The rows of the float64 brute force, in its order.


def fitting_count(data: Dataset, rate: float, seconds: float) -> int:
    return min(len(data.queries), max(int(rate * seconds), 256))


def tune(contender: Contender, data: Dataset, ks: Sequence[int]) -> dict[int, tuple[float, Setting]]:
    """The best rate for each k, and the setting that gave it."""
    best: dict[int, tuple[float, Setting]] = {}
    for setting in contender.settings:
        contender.build(setting)
        for k in ks:
            pilot = min(len(data.queries), 128)
            count = fitting_count(data, pilot / contender.query(k, pilot), TUNING_SECONDS)
            rate = count / min(contender.query(k, count) for _ in range(2))
            best[k] = max(best.get(k, (0.0, setting)), (rate, setting))
    return best


def check(data: Dataset, found: Rows, truth: Rows) -> tuple[float, bool]:
    """The recall, and whether the answer is exact."""
    found = found.reshape(-1, truth.shape[1])[: len(truth)]
    hits = [data.distances(i, rows) <= data.distances(i, truth[i, -1:]) for i, rows in enumerate(found)]
    return float(np.mean(hits)), bool(np.array_equal(found, truth))


def true_rows(data: Dataset, k: int) -> Rows:
    return np.array([data.nearest(query, k) for query in range(min(CHECKED_QUERIES, len(data.queries)))])


def race(contenders: Sequence[Contender], data: Dataset, ks: Sequence[int]) -> dict[int, list[Result]]:
    """For each k, a result for each contender. They take turns, so that a noisy moment hits all alike."""
    tuned = [tune(contender, data, ks) for contender in contenders]
    truth = true_rows(data, max(ks))
    results = {}
    for k in ks:
        for contender, best in zip(contenders, tuned, strict=True):
            contender.build(best[k][1])
        rates: list[list[float]] = [[] for _ in contenders]
        for _ in range(ROUNDS):
            for contender, best, own in zip(contenders, tuned, rates, strict=True):
                count = fitting_count(data, best[k][0], RACE_SECONDS)
                time.sleep(0.02)  # The threads of the one before stop spinning.
                contender.query(k, count if count < best[k][0] * TUNING_SECONDS else 128)  # Warms the caches.
                own.append(count / contender.query(k, count))
        results[k] = [
            Result(median(own), best[k][1], *check(data, contender.rows(), truth[:, :k]))
            for contender, best, own in zip(contenders, tuned, rates, strict=True)
        ]
    return results
