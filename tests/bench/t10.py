"""T10: one client's queries while points are written and deleted, beside the same at rest."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from command_line import serve
from datasets import Dataset
from dials import K
from report import Scorecard, print_row
from services import Service, fill, one_round

POINTS_A_SECOND = 1000
REST_SECONDS = 10
# Long enough for a quarter of either collection to be deleted, which has all of it built again.
WRITING_SECONDS = 45
CHECKED_CALLS = 2000


def with_fresh_points(data: Dataset) -> Dataset:
    """The points, and then twice again with a little noise, so that what replaces them is new but like them."""
    noise = np.random.default_rng(10).standard_normal((2, *data.points.shape), np.float32) * data.points.std() / 100
    return replace(data, points=np.concatenate([data.points, *(data.points + noise)]))


def recall_of(service: Service, data: Dataset, stored: int) -> float:
    """Of calls from all through the last round, each against the points that were stored when it began."""
    found = service.rows().reshape(-1, K)
    points = data.points.astype(np.float64)
    squares = np.einsum("ij,ij->i", points, points)
    hits = 0
    for calls in np.array_split(np.linspace(0, len(found) - 1, CHECKED_CALLS).astype(int), 40):
        queries = data.queries[calls % len(data.queries)].astype(np.float64)
        for call, scores in zip(calls, squares - 2 * queries @ points.T, strict=True):
            first = service.moved_before(call)
            kth = np.partition(scores[first : first + stored], K - 1)[K - 1]
            rows = np.unique(found[call])
            hits += np.sum(scores[rows[(rows >= first) & (rows < len(points))]] <= kth + 1e-12 * abs(kth))
    return hits / (CHECKED_CALLS * K)


def run(cases: Iterable[tuple[Dataset, str, float]], build: Path, threads: int, scratch: Path) -> bool:
    """Each case is the data, the index, and how many times the p99 may grow."""
    print(f"\nT10: one client's unary queries, k = {K}, on {threads} core(s)\n")
    print_row(
        ["Data", "Index", "Points replaced a second", "Queries a second", "p99", "p99.9", "Recall"], is_header=True
    )
    card = Scorecard()
    with serve(build, threads, scratch) as server:
        for data, index, growth in cases:
            stored, whole = len(data.points), with_fresh_points(data)
            fill(server, data, index)
            service = Service(server, whole, scratch)
            rate = one_round(service, 20_000).rate
            results = []
            for seconds, window in (REST_SECONDS, 0), (WRITING_SECONDS, stored):
                service.slide(window)
                pace = one_round(service, count := int(seconds * rate))
                moving, tail = service.slide(0) * pace.rate / count, service.latency(0.999)
                results.append((pace.p99, recall_of(service, whole, stored)))
                print_row(
                    [data, index, f"{moving:,.0f}", *pace.cells(), f"{1e3 * tail:.3f} ms", f"{results[-1][1]:.3f}"]
                )
            (rest_p99, rest_recall), (p99, recall) = results
            card.verdicts += [
                (f"{data.name}, {growth} times the p99 at rest over that under writes", growth * rest_p99 / p99, 1),
                (f"{data.name}, the recall under writes plus 0.01 over that at rest", (recall + 0.01) / rest_recall, 1),
                (f"{data.name}, the writer keeping up", moving / POINTS_A_SECOND, 0.99),
            ]
    return card.finish()
