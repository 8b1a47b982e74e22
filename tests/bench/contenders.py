"""The one interface of the engine and its peers."""

import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from datasets import Dataset, Floats, Rows

Setting = tuple[int, ...]
INDEX_FIELDS = {"auto": 1, "flat": 2, "kd-tree": 3, "ball-tree": 4, "vp-tree": 5, "lsh": 6, "graph": 7}


class Contender(ABC):
    name: str
    settings: Sequence[Setting]

    @abstractmethod
    def build(self, setting: Setting) -> float:
        """Returns the seconds taken."""

    @abstractmethod
    def query(self, k: int, count: int) -> float:
        """Answers the first `count` queries in one batch, and returns the seconds taken."""

    @abstractmethod
    def rows(self) -> Rows:
        """What the last batch found, one query after another."""


def compile_peer(name: str, scratch: Path, *flags: str) -> Path:
    """Compiles NAME_contender.cc for this processor, once for each set of flags."""
    source = Path(__file__).resolve().with_name(f"{name}_contender.cc")
    program = scratch / f"{name}{hash(flags):x}"
    if not program.exists():
        tuned = ["-std=c++20", "-O3", "-march=native", "-DNDEBUG", f"-I{source.parents[2]}"]
        subprocess.run(["c++", *tuned, source, *flags, "-o", program], check=True)
    return program


class Program(Contender):
    """A C++ contender, which times itself: see driver.h. It ends when this object does."""

    def __init__(self, program: Path, data: Dataset, threads: int, scratch: Path) -> None:
        self.output = scratch / "rows"
        data.points.tofile(scratch / "points")
        data.queries.tofile(scratch / "queries")
        arguments = [program, scratch / "points", scratch / "queries", data.points.shape[1], threads, self.output]
        arguments.append(data.spec())
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([str(word) for word in arguments], stdin=pipe, stdout=pipe, text=True)
        self.ask("save", 0, 0)  # Once it answers, it has read the files.

    def __del__(self) -> None:
        self.process.communicate()

    def ask(self, command: str, a: int, b: int) -> float:
        assert self.process.stdin and self.process.stdout
        print(command, a, b, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())

    def build(self, setting: Setting) -> float:
        return self.ask("build", *setting)

    def query(self, k: int, count: int) -> float:
        return self.ask("query", k, count)

    def rows(self) -> Rows:
        self.ask("save", 0, 0)
        return np.fromfile(self.output, np.uint32).astype(np.int64)


class Knn(Program):
    def __init__(
        self, build: Path, data: Dataset, threads: int, scratch: Path, index: str, singly: bool = False
    ) -> None:
        super().__init__(build / "bin/knn_contender", data, threads, scratch)
        self.name = f"knn {index}" + (", singly" if singly else "")
        self.settings = [(int(singly), INDEX_FIELDS[index])]

    def filter(self, percent: int) -> None:
        """From the next build on, queries pass only the rows whose number times 37, modulo 100, is below this."""
        self.ask("filter", percent, 0)

    def aim(self, recall: float) -> None:
        """From the next build on, lsh has this recall target, to three places."""
        self.ask("recall", round(1000 * recall), 0)

    def index_bytes(self) -> float:
        """The memory of the index, without the points."""
        return self.ask("bytes", 0, 0)

    def distances(self) -> float:
        """How many an average query of the last batch computed."""
        return self.ask("distances", 0, 0)

    def choice(self) -> str:
        """The index that was built."""
        return {field: name for name, field in INDEX_FIELDS.items()}[int(self.ask("choice", 0, 0))]


class Library(Contender):
    """A peer with a Python interface."""

    def __init__(self, data: Dataset, threads: int) -> None:
        self.data, self.threads = data, threads
        self.pool = ThreadPoolExecutor(threads, initializer=faiss.omp_set_num_threads, initargs=(1,))

    def search_in_shares(self, search: Callable[[Floats, int], Any], k: int, count: int) -> Any:
        """Has each thread search its own share of the queries."""
        shares = self.pool.map(lambda share: search(share, k), np.array_split(self.data.queries[:count], self.threads))
        return None, np.concatenate([rows for _, rows in shares])

    def search_singly(self, search: Callable[[Floats, int], Any], k: int, count: int) -> Any:
        return None, np.concatenate([search(self.data.queries[i : i + 1], k)[1] for i in range(count)])

    @abstractmethod
    def make(self, setting: Setting) -> Any: ...

    @abstractmethod
    def search(self, k: int, count: int) -> Any: ...

    def build(self, setting: Setting) -> float:
        start = time.perf_counter()
        self.index = self.make(setting)
        return time.perf_counter() - start

    def query(self, k: int, count: int) -> float:
        start = time.perf_counter()
        _, self.found = self.search(k, count)
        return time.perf_counter() - start

    def rows(self) -> Rows:
        return np.asarray(self.found, np.int64).ravel()
