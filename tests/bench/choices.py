"""What the engine's own choices cost: `auto` against each index, and a filter against no filter."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
from contenders import Knn
from datasets import Dataset
from race import ROUNDS, check, race, true_rows
from report import print_row, print_verdict, rate_cells

K = 10
INDEXES = ("auto", "flat", "kd-tree", "ball-tree", "vp-tree")
FILTERED_QUERIES = 1000


def auto(sets: Iterable[Dataset], build: Path, threads: int, scratch: Path) -> bool:
    """Each of these prints its table, and returns whether every answer was right."""
    print(f"\n`auto`: queries a second on {threads} thread(s), k = {K}\n")
    print_row(["Data", "picks", *INDEXES, "auto / best"], is_header=True)
    ratios = []
    all_right = True
    for data in sets:
        contenders = [Knn(build, data, threads, scratch, index) for index in INDEXES]
        results = race(contenders, data, [K])[K]
        all_right &= all(result.is_exact for result in results)
        ratios.append(results[0].rate / max(result.rate for result in results[1:]))
        print_row([data, contenders[0].choice(), *rate_cells(results, []), f"{ratios[-1]:.2f}"])
    print()
    print_verdict("the worst set", min(ratios), 1 / 1.2)
    return all_right


def filters(sets: Iterable[Dataset], build: Path, threads: int, scratch: Path) -> bool:
    print(f"\nFilters: milliseconds for {FILTERED_QUERIES:,} queries on {threads} thread(s), k = {K}\n")
    print_row(["Data", "passes", "filtered", "unfiltered", "scan of the matches", "dearer / filtered"], is_header=True)
    ratios = []
    all_right = True
    for data in sets:
        for percent in (1, 50):
            passing = np.flatnonzero(np.arange(len(data.points)) * 37 % 100 < percent)
            matches = replace(data, points=data.points[passing])
            contenders = [Knn(build, data, threads, scratch, "auto") for _ in range(2)]
            contenders.append(Knn(build, matches, threads, scratch, "flat"))
            contenders[0].filter(percent)
            for contender in contenders:
                contender.build(contender.settings[0])
            rounds = [
                [min(one.query(K, FILTERED_QUERIES) for _ in range(2)) for one in contenders] for _ in range(ROUNDS)
            ]
            times = [median(column) for column in zip(*rounds, strict=True)]
            is_right = check(data, contenders[0].rows(), passing[true_rows(matches, K)])[1]
            all_right &= is_right
            ratios.append(max(times[1:]) / times[0])
            verdict = f"{ratios[-1]:.2f}" + ("" if is_right else " WRONG")
            print_row([data, f"{percent}%", *(f"{seconds * 1e3:.2f}" for seconds in times), verdict])
    print()
    print_verdict("the worst filter", min(ratios), 0.5)
    return all_right
