"""The approximate peers. Each builds in several ways, and each way has a dial that trades speed for recall."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

import faiss
import hnswlib
import numpy as np
import scann
import usearch.index
from contenders import Library, Setting
from datasets import Dataset, Floats

DEGREES = (16, 32)
BUILD_WIDTH = 200
WIDTHS = sorted({round(10 * 1.05**step) for step in range(95)})
PROBES = sorted({round(1.05**step) for step in range(112)})


@dataclass(frozen=True)
class Way:
    peer: str
    settings: str
    build_seconds: float
    dial: str
    notches: Sequence[int]
    search: Callable[[int, Floats, int], Any]  # From a notch, queries and k, to distances and rows.
    in_shares: bool = False


class Dialled(Library):
    """A built index, whose one setting is its dial."""

    def __init__(self, data: Dataset, threads: int, way: Way) -> None:
        super().__init__(data, threads)
        self.way, self.name, self.notches = way, way.peer, way.notches

    def turn(self, notch: int) -> None:
        self.build((notch,))

    def describe(self, notch: int) -> str:
        return f"{self.way.settings}, {self.way.dial} {notch}"

    def make(self, setting: Setting) -> Any:
        return partial(self.way.search, *setting)

    def search(self, k: int, count: int) -> Any:
        if self.way.in_shares:
            return self.search_in_shares(self.index, k, count)
        return self.index(self.data.queries[:count], k)


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


# Under cosine the sets are unit vectors, so every peer takes the product, which spares it normalising them.


def hnsw_lib(data: Dataset, threads: int) -> Iterator[Way]:
    def search(index: Any, width: int, queries: Floats, k: int) -> Any:
        index.set_ef(width)
        return index.knn_query(queries, k, num_threads=threads)[::-1]

    for degree in DEGREES:
        index = hnswlib.Index("ip" if data.metric == "cosine" else "l2", data.points.shape[1])
        index.init_index(len(data.points), M=degree, ef_construction=BUILD_WIDTH)
        seconds = timed(index.add_items, data.points, num_threads=threads)
        yield Way(f"hnswlib {version('hnswlib')}", f"M {degree}", seconds, "ef", WIDTHS, partial(search, index))


def faiss_metric(data: Dataset) -> int:
    return int(faiss.METRIC_INNER_PRODUCT if data.metric == "cosine" else faiss.METRIC_L2)


def faiss_hnsw(data: Dataset, threads: int) -> Iterator[Way]:
    def search(index: Any, width: int, queries: Floats, k: int) -> Any:
        graph = faiss.downcast_index(index.base_index) if isinstance(index, faiss.IndexRefine) else index
        graph.hnsw.efSearch = width
        return index.search(queries, k)

    name, dimensions = f"FAISS HNSW{{}} {version('faiss-cpu')}", data.points.shape[1]
    for degree in DEGREES:
        flat = faiss.IndexHNSWFlat(dimensions, degree, faiss_metric(data))
        flat.hnsw.efConstruction = BUILD_WIDTH
        seconds = timed(flat.add, data.points)
        yield Way(name.format(""), f"M {degree}", seconds, "efSearch", WIDTHS, partial(search, flat))
        # The coded ones borrow the graph, which is better than one built on their codes.
        for bits, kind in ((4, faiss.ScalarQuantizer.QT_4bit), (8, faiss.ScalarQuantizer.QT_8bit)):
            coded = faiss.IndexHNSWSQ(dimensions, kind, degree, faiss_metric(data))
            coded.train(data.points)
            coded.storage.add(data.points)
            coded.hnsw, coded.ntotal = flat.hnsw, flat.ntotal
            refined = faiss.IndexRefineFlat(coded, faiss.swig_ptr(data.points))
            refined.k_factor = 2
            for index, note in ((coded, ""), (refined, ", refined")):
                settings = f"M {degree}, {bits} bits{note}"
                yield Way(name.format("-SQ"), settings, seconds, "efSearch", WIDTHS, partial(search, index))


def faiss_fast_scan(data: Dataset, threads: int) -> Iterator[Way]:
    def search(index: Any, factor: int, probes: int, queries: Floats, k: int) -> Any:
        index.k_factor, faiss.extract_index_ivf(index.base_index).nprobe = factor, probes
        return index.search(queries, k)

    dimensions = data.points.shape[1]
    codes = [f"IVF{{}},PQ{dimensions // width}x4fs" for width in (2, 4)] + ["PCAR128,IVF{},PQ128x4fs"]
    for recipe in (code.format(lists) for code in codes for lists in (256, 1024)):
        # A PCA centres the points, so only their L2 distances survive it.
        index = faiss.index_factory(dimensions, recipe + ",RFlat")
        seconds = timed(index.train, data.points) + timed(index.add, data.points)
        for factor in (2, 3, 5, 10, 20):
            settings = f"{recipe}, k_factor {factor}"
            peer = f"FAISS IVF FastScan {version('faiss-cpu')}"
            yield Way(peer, settings, seconds, "nprobe", PROBES, partial(search, index, factor), threads > 1)


def sca_nn(data: Dataset, threads: int) -> Iterator[Way]:
    def search(index: Any, reordered: int, leaves: int, queries: Floats, k: int) -> Any:
        return index.search_batched_parallel(queries, k, reordered, leaves)[::-1]

    is_product = data.metric == "cosine"
    for leaves, width in ((300, 2), (1000, 2), (300, 4), (1000, 4)):
        start = time.perf_counter()
        builder = scann.scann_ops_pybind.builder(data.points, 10, "dot_product" if is_product else "squared_l2")
        builder.tree(leaves, 1, len(data.points), spherical=is_product, quantize_centroids=True)
        builder.score_ah(width, anisotropic_quantization_threshold=0.2 if is_product else np.nan).reorder(100)
        index = builder.set_n_training_threads(threads).build()
        index.set_num_threads(threads)
        seconds = time.perf_counter() - start
        for reordered in (20, 30, 50, 100, 200):
            settings = f"{leaves} leaves, blocks of {width}, {reordered} reordered"
            peer = f"ScaNN {version('scann')}"
            yield Way(peer, settings, seconds, "leaves searched", PROBES, partial(search, index, reordered))


def u_search(data: Dataset, threads: int) -> Iterator[Way]:
    def search(index: Any, width: int, queries: Floats, k: int) -> Any:
        index.expansion_search = width
        return None, index.search(queries, k, threads=threads).keys

    # Its bytes are only for unit vectors.
    kinds = (("bf16", "ip"), ("i8", "cos")) if data.metric == "cosine" else (("bf16", "l2sq"),)
    for degree in DEGREES:
        for kind, metric in kinds:
            index = usearch.index.Index(ndim=data.points.shape[1], metric=metric, dtype=kind, connectivity=degree)
            seconds = timed(index.add, np.arange(len(data.points)), data.points, threads=threads)
            peer = f"USearch {version('usearch')}"
            yield Way(peer, f"connectivity {degree}, {kind}", seconds, "expansion", WIDTHS, partial(search, index))


PEERS = (hnsw_lib, faiss_hnsw, faiss_fast_scan, sca_nn, u_search)
