"""The whole of `knn search`, from starting the program to its last line, against a peer's query call."""

import json
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
from contenders import Contender
from datasets import Dataset
from race import ROUNDS, check, true_rows, tune
from report import print_row, print_verdict

K = 10


class Server:
    def __init__(self, build: Path, address: str, pid: int, scratch: Path) -> None:
        self.build, self.address, self.pid = build, address, pid
        self.port = int(address.rpartition(":")[2])
        self.output = scratch / "output.csv"

    def knn(self, *words: str | Path) -> float:
        """Returns the seconds that the command took, and leaves what it printed in `output`."""
        with self.output.open("wb") as out:
            start = time.perf_counter()
            command = [self.build / "bin/knn", *words, "--server", self.address]
            subprocess.run(command, stdout=out, stderr=subprocess.DEVNULL, check=True)
            return time.perf_counter() - start


@contextmanager
def serve(
    build: Path, threads: int, scratch: Path, kept: Path | None = None, end: int = signal.SIGTERM
) -> Iterator[Server]:
    """Its data is in a folder of its own, unless one that is to be `kept` is given."""
    flags = ["--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0", "--threads", str(threads)]
    with (
        tempfile.TemporaryDirectory(dir=scratch) as folder,
        subprocess.Popen([build / "bin/knnd", "--data-dir", kept or folder, *flags], stderr=subprocess.PIPE) as server,
    ):
        try:
            assert server.stderr
            address = next(
                entry["address"] for entry in map(json.loads, server.stderr) if entry["event"] == "listening"
            )
            yield Server(build, address, server.pid, scratch)
        finally:
            server.send_signal(end)
            server.communicate()


def run(data: Dataset, peer: Contender, target: float, build: Path, threads: int, scratch: Path) -> bool:
    """Prints the table, and returns whether every answer was right."""
    print(f"\n`knn search` on {threads} thread(s): {data}, {len(data.queries):,} queries, k = {K}\n")
    peer.build(tune(peer, data, [K])[K][1])
    np.save(scratch / "points.npy", data.points)
    np.save(scratch / "queries.npy", data.queries)
    with serve(build, threads, scratch) as server:
        imported = server.knn("import", "bench", scratch / "points.npy")
        search = ("search", "bench", scratch / "queries.npy", "--k", str(K))
        times = [(server.knn(*search), peer.query(K, len(data.queries))) for _ in range(ROUNDS)]
    found = np.loadtxt(server.output, np.int64, delimiter=",", skiprows=1, usecols=2)
    is_right = len(found) == K * len(data.queries) and check(data, found, true_rows(data, K))[1]
    own, other = median(own for own, _ in times), median(other for _, other in times)
    print_row(["knn import", "knn search", f"{peer.name} query", "peer / knn"], is_header=True)
    print_row(
        [f"{imported:.2f} s", f"{own:.3f} s" + ("" if is_right else " WRONG"), f"{other:.3f} s", f"{other / own:.2f}"]
    )
    print()
    print_verdict("the whole command", other / own, target)
    return is_right
