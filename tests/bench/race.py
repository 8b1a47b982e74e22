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
FEWEST_QUERIES = 32


@dataclass(frozen=True)
class Result:
    rate: float  # Queries a second.
    setting: Setting
    recall: float  # The share of hits that are no farther than the true k-th neighbour.
    is_exact: bool  # The rows of the float64 brute force, in its order.


def fitting_count(data: Dataset, rate: float, seconds: float) -> int:
    return min(len(data.queries), max(int(rate * seconds), min(max(int(rate), FEWEST_QUERIES), 256)))


def quick_rate(contender: Contender, data: Dataset, k: int) -> float:
    """Of a contender that is built."""
    pilot = fitting_count(data, FEWEST_QUERIES / contender.query(k, FEWEST_QUERIES), 0)
    count = fitting_count(data, pilot / contender.query(k, pilot), TUNING_SECONDS)
    return count / min(contender.query(k, count) for _ in range(2))


def tune(contender: Contender, data: Dataset, ks: Sequence[int]) -> dict[int, tuple[float, Setting]]:
    """The best rate for each k, and the setting that gave it."""
    best: dict[int, tuple[float, Setting]] = {}
    for setting in contender.settings:
        contender.build(setting)
        for k in ks:
            best[k] = max(best.get(k, (0.0, setting)), (quick_rate(contender, data, k), setting))
    return best


def check(data: Dataset, found: Rows, truth: Rows) -> tuple[float, bool]:
    """The recall, and whether the answer is exact."""
    found = found.reshape(-1, truth.shape[1])[: len(truth)]
    got, best = (
        np.array([data.distances(i, rows) for i, rows in enumerate(table[: len(found)])]) for table in (found, truth)
    )
    # Rounding alone orders cosines that are equal.
    is_exact = (
        np.allclose(got, best, 0, 1e-12) if data.metric == "cosine" else np.array_equal(found, truth[: len(found)])
    )
    return float(np.mean(got <= best[:, -1:] + 1e-12)), bool(is_exact)


def true_rows(data: Dataset, k: int) -> Rows:
    return data.nearest(min(CHECKED_QUERIES, len(data.queries)), k)


def take_turns(entries: Sequence[tuple[Contender, float]], data: Dataset, k: int, rounds: int = ROUNDS) -> list[float]:
    """The median rate of each built contender, given a rough one. They take turns, so that noise hits all alike."""
    rates: list[list[float]] = [[] for _ in entries]
    for _ in range(rounds):
        for (contender, rough), own in zip(entries, rates, strict=True):
            count = fitting_count(data, rough, RACE_SECONDS)
            time.sleep(0.02)  # The threads of the one before stop spinning.
            contender.query(k, min(count, max(int(rough * TUNING_SECONDS), 2)))  # Warms the caches.
            own.append(count / contender.query(k, count))
    return [median(own) for own in rates]


def race(contenders: Sequence[Contender], data: Dataset, ks: Sequence[int]) -> dict[int, list[Result]]:
    """For each k, a result for each contender."""
    tuned = [tune(contender, data, ks) for contender in contenders]
    truth = true_rows(data, max(ks))
    results = {}
    for k in ks:
        for contender, best in zip(contenders, tuned, strict=True):
            contender.build(best[k][1])
        rates = take_turns([(one, best[k][0]) for one, best in zip(contenders, tuned, strict=True)], data, k)
        results[k] = [
            Result(rate, best[k][1], *check(data, contender.rows(), truth[:, :k]))
            for contender, best, rate in zip(contenders, tuned, rates, strict=True)
        ]
    return results
