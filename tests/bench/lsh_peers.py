"""The peers that hash. Each offers only the settings that just reach a recall on the queries whose truth is given."""

import gc
import multiprocessing
from bisect import bisect_left
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from itertools import pairwise
from typing import Any, ClassVar

import faiss
import numpy as np
from contenders import Library, Setting
from datasets import Dataset, Rows, SetDataset
from datasketch import MinHash, MinHashLSH
from numpy.typing import NDArray
from race import check
from scipy.sparse import csr_matrix

Hashes = NDArray[np.uint32]


class FaissLsh(Library):
    """IndexLSH with a rotation and trained thresholds, which centre the data, inside IndexRefineFlat."""

    name = f"FAISS IndexLSH {version('faiss-cpu')}"
    # 0 is no PCA.
    PCA_DIMENSIONS = (0, 32, 64, 128)
    BITS = (128, 256, 512, 1024)
    K_FACTORS = range(1, 64)

    def __init__(self, data: Dataset, threads: int, truth: Rows, recall: float) -> None:
        super().__init__(data, threads)
        self.hashers: dict[Setting, Any] = {}
        # A setting is those three, and whether each thread searches its own share of the queries.
        self.settings = []
        for dimensions in self.PCA_DIMENSIONS:
            self.train(dimensions)
            for bits in self.BITS:
                if factor := self.least_factor(dimensions, bits, truth, recall):
                    self.settings += [(dimensions, bits, factor, shares) for shares in range(min(threads, 2))]

    def train(self, dimensions: int) -> None:
        points = self.data.points
        if dimensions:
            pca = faiss.PCAMatrix(points.shape[1], dimensions)
            pca.train(points)
            points = pca.apply(points)
        for bits in self.BITS:
            index = faiss.IndexLSH(points.shape[1], bits, True, True)
            index.train(points)
            index.add(points)
            self.hashers[dimensions, bits] = faiss.IndexPreTransform(pca, index) if dimensions else index

    def least_factor(self, dimensions: int, bits: int, truth: Rows, recall: float) -> int | None:
        index = self.make((dimensions, bits, 1, 0))

        def reaches(factor: int) -> bool:
            index.k_factor = factor
            found = index.search(self.data.queries[: len(truth)], truth.shape[1])[1]
            return check(self.data, found, truth)[0] >= recall

        place = bisect_left(self.K_FACTORS, True, key=reaches)
        return self.K_FACTORS[place] if place < len(self.K_FACTORS) else None

    def describe(self, setting: Setting) -> str:
        return (f"PCA to {setting[0]}, " if setting[0] else "") + f"{setting[1]} bits, k_factor {setting[2]}"

    def make(self, setting: Setting) -> Any:
        index = faiss.IndexRefineFlat(self.hashers[setting[:2]], faiss.swig_ptr(self.data.points))
        index.k_factor, self.in_shares = setting[2], bool(setting[3])
        return index

    def search(self, k: int, count: int) -> Any:
        if self.in_shares:
            return self.search_in_shares(self.index.search, k, count)
        return self.index.search(self.data.queries[:count], k)


class MinHashes:
    """datasketch's hash functions. A token's number serves as its hash, which spares it SHA-1."""

    def __init__(self, count: int, tokens: int) -> None:
        self.whole = MinHash(count, hashfunc=int)
        singletons = MinHash.generator(([token] for token in range(tokens)), num_perm=count, hashfunc=int)
        self.of_tokens = np.array([one.hashvalues for one in singletons])

    def blank(self, count: int) -> MinHash:
        """An empty MinHash of the first functions."""
        permutations = self.whole.permutations[:, :count].copy()
        return MinHash(count, hashfunc=int, permutations=permutations, scheme=self.whole.scheme)

    def of(self, sets: csr_matrix, first: int, last: int) -> Hashes:
        """What a range of the functions gives each set: the least over its tokens."""
        table, empty = np.ascontiguousarray(self.of_tokens[:, first:last]), self.whole.hashvalues[0]
        return np.array([table[sets.indices[a:b]].min(0, initial=empty) for a, b in pairwise(sets.indptr)])


class MinHashSearcher:
    """A MinHashLSH with an exact rerank, as a forked process holds it."""

    adopted: ClassVar["MinHashSearcher"]

    def __init__(self, data: SetDataset, tables: MinHashLSH, blank: MinHash) -> None:
        self.data, self.tables, self.blank = data, tables, blank
        self.sizes = np.diff(data.point_matrix.indptr)

    def adopt(self) -> None:
        MinHashSearcher.adopted = self
        gc.disable()  # A collection would walk every bucket.

    @staticmethod
    def search(queries: Rows, k: int) -> Rows:
        return np.array([MinHashSearcher.adopted.nearest(query, k) for query in queries], np.int64).reshape(-1, k)

    def nearest(self, query: int, k: int) -> Rows:
        """Filled up with -1 if the tables bring too few."""
        queries = self.data.query_matrix
        tokens = queries.indices[queries.indptr[query] : queries.indptr[query + 1]]
        minhash = self.blank.copy()
        minhash.update_batch(tokens.tolist())
        # In order, the rows are read faster.
        rows = np.sort(np.array(self.tables.query(minhash), np.int32))
        is_asked = np.zeros(queries.shape[1], np.float32)
        is_asked[tokens] = 1
        shared = self.data.point_matrix[rows] @ is_asked
        distances = -shared / (self.sizes[rows] + len(tokens) - shared)
        best = np.argpartition(distances, k)[:k] if len(rows) > k else np.arange(len(rows))
        found = np.full(k, -1)
        found[: len(best)] = rows[best[np.argsort(distances[best])]]
        return found


class Datasketch(Library):
    """MinHashLSH in a process for each thread, as it holds the GIL."""

    name = f"datasketch MinHashLSH {version('datasketch')}"
    BAND_ROWS = (1, 2, 3, 4)
    MOST_HASHES = 6144
    BANDS_AT_ONCE = 128
    data: SetDataset

    def __init__(self, data: SetDataset, threads: int, truth: Rows, recall: float) -> None:
        super().__init__(data, threads)
        self.hashes = MinHashes(self.MOST_HASHES, data.point_matrix.shape[1])
        self.processes: dict[Setting, ProcessPoolExecutor] = {}
        # For each number of rows in a band, the hits that each number of bands would bring.
        hits = {rows: np.zeros(self.MOST_HASHES // rows) for rows in self.BAND_ROWS}
        for query, distances in enumerate(data.rough_distances(len(truth))):
            near = data.point_matrix[distances <= distances[truth[query, -1]]]
            asked, others = (self.hashes.of(sets, 0, self.MOST_HASHES) for sets in (data.query_matrix[query], near))
            for rows, total in hits.items():
                collides = (others == asked)[:, : len(total) * rows].reshape(len(others), -1, rows).all(2)
                total += np.minimum(np.logical_or.accumulate(collides, axis=1).sum(0), truth.shape[1])
        # A setting is the bands and the rows in each.
        reached = {rows: total / truth.size >= recall for rows, total in hits.items()}
        self.settings = [(int(enough.argmax()) + 1, rows) for rows, enough in reached.items() if enough.any()]

    def describe(self, setting: Setting) -> str:
        return f"{setting[0]} bands of {setting[1]} rows"

    def fill(self, bands: int, rows: int) -> MinHashLSH:
        """With only the buckets that some query opens. Queries get the same candidates from smaller tables, and it
        saves the minutes and gigabytes that inserting each point would take."""
        tables = MinHashLSH(num_perm=bands * rows, params=(bands, rows))
        points = np.arange(len(self.data.points)).astype(object)
        mixers = np.random.default_rng(0).integers(0, 2**64, rows, np.uint64)
        for first in range(0, bands, self.BANDS_AT_ONCE):
            last = min(first + self.BANDS_AT_ONCE, bands)
            stored, asked = (
                self.hashes.of(sets, first * rows, last * rows).reshape(sets.shape[0], -1, rows)
                for sets in (self.data.point_matrix, self.data.query_matrix)
            )
            for band, table in enumerate(tables.hashtables[first:last]):
                keys = stored[:, band] @ mixers
                order = np.argsort(keys)
                opened, queries = np.unique(asked[:, band] @ mixers, return_index=True)
                starts, ends = (np.searchsorted(keys[order], opened, side) for side in ("left", "right"))
                members = points[order].tolist()
                for query, start, end in zip(queries.tolist(), starts.tolist(), ends.tolist(), strict=True):
                    if start < end:
                        table.insert(tables._H(asked[query, band]), *members[start:end])
        return tables

    def make(self, setting: Setting) -> Any:
        if setting not in self.processes:
            tables = self.fill(*setting)
            searcher = MinHashSearcher(self.data, tables, self.hashes.blank(tables.h))
            forking = multiprocessing.get_context("fork")
            self.processes[setting] = ProcessPoolExecutor(self.threads, forking, searcher.adopt)
        return self.processes[setting]

    def search(self, k: int, count: int) -> Any:
        shares = np.array_split(np.arange(count), self.threads)
        return None, np.concatenate(list(self.index.map(MinHashSearcher.search, shares, [k] * self.threads)))
