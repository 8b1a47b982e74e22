"""The resident memory of a server that holds one collection and is at rest, against its budget."""

import re
import time
from collections.abc import Iterable
from pathlib import Path

from command_line import serve
from datasets import Dataset
from dials import K
from report import Scorecard, print_row
from services import COLLECTION, fill

import knn

PROCESS_AND_STORE = (60 + 128) * 1e6
ID_BYTES = 12
# hnswlib's point at M = 16: its values, 32 links with their count, and a label.
HNSWLIB_BYTES = 33 * 4 + 8


def budget_for(data: Dataset, index: str) -> float:
    count, width = data.points.shape
    if index == "graph":
        return PROCESS_AND_STORE + 1.3 * count * (4 * width + HNSWLIB_BYTES)
    return PROCESS_AND_STORE + count * (4 * width + ID_BYTES + 32 + (2 if width > 64 else 6) * width)


def status(pid: int, field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def run(cases: Iterable[tuple[Dataset, str]], build: Path, threads: int, scratch: Path) -> bool:
    print("\nknnd's resident memory in MB, 3 s after an import and 1,000 queries\n")
    print_row(["Data", "Index", "Raw values", "At rest", "Budget", "Peak of the import"], is_header=True)
    card = Scorecard()
    for data, index in cases:
        with serve(build, threads, scratch) as server, knn.Client(server.address, tls=False) as client:
            fill(server, data, index)
            card.all_right &= client.search(COLLECTION, data.queries[:1000], k=K).ids.shape == (1000, K)
            time.sleep(3)
            sizes = [
                data.points.nbytes,
                status(server.pid, "VmRSS"),
                budget_for(data, index),
                status(server.pid, "VmHWM"),
            ]
        print_row([data, index, *(f"{size / 1e6:,.0f}" for size in sizes)])
        card.verdicts.append((f"{data}, {index}, the budget over the memory", sizes[2] / sizes[1], 1))
    return card.finish()
