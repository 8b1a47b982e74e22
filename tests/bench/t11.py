"""T11: durable writes beside RocksDB's own, and a restart beside the import."""

import signal
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import median

import numpy as np
from clients import Cpp
from command_line import Server, serve
from contenders import Program, compile_peer
from datasets import Dataset
from dials import K
from report import Scorecard, print_row
from services import COLLECTION

import knn

ROUNDS = 5
BATCH_BYTES = (1 << 18, 1 << 20, 1 << 22)


def time_import(server: Server, writer: Cpp, data: Dataset, index: str) -> tuple[float, float]:
    """The seconds until the last write is acknowledged, and until the collection has settled."""
    with knn.Client(server.address, tls=False) as client:
        for old in client.list_collections():
            client.delete_collection(old.name)
        client.create_collection(COLLECTION, data.points, index=index)
        written = writer.build((0, 0))
        start = time.perf_counter()
        assert client.wait_collection(COLLECTION).point_count == len(data.points)
        return written, written + time.perf_counter() - start


def answers(server: Server, data: Dataset) -> np.ndarray:
    with knn.Client(server.address, tls=False) as client:
        return client.search(COLLECTION, data.queries[:100], k=K).ids


def cached(folder: Path) -> list[Path]:
    """An index that is built anew is cached under another name."""
    time.sleep(1)
    return sorted(folder.glob("*/*.cache"))


def run(cases: Iterable[tuple[Dataset, str]], build: Path, threads: int, scratch: Path) -> bool:
    """Prints the table, and returns whether each restart gave the same answers from the same cached index."""
    print(f"\nT11: rows a second, and seconds, with the client on the same {threads} core(s)\n")
    titles = [
        "Data",
        "Index",
        "knn",
        "RocksDB",
        "Share",
        "The import",
        "A restart after kill -9",
        "after a stop",
        "Built",
    ]
    print_row(titles, is_header=True)
    card = Scorecard()
    for data, index in cases:
        peer = Program(compile_peer("rocksdb", scratch, "-lrocksdb"), data, threads, scratch)
        settings = [(size // data.points[0].nbytes, lz4) for size in BATCH_BYTES for lz4 in (0, 1)]
        best = min(settings, key=lambda setting: min(peer.build(setting) for _ in range(2)))
        with tempfile.TemporaryDirectory(dir=scratch) as name:
            folder = Path(name)
            with serve(build, threads, scratch, folder, signal.SIGKILL) as server:
                writer, rounds = Cpp(server, data, threads, scratch), []
                for _ in range(ROUNDS):
                    rounds.append((peer.build(best), *time_import(server, writer, data, index)))
                    files = cached(folder)
                before = answers(server, data)
            restarts, is_kept = [], bool(files)
            for _ in range(2):
                start = time.perf_counter()
                with serve(build, threads, scratch, folder) as server:
                    card.all_right &= np.array_equal(answers(server, data), before)
                    restarts.append(time.perf_counter() - start)
                is_kept &= cached(folder) == files
        alone, written, imported = map(median, zip(*rounds, strict=True))
        rates = [f"{len(data.points) / seconds:,.0f}" for seconds in (written, alone)]
        times = [f"{seconds:.2f} s" for seconds in (imported, *restarts)]
        print_row([data, index, *rates, f"{alone / written:.2f}", *times, "nothing" if is_kept else "AGAIN"])
        card.all_right &= is_kept
        card.verdicts.append((f"{data.name}, {index}, writes beside RocksDB's", alone / written, 0.5))
        card.verdicts.append((f"{data.name}, {index}, the import over a restart", imported / max(restarts), 1))
    return card.finish()
