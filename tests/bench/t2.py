"""T2: the ball tree and the VP tree, in process."""

from collections.abc import Iterable
from pathlib import Path

from contenders import Contender, Knn
from datasets import Dataset
from race import race
from report import print_row, print_verdict, rate_cells
from tree_peers import SklearnBallTree

K = 10
INDEXES = ("ball-tree", "vp-tree")


def run(sets: Iterable[Dataset], build: Path, threads: int, scratch: Path) -> bool:
    """Prints the table, and returns whether every answer was right."""
    print(f"\nT2: queries a second on {threads} thread(s), k = {K}\n")
    ratios: list[list[float]] = []
    all_right = True
    for data in sets:
        contenders: list[Contender] = [Knn(build, data, threads, scratch, index) for index in INDEXES]
        contenders.append(SklearnBallTree(data, threads))
        if not ratios:
            print_row(
                ["Data", *(one.name for one in contenders), *(f"{one} / peer" for one in INDEXES)], is_header=True
            )
        *own, peer = race(contenders, data, [K])[K]
        all_right &= all(result.is_exact for result in own)
        ratios.append([result.rate / peer.rate for result in own])
        print_row([data, *rate_cells(own, [peer]), *(f"{ratio:.1f}" for ratio in ratios[-1])])
    print()
    for index, column in zip(INDEXES, zip(*ratios, strict=True), strict=True):
        print_verdict(f"the worst set of the {index}", min(column), 10)
    return all_right
