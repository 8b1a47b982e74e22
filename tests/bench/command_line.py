"""The whole of `knn search`, from starting the program to its last line, against the query call of cKDTree."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
from contenders import CKdTree
from datasets import Dataset
from race import ROUNDS, check, true_rows, tune
from report import print_row, print_verdict

K = 10


@contextmanager
def serve(build: Path, threads: int, folder: Path) -> Iterator[str]:
    """Yields the address of a server."""
    flags = ["--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0", "--threads", str(threads)]
    with subprocess.Popen([build / "bin/knnd", "--data-dir", folder, *flags], stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr
            yield next(entry["address"] for entry in map(json.loads, server.stderr) if entry["event"] == "listening")
        finally:
            server.terminate()
            server.communicate()


def run(data: Dataset, build: Path, threads: int, scratch: Path) -> bool:
    """Prints the table, and returns whether every answer was right."""
    print(f"\n`knn search` on {threads} thread(s): {data}, {len(data.queries):,} queries, k = {K}\n")
    peer = CKdTree(data, threads)
    peer.build(tune(peer, data, [K])[K][1])
    np.save(scratch / "points.npy", data.points)
    np.save(scratch / "queries.npy", data.queries)
    output = scratch / "hits.csv"
    with serve(build, threads, scratch / "data") as address:

        def knn(*words: str | Path) -> float:
            with output.open("wb") as out:
                start = time.perf_counter()
                command = [build / "bin/knn", *words, "--server", address]
                subprocess.run(command, stdout=out, stderr=subprocess.DEVNULL, check=True)
                return time.perf_counter() - start

        imported = knn("import", "bench", scratch / "points.npy")
        search = ("search", "bench", scratch / "queries.npy", "--k", str(K))
        times = [(knn(*search), peer.query(K, len(data.queries))) for _ in range(ROUNDS)]
    found = np.loadtxt(output, np.int64, delimiter=",", skiprows=1, usecols=2)
    is_right = len(found) == K * len(data.queries) and check(data, found, true_rows(data, K))[1]
    own, other = median(own for own, _ in times), median(other for _, other in times)
    print_row(["knn import", "knn search", f"{peer.name} query", "cKDTree / knn"], is_header=True)
    print_row(
        [f"{imported:.2f} s", f"{own:.3f} s" + ("" if is_right else " WRONG"), f"{other:.3f} s", f"{other / own:.2f}"]
    )
    print()
    print_verdict("the whole command", other / own, 4)
    return is_right
