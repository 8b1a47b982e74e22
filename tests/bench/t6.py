"""T6: LSH at a recall of 0.9, in process, and knn's curve of recall, speed and memory."""

from bisect import bisect_left
from pathlib import Path

import corpora
import numpy as np
from contenders import Contender, Knn
from datasets import Dataset, Rows
from lsh_peers import Datasketch, FaissLsh
from race import check, quick_rate, take_turns, tune
from report import Scorecard, print_row

K = 10
RECALL = 0.9
CURVE = (0.5, RECALL, 0.95, 0.99)
# A target is a floor, so a lower one reaches the recall that the peers are tuned to just reach.
LOWER_TARGETS = [percent / 100 for percent in range(60, 91, 2)]
CHECKED_QUERIES = 500
# For the points of the curve that race no peer.
CURVE_ROUNDS = 3


def answers(contender: Contender) -> Rows:
    contender.query(K, CHECKED_QUERIES)
    return contender.rows().reshape(CHECKED_QUERIES, K)


def is_ranked(data: Dataset, found: Rows) -> bool:
    """Whether each query has distinct rows, in the order of their true distances."""
    return all(len(set(rows)) == K and np.all(np.diff(data.distances(i, rows)) >= 0) for i, rows in enumerate(found))


class Table(Scorecard):
    def __init__(self, build: Path, threads: int, scratch: Path) -> None:
        super().__init__()
        self.build, self.threads, self.scratch = build, threads, scratch
        print(f"\nT6: {threads} thread(s), k = {K}, recall over {CHECKED_QUERIES} queries")

    def least_target(self, data: Dataset, truth: Rows) -> float:
        ours = Knn(self.build, data, self.threads, self.scratch, "lsh")

        def reaches(aim: float) -> bool:
            ours.aim(aim)
            ours.build(ours.settings[0])
            return check(data, answers(ours), truth)[0] >= RECALL

        return LOWER_TARGETS[bisect_left(LOWER_TARGETS[:-1], True, key=reaches)]

    def add(
        self, data: Dataset, kind: type[FaissLsh | Datasketch], target: float, most_considered: float | None = None
    ) -> None:
        """`target` is for the ratio of the rates, and `most_considered` for knn's share of the rows."""
        truth = data.nearest(CHECKED_QUERIES, K)
        peer = kind(data, self.threads, truth, RECALL)
        peer_rate, setting = tune(peer, data, [K])[K]
        peer.build(setting)

        print(f"\n{data}, {data.metric}\n")
        print_row(["Index", "Target", "Recall", "Queries a second", "Considered", "Build", "Memory"], is_header=True)
        raced = self.least_target(data, truth)
        for aim in (*sorted({*CURVE, raced}), None):
            ours = Knn(self.build, data, self.threads, self.scratch, "lsh" if aim else "flat")
            if aim:
                ours.aim(aim)
            seconds = ours.build(ours.settings[0])
            entry = (ours, quick_rate(ours, data, K))
            if aim == raced:
                rate, peer_rate = take_turns([entry, (peer, peer_rate)], data, K)
            else:
                [rate] = take_turns([entry], data, K, CURVE_ROUNDS)
            found = answers(ours)
            recall, is_exact = check(data, found, truth)
            is_right = is_ranked(data, found) if aim else is_exact
            self.all_right &= is_right
            share = ours.distances() / len(data.points)
            figures = [f"{recall:.3f}" + ("" if is_right else " WRONG"), f"{rate:,.0f}", f"{share:.1%}"]
            print_row([ours.name, aim or "", *figures, f"{seconds:.1f} s", f"{ours.index_bytes() / 1e6:.0f} MB"])
            if aim == raced:
                self.verdicts.append((f"{data.name}, against {peer.name}", rate / peer_rate, target))
                self.verdicts.append((f"{data.name}, the recall over {RECALL}", recall / RECALL, 1))
                if most_considered:
                    name = f"{data.name}, {most_considered:.0%} of the rows over those considered"
                    self.verdicts.append((name, most_considered / share, 1))
        recall = check(data, answers(peer), truth)[0]
        print_row([f"{peer.name}, {peer.describe(setting)}", RECALL, f"{recall:.3f}", f"{peer_rate:,.0f}", "", "", ""])


def run(build: Path, threads: int, scratch: Path) -> bool:
    """Prints the tables, and returns whether every answer was right."""
    table = Table(build, threads, scratch)
    table.add(corpora.fashion(), FaissLsh, 2, most_considered=0.2)
    table.add(corpora.trigrams(), Datasketch, 10)
    return table.finish()
