"""The graph by itself: whether it keeps the recall that it is asked for, and how it grows."""

from pathlib import Path

import corpora
import datasets
import numpy as np
from dials import K, KnnGraph, Marker
from race import quick_rate
from report import Scorecard, print_row

TARGETS = (0.9, 0.95, 0.99)
TOLERANCE = 0.02


def recall(build: Path, threads: int, scratch: Path) -> bool:
    """On queries that it was not tuned on."""
    card = Scorecard()
    print(f"\nThe graph's recall, and its queries a second on {threads} thread(s)\n")
    print_row(["Data", "Queries", *(f"Asking for {target}" for target in TARGETS)], is_header=True)
    margins = []

    def add(name: str, ours: KnnGraph, marker: Marker) -> None:
        cells = []
        for target in TARGETS:
            ours.turn(round(10_000 * target))
            measured = marker.recall(ours)
            margins.append(measured / (target - TOLERANCE))
            card.all_right &= marker.is_right(ours)
            cells.append(f"{measured:.3f}; {quick_rate(ours, marker.data, marker.k):,.0f}")
        print_row([marker.data.name, name, *cells])

    for data in (corpora.fashion(), corpora.embeddings()):
        ours, rows = KnnGraph(build, data, threads, scratch), np.arange(len(data.points))
        ours.filter(100)
        ours.build(ours.settings[0])
        for percent in (50, 10, 1):
            ours.filter(percent)
            add(f"a filter passes {percent}%", ours, Marker(data, K, rows[rows * 37 % 100 < percent]))
        ours = KnnGraph(build, data, threads, scratch)
        ours.build(ours.settings[0])
        for k in (1, K, 100):
            add(f"k = {k}", ours, Marker(data, k))
        ours.build((1, ours.settings[0][1]))
        add("one at a time", ours, Marker(data))
        ours.build(ours.settings[0])
        ours.replace_half()
        add("half the points replaced", ours, Marker(data, K, rows[len(rows) // 3 :]))
    card.verdicts.append((f"the least recall over its target less {TOLERANCE}", min(margins), 1))
    return card.finish()


def growth(build: Path, threads: int, scratch: Path) -> bool:
    card = Scorecard()
    print(f"\nThe graph as it grows, at its default recall, on {threads} thread(s)\n")
    print_row(["Data", "Build", "Index, a point", "Recall", "Nodes considered", "Queries a second"], is_header=True)
    for count in (10_000, 100_000, 1_000_000):
        data = datasets.manifold(count)
        ours, marker = KnnGraph(build, data, threads, scratch), Marker(data)
        seconds = ours.build(ours.settings[0])
        card.all_right &= marker.is_right(ours)
        figures = [f"{marker.recall(ours):.3f}", f"{ours.distances():,.0f}", f"{quick_rate(ours, data, K):,.0f}"]
        print_row([data, f"{seconds:.1f} s", f"{ours.index_bytes() / count:.0f} B", *figures])
    return card.finish()
