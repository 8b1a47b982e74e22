"""T1: exact search in few dimensions, in process."""

from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean, median

from contenders import Contender, Knn
from datasets import Dataset
from race import ROUNDS, race
from report import print_row, print_verdict, rate_cells
from scan_peers import FaissFlat
from tree_peers import CKdTree, Nanoflann, Pykdtree

KS = (1, 10, 100)


def run(sets: Iterable[Dataset], headers: Path, build: Path, threads: int, scratch: Path) -> bool:
    """Prints the tables, and returns whether every answer was right."""
    print(f"\nT1: queries a second on {threads} thread(s)\n")
    ratios: dict[int, list[float]] = {k: [] for k in KS}
    builds: list[tuple[Dataset, float, float]] = []
    all_right = True
    for data in sets:
        ours = [Knn(build, data, threads, scratch, "kd-tree", singly) for singly in (False, True)]
        nanoflann = Nanoflann(headers, data, threads, scratch)
        peers: list[Contender] = [nanoflann, Pykdtree(data, threads), CKdTree(data, threads), FaissFlat(data, threads)]
        if not builds:
            print_row(["Data", "k", *(one.name for one in [*ours, *peers]), "knn / best peer"], is_header=True)
        results = race([*ours, *peers], data, KS)
        for k, row in results.items():
            own, others = row[: len(ours)], row[len(ours) :]
            all_right &= all(result.is_exact for result in own)
            ratios[k].append(own[0].rate / max(result.rate for result in others))
            print_row([data, k, *rate_cells(own, others), f"{ratios[k][-1]:.2f}"])
        setting = results[10][len(ours)].setting
        times = [(ours[0].build(ours[0].settings[0]), nanoflann.build(setting)) for _ in range(ROUNDS)]
        builds.append((data, median(own for own, _ in times), median(other for _, other in times)))

    print("\nBuild, in milliseconds; nanoflann at its best setting for k = 10\n")
    print_row(["Data", "knn", "nanoflann", "nanoflann / knn"], is_header=True)
    for data, own_time, other_time in builds:
        print_row([data, f"{own_time * 1e3:.2f}", f"{other_time * 1e3:.2f}", f"{other_time / own_time:.2f}"])
    print()
    print_verdict("the worst set at k = 10", min(ratios[10]), 2)
    print_verdict("the geometric mean at k = 10", geometric_mean(ratios[10]), 3)
    print_verdict("the worst set at any k", min(min(some) for some in ratios.values()), 1)
    print_verdict("the worst build", min(other / own for _, own, other in builds), 1)
    return all_right
