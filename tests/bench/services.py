"""Contenders that are a server's clients, each with one call at a time: see crowd.h."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from command_line import Server
from contenders import Program
from datasets import Dataset
from dials import K, KnnGraph
from race import ROUNDS

import knn

COLLECTION = "bench"
UNARY, STREAM, EMPTY = range(3)


class Crowd(Program):
    def latency(self, share: float) -> float:
        """The seconds within which that share of the last round's calls were answered."""
        return self.ask("latency", round(10_000 * share), 0)


class Service(Crowd):
    """knnd's clients. A setting is their number, and UNARY, STREAM or EMPTY. The dial is as KnnGraph's."""

    notches, describe = KnnGraph.notches, KnnGraph.describe

    def __init__(self, server: Server, data: Dataset, scratch: Path, way: int = UNARY) -> None:
        super().__init__(server.build / "bin/service_contender", data, 1, scratch)
        self.name, self.way = "knn, " + ("unary", "streams", "empty calls")[way], way
        self.ask("port", server.port, 0)
        self.gather(1)

    def gather(self, clients: int) -> None:
        self.build((clients, self.way))

    def turn(self, notch: int) -> None:
        self.ask("ask_recall", notch, 0)

    def slide(self, stored: int) -> int:
        """Every 10 ms, adds 10 of the points after the `stored` ones and deletes the oldest 10. 0 stops that.

        Returns how many have been replaced so far.
        """
        return int(self.ask("slide", stored, 0))

    def moved_before(self, call: int) -> int:
        """That number, as it was when a call of the last round began."""
        return int(self.ask("moved", call, 0))


@dataclass(frozen=True)
class Pace:
    rate: float
    p99: float

    def cells(self) -> list[str]:
        return [f"{self.rate:,.0f}", f"{1e3 * self.p99:.3f} ms"]


def one_round(crowd: Crowd, count: int) -> Pace:
    return Pace(count / crowd.query(K, count), crowd.latency(0.99))


def take_turns(crowds: Sequence[Crowd], seconds: float) -> list[Pace]:
    """The medians of rounds of about that length, each after a warm-up."""
    rounds = [[one_round(one, int(seconds * one_round(one, 300).rate)) for one in crowds] for _ in range(ROUNDS)]
    return [Pace(median(one.rate for one in own), median(one.p99 for one in own)) for own in zip(*rounds, strict=True)]


def fill(server: Server, data: Dataset, index: str, rows: int | None = None) -> None:
    """Makes the collection anew from the first rows, whose ids are their numbers, and lets it settle."""
    with knn.Client(server.address, tls=False) as client:
        for old in client.list_collections():
            client.delete_collection(old.name)
        client.create_collection(COLLECTION, data.points, index=index, metric=data.metric)
        client.upsert_points(COLLECTION, data.points[:rows])
        client.wait_collection(COLLECTION)
