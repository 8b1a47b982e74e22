"""The engine and its peers behind one interface."""

import re
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from datasets import Dataset, Floats, Rows
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn.neighbors import BallTree

Setting = tuple[int, ...]
INDEX_FIELDS = {"kd-tree": 3, "ball-tree": 4, "vp-tree": 5}
LEAF_SIZES = (8, 16, 32, 64, 128)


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


class Program(Contender):
    """A C++ contender, which times itself: see driver.h. It ends when this object does."""

    def __init__(self, program: Path, data: Dataset, threads: int, scratch: Path) -> None:
        self.output = scratch / "rows"
        data.points.tofile(scratch / "points")
        data.queries.tofile(scratch / "queries")
        arguments = [program, scratch / "points", scratch / "queries", data.points.shape[1], threads, self.output]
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


class Nanoflann(Program):
    settings = tuple((leaf, unrolled) for leaf in LEAF_SIZES for unrolled in (0, 1))

    def __init__(self, headers: Path, data: Dataset, threads: int, scratch: Path) -> None:
        source = Path(__file__).resolve().with_name("nanoflann_contender.cc")
        program = scratch / f"nanoflann{data.points.shape[1]}"
        flags = ["-std=c++20", "-O3", "-march=native", "-DNDEBUG", "-fopenmp", f"-DDIMENSIONS={data.points.shape[1]}"]
        subprocess.run(["c++", *flags, f"-I{headers}", f"-I{source.parents[2]}", source, "-o", program], check=True)
        super().__init__(program, data, threads, scratch)
        digits = re.findall(r"define NANOFLANN_VERSION 0x(\w+)", (headers / "nanoflann.hpp").read_text())[0]
        self.name = "nanoflann " + ".".join(str(int(digit, 16)) for digit in digits)


class Library(Contender):
    """A peer with a Python interface."""

    def __init__(self, data: Dataset, threads: int) -> None:
        self.data, self.threads = data, threads
        self.pool = ThreadPoolExecutor(threads, initializer=faiss.omp_set_num_threads, initargs=(1,))

    def search_in_shares(self, search: Callable[[Floats, int], Any], k: int, count: int) -> Any:
        """Has each thread search its own share of the queries."""
        shares = self.pool.map(lambda share: search(share, k), np.array_split(self.data.queries[:count], self.threads))
        return None, np.concatenate([rows for _, rows in shares])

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


class Pykdtree(Library):
    name = f"pykdtree {version('pykdtree')}"
    settings = tuple((leaf, 0) for leaf in LEAF_SIZES)

    def make(self, setting: Setting) -> Any:
        return KDTree(self.data.points, leafsize=setting[0])

    def search(self, k: int, count: int) -> Any:
        return self.index.query(self.data.queries[:count], k, sqr_dists=True)


class CKdTree(Library):
    name = f"cKDTree {version('scipy')}"
    settings = tuple((leaf, balanced) for leaf in LEAF_SIZES for balanced in (0, 1))

    def make(self, setting: Setting) -> Any:
        return cKDTree(self.data.points, leafsize=setting[0], balanced_tree=bool(setting[1]))

    def search(self, k: int, count: int) -> Any:
        return self.index.query(self.data.queries[:count], k, workers=self.threads)


class FaissFlat(Library):
    name = f"FAISS flat {version('faiss-cpu')}"
    # The queries and the points in a tile of its matrix product, (0, 0) being its loop without one; and whether each
    # thread searches its own share of the queries, which can beat FAISS's own threading.
    settings = tuple((*tile, shares) for tile in ((4096, 1024), (256, 1024), (64, 2048), (0, 0)) for shares in (0, 1))

    def __init__(self, data: Dataset, threads: int) -> None:
        super().__init__(data, threads)
        self.settings = [setting for setting in self.settings if threads > 1 or not setting[2]]

    def make(self, setting: Setting) -> Any:
        self.in_shares = bool(setting[2])
        faiss.cvar.distance_compute_blas_threshold = 1 if setting[0] else 2**31 - 1
        if setting[0]:
            faiss.cvar.distance_compute_blas_query_bs, faiss.cvar.distance_compute_blas_database_bs = setting[:2]
        index = faiss.IndexFlatL2(self.data.points.shape[1])
        index.add(self.data.points)
        return index

    def search(self, k: int, count: int) -> Any:
        if self.in_shares:
            return self.search_in_shares(self.index.search, k, count)
        return self.index.search(self.data.queries[:count], k)


class SklearnBallTree(Library):
    name = f"scikit-learn BallTree {version('scikit-learn')}"
    settings = tuple((leaf,) for leaf in (8, 32, 128))

    def make(self, setting: Setting) -> Any:
        return BallTree(self.data.points, leaf_size=setting[0])

    def search(self, k: int, count: int) -> Any:
        return self.search_in_shares(self.index.query, k, count)
