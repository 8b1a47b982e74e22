"""The peers that scan. Under cosine they take the product, as the vectors are of length 1."""

from importlib.metadata import version
from typing import Any

import faiss
import numpy as np
from contenders import Library, Setting
from datasets import Dataset, Floats, SparseDataset
from sklearn.neighbors import NearestNeighbors

FAISS_METRICS = {
    "euclidean": faiss.METRIC_L2,
    "cosine": faiss.METRIC_INNER_PRODUCT,
    "manhattan": faiss.METRIC_L1,
    "jaccard": faiss.METRIC_Jaccard,
}


class FaissFlat(Library):
    name = f"FAISS flat {version('faiss-cpu')}"
    # The queries and the points in a tile of its matrix product, (0, 0) being its loop without one; and whether each
    # thread searches its own share of the queries, which can beat FAISS's own threading.
    settings = tuple(
        (*tile, shares) for tile in ((4096, 1024), (1024, 4096), (256, 1024), (64, 2048), (0, 0)) for shares in (0, 1)
    )

    def __init__(self, data: Dataset, threads: int) -> None:
        super().__init__(data, threads)
        self.settings = [setting for setting in self.settings if threads > 1 or not setting[2]]
        if data.metric not in ("euclidean", "cosine"):  # It takes no matrix product then.
            self.settings = [setting for setting in self.settings if not setting[0]]

    def make(self, setting: Setting) -> Any:
        self.in_shares = bool(setting[2])
        faiss.cvar.distance_compute_blas_threshold = 1 if setting[0] else 2**31 - 1
        if setting[0]:
            faiss.cvar.distance_compute_blas_query_bs, faiss.cvar.distance_compute_blas_database_bs = setting[:2]
        index = faiss.IndexFlat(self.data.points.shape[1], FAISS_METRICS[self.data.metric])
        index.add(self.data.points)
        return index

    def search(self, k: int, count: int) -> Any:
        if self.in_shares:
            return self.search_in_shares(self.index.search, k, count)
        return self.index.search(self.data.queries[:count], k)


class FaissFlatSingly(FaissFlat):
    name = FaissFlat.name + ", singly"

    def __init__(self, data: Dataset, threads: int) -> None:
        super().__init__(data, threads)
        self.settings = [(0, 0, 0), (4096, 1024, 0)]

    def search(self, k: int, count: int) -> Any:
        return self.search_singly(self.index.search, k, count)


class Panorama(Library):
    """Behind a PCA rotation, which it needs in order to prune."""

    def __init__(self, data: Dataset, threads: int, singly: bool) -> None:
        super().__init__(data, threads)
        self.name = "FAISS Panorama" + (", singly" if singly else "")
        self.singly = singly
        # Its levels and its batch size.
        self.settings = [(levels, batch) for levels in (4, 8, 16, 32) for batch in (128, 512, 2048)]
        self.rotation = faiss.PCAMatrix(data.points.shape[1], data.points.shape[1])
        self.rotation.train(data.points)
        self.rotated = self.rotation.apply(data.points)

    def make(self, setting: Setting) -> Any:
        index = faiss.IndexFlatL2Panorama(self.rotated.shape[1], *setting)
        index.add(self.rotated)
        return index

    def search(self, k: int, count: int) -> Any:
        def search(queries: Floats, k: int) -> Any:
            return self.index.search(self.rotation.apply(queries), k)

        return self.search_singly(search, k, count) if self.singly else search(self.data.queries[:count], k)


class FaissBinary(Library):
    name = f"FAISS binary flat {version('faiss-cpu')}"
    # Whether it keeps a heap or counts, and the queries that it takes at a time.
    settings = tuple((heap, batch) for heap in (0, 1) for batch in (32, 256, 4096))

    def make(self, setting: Setting) -> Any:
        self.packed = np.packbits(self.data.queries > 0, axis=1)
        index = faiss.IndexBinaryFlat(self.data.points.shape[1])
        index.use_heap, index.query_batch_size = bool(setting[0]), setting[1]
        index.add(np.packbits(self.data.points > 0, axis=1))
        return index

    def search(self, k: int, count: int) -> Any:
        return self.index.search(self.packed[:count], k)


class SklearnBrute(Library):
    name = f"scikit-learn brute {version('scikit-learn')}"
    # Whether each thread searches its own share of the queries.
    settings = ((0,), (1,))

    def make(self, setting: Setting) -> Any:
        self.in_shares = bool(setting[0])
        points, self.queries = self.data.points, self.data.queries
        if isinstance(self.data, SparseDataset):
            points, self.queries = self.data.point_matrix, self.data.query_matrix
        elif self.data.metric == "jaccard":
            points, self.queries = points > 0, self.queries > 0
        jobs = 1 if self.in_shares else self.threads
        return NearestNeighbors(algorithm="brute", metric=self.data.metric, n_jobs=jobs).fit(points)

    def search(self, k: int, count: int) -> Any:
        shares = np.array_split(np.arange(count), self.threads if self.in_shares else 1)
        found = self.pool.map(lambda share: self.index.kneighbors(self.queries[share], k)[1], shares)
        return None, np.concatenate(list(found))
