"""The peers that search trees."""

import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from contenders import Library, Program, Setting, compile_peer
from datasets import Dataset
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn.neighbors import BallTree

LEAF_SIZES = (8, 16, 32, 64, 128)


class Nanoflann(Program):
    settings = tuple((leaf, unrolled) for leaf in LEAF_SIZES for unrolled in (0, 1))

    def __init__(self, headers: Path, data: Dataset, threads: int, scratch: Path) -> None:
        program = compile_peer("nanoflann", scratch, "-fopenmp", f"-DDIMENSIONS={data.points.shape[1]}", f"-I{headers}")
        super().__init__(program, data, threads, scratch)
        digits = re.findall(r"define NANOFLANN_VERSION 0x(\w+)", (headers / "nanoflann.hpp").read_text())[0]
        self.name = "nanoflann " + ".".join(str(int(digit, 16)) for digit in digits)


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


class SklearnBallTree(Library):
    name = f"scikit-learn BallTree {version('scikit-learn')}"
    settings = tuple((leaf,) for leaf in (8, 32, 128))

    def make(self, setting: Setting) -> Any:
        return BallTree(self.data.points, leaf_size=setting[0])

    def search(self, k: int, count: int) -> Any:
        return self.search_in_shares(self.index.query, k, count)
