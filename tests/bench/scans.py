"""T3, T4 and T5: exact search in many dimensions, in process. Each prints its table, and returns whether every answer
was right."""

from collections.abc import Sequence
from pathlib import Path

import corpora
import datasets
from contenders import Contender, Knn
from datasets import Dataset
from machine import Peaks, measure_peaks
from race import race
from report import Scorecard, print_row, rate_cells
from scan_peers import FaissBinary, FaissFlat, FaissFlatSingly, Panorama, SklearnBrute

K = 10


class Table(Scorecard):
    def __init__(self, title: str, build: Path, threads: int, scratch: Path) -> None:
        super().__init__()
        self.build, self.threads, self.scratch = build, threads, scratch
        self.peaks: Peaks = measure_peaks(threads, scratch)
        print(f"\n{title}: queries a second on {threads} thread(s), k = {K}\n\n{self.peaks}\n")
        print_row(["Data", "Queries", "knn", "Peer", "Its rate", "knn / peer", "Full scan at the peak"], is_header=True)

    def add(self, data: Dataset, peers: Sequence[tuple[Contender, float | None]], singly: bool = False) -> None:
        """Each peer comes with the ratio that is the target, if there is one."""
        ours = Knn(self.build, data, self.threads, self.scratch, "flat", singly)
        own, *others = race([ours, *(peer for peer, _ in peers)], data, [K])[K]
        self.all_right &= own.is_exact
        mode = "singly" if singly else "batch"
        for (peer, target), other in zip(peers, others, strict=True):
            own_cell, other_cell = rate_cells([own], [other])
            name, ratio = peer.name.removesuffix(", singly"), own.rate / other.rate
            limit = self.peaks.full_scan(data, singly)
            print_row([f"{data}, {data.metric}", mode, own_cell, name, other_cell, f"{ratio:.2f}", limit])
            if target:
                self.verdicts.append((f"{data.name}, {data.metric}, {mode}, against {name}", ratio, target))


def t3(build: Path, threads: int, scratch: Path) -> bool:
    table = Table("T3", build, threads, scratch)
    for z_score in (False, True):
        data = corpora.fashion(z_score=z_score)
        table.add(data, [(FaissFlat(data, threads), 5), (Panorama(data, threads, False), None)])
        table.add(data, [(FaissFlatSingly(data, threads), 20), (Panorama(data, threads, True), 2)], singly=True)
    return table.finish()


def t4(build: Path, threads: int, scratch: Path) -> bool:
    data = corpora.embeddings()
    table = Table("T4", build, threads, scratch)
    table.add(data, [(FaissFlat(data, threads), 2), (Panorama(data, threads, False), 2)])
    table.add(data, [(FaissFlatSingly(data, threads), 4), (Panorama(data, threads, True), None)], singly=True)
    return table.finish()


def t5(build: Path, threads: int, scratch: Path) -> bool:
    table = Table("T5", build, threads, scratch)
    for metric, target in (("manhattan", 10), ("jaccard", 2)):
        data = corpora.fashion(metric)
        table.add(data, [(FaissFlat(data, threads), target), (SklearnBrute(data, threads), target)])
    data = corpora.fashion("hamming")
    table.add(data, [(FaissBinary(data, threads), 2)])
    data = corpora.tf_idf()
    table.add(data, [(SklearnBrute(data, threads), 5)])
    return table.finish()


def gaussian(build: Path, threads: int, scratch: Path) -> bool:
    table = Table("Where projections prune nothing", build, threads, scratch)
    for dimensions in (128, 768):
        data = datasets.gaussian(dimensions)
        table.add(data, [(FaissFlat(data, threads), 1)])
        table.add(data, [(FaissFlatSingly(data, threads), 1)], singly=True)
    return table.finish()
