"""The Python client beside the C++ one, through one server: from arrays in memory to the whole reply."""

from collections.abc import Iterable
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
from command_line import Server, serve
from contenders import Contender, Program
from datasets import Dataset, Rows
from race import ROUNDS, check, true_rows
from report import Scorecard, print_row

import knn

COLLECTION = "bench"
K = 10
TARGET = 0.7
IMPORT_ROUNDS = 5


class Cpp(Program):
    def __init__(self, server: Server, data: Dataset, threads: int, scratch: Path) -> None:
        super().__init__(server.build / "bin/client_contender", data, threads, scratch)
        self.ask("port", server.port, 0)


class Python(Contender):
    """Does what client_contender.cc does."""

    def __init__(self, client: knn.Client, data: Dataset) -> None:
        self.client, self.data = client, data
        rows = range(len(data.points))
        self.columns = {"ids": [str(row) for row in rows], "labels": [f"class {row % 10}" for row in rows]}

    def build(self, setting: tuple[int, ...]) -> float:
        start = perf_counter()
        self.client.upsert_points(COLLECTION, self.data.points, **(self.columns if setting[0] else {}))
        return perf_counter() - start

    def query(self, k: int, count: int) -> float:
        start = perf_counter()
        self.found = self.client.search(COLLECTION, self.data.queries[:count], k=k).ids
        return perf_counter() - start

    def rows(self) -> Rows:
        return self.found.astype(np.int64).ravel()


def time_import(contender: Contender, client: knn.Client, data: Dataset, labeled: bool) -> float:
    """Until the last write is acknowledged. Leaves the collection."""
    for old in client.list_collections():
        client.delete_collection(old.name)
    client.create_collection(COLLECTION, data.points)
    seconds = contender.build((int(labeled), 0))
    stored = client.get_collection(COLLECTION)
    assert (stored.point_count, stored.labeled_count) == (len(data.points), labeled * len(data.points))
    return seconds


def run(sets: Iterable[Dataset], build: Path, threads: int, scratch: Path) -> bool:
    """Prints the table, and returns whether every answer was right."""
    print(f"\nThe clients, in rows a second: a server of {threads} thread(s), k = {K}\n")
    print_row(["Data", "Call", "C++", "Python", "Python / C++"], is_header=True)
    card = Scorecard()

    def add(data: Dataset, call: str, rows: int, rounds: list[list[float]]) -> None:
        cpp, python = (rows / median(seconds) for seconds in zip(*rounds, strict=True))
        print_row([data, call, f"{cpp:,.0f}", f"{python:,.0f}", f"{python / cpp:.2f}"])
        card.verdicts.append((f"{data.name}, {call}", python / cpp, TARGET))

    with serve(build, threads, scratch) as server, knn.Client(server.address, tls=False) as client:
        for data in sets:
            both = [Cpp(server, data, threads, scratch), Python(client, data)]
            for call, labeled in ("import", False), ("import with ids and labels", True):
                rounds = [[time_import(one, client, data, labeled) for one in both] for _ in range(IMPORT_ROUNDS)]
                add(data, call, len(data.points), rounds)
            client.wait_collection(COLLECTION)
            count = len(data.queries)
            add(data, "search", count, [[one.query(K, count) for one in both] for _ in range(ROUNDS)])
            truth = true_rows(data, K)
            card.all_right &= all(len(one.rows()) == K * count and check(data, one.rows(), truth)[1] for one in both)
    return card.finish()
